import { FORMAT_VERSION } from '../core/records/base.js';
import type { AnyRecord, RecordKind, Records } from '../core/records/index.js';
import { newerFormat } from '../core/requests/ruling.js';
import type { Item, Key, Ports } from './ports.js';

export const idOf = ({ kind, name }: Key): string => `${kind}/${name}`;

export const isReadable = (item: Item): boolean => item.format <= FORMAT_VERSION;

/** Refuses an item that a later release wrote, so that nothing acts on a misreading of it. */
export function bodyOf<Body>(item: Item): Body {
  if (!isReadable(item)) throw newerFormat(item.kind, item.name, item.format);
  return item.body as Body;
}

export function toRecord<Kind extends RecordKind = RecordKind>(item: Item): Records[Kind] {
  return { ...bodyOf<Records[Kind]>(item), revision: item.revision, due: item.due };
}

export function newItem<Body>(
  ports: Pick<Ports, 'randomId'>,
  { kind, name }: Key,
  body: Body,
  due?: Item['due'],
): Item<Body> {
  return { kind, name, revision: ports.randomId(), format: FORMAT_VERSION, due, body };
}

export function toItem(ports: Pick<Ports, 'randomId'>, record: AnyRecord): Item {
  const { revision: _revision, notices: _notices, due, ...body } = record;
  return newItem(ports, record, body, due);
}

/** Every item of a kind, a page at a time. */
export async function* pagesOf({ store }: Pick<Ports, 'store'>, kind: string, prefix?: string): AsyncGenerator<Item[]> {
  let after: string | undefined;
  do {
    const page = await store.list(kind, { prefix, after, limit: 1000 });
    yield page.items;
    after = page.next;
  } while (after !== undefined);
}

export async function allOf(ports: Pick<Ports, 'store'>, kind: string, prefix?: string): Promise<Item[]> {
  const items: Item[] = [];
  for await (const page of pagesOf(ports, kind, prefix)) items.push(...page);
  return items;
}

import { setTimeout as sleep } from 'node:timers/promises';
import { isTransient } from '../client/retry.js';
import type { Client, RecordKind } from '../client.js';
import type { Context } from '../context.js';
import { messageOf } from '../errors.js';
import { clean } from '../output.js';
import { LiveRows } from './live.js';
import type { AnyView } from './status.js';
import { headerRow, tableRow } from './tables.js';

export type Format = 'table' | 'wide' | 'json' | 'yaml';
type Show = (views: AnyView[]) => void;

const POLL_MS = 1000;

/** Runs until the user interrupts the command, or the program that reads its output exits. */
export async function watch(
  kind: RecordKind,
  read: () => Promise<AnyView[]>,
  format: Format,
  context: Context,
): Promise<void> {
  const client = await context.client();
  const isTable = format === 'table' || format === 'wide';
  const show = isTable ? showTable(kind, format === 'wide', client, context) : await showDocuments(format, context);
  show(await read());
  while (!context.out.closed) {
    await sleep(POLL_MS);
    try {
      show(await read());
    } catch (error) {
      if (!isTransient(error)) throw error;
      context.err.line(`${messageOf(error)} Still watching.`, 'yellow');
    }
  }
}

/** Remembers each record by its `fingerprint`, and tells which have changed and which have gone. */
function changeTracker(fingerprint: (view: AnyView) => unknown) {
  let before = new Map<string, string>();
  return (views: AnyView[]) => {
    const after = new Map(views.map((view) => [view.metadata.name, JSON.stringify(fingerprint(view))]));
    const changed = views.filter(({ metadata: { name } }) => before.get(name) !== after.get(name));
    const gone = [...before.keys()].filter((name) => !after.has(name));
    before = after;
    return { changed: new Set(changed), gone };
  };
}

function showTable(kind: RecordKind, wide: boolean, client: Client, { out }: Context): Show {
  const rowsOf = (views: AnyView[]) => [headerRow(kind, wide), ...views.map((v) => tableRow(v, wide, client.now()))];
  if (out.isTerminal) {
    const live = new LiveRows(out);
    return (views) => live.draw(rowsOf(views));
  }

  const track = changeTracker((view) => tableRow(view, wide));
  let isFirst = true;
  return (views) => {
    const { changed, gone } = track(views);
    const wanted = [isFirst, ...views.map((view) => changed.has(view))];
    const lines = out.layOut([...rowsOf(views), ...gone.map((name) => [name, 'Gone'])]);
    for (const [n, line] of lines.entries()) if (wanted[n] ?? true) out.write(`${line}\n`);
    isFirst = false;
  };
}

async function showDocuments(format: 'json' | 'yaml', { out, err }: Context): Promise<Show> {
  const toYaml = format === 'yaml' ? (await import('./yaml.js')).toYaml : undefined;
  const track = changeTracker((view) => view);
  return (views) => {
    const { changed, gone } = track(views);
    for (const view of changed) out.write(toYaml ? `---\n${toYaml(view)}` : `${clean(JSON.stringify(view))}\n`);
    for (const name of gone) err.line(`${name} is gone.`);
  };
}

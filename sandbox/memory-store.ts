import { MAX_ITEM_BYTES, MAX_TRANSACTION_BYTES, refusedWrite } from '../functions/core/api/item-size.js';
import type { Instant } from '../functions/core/util/time.js';
import type { Item, Key, Store, Write } from '../functions/engine/ports.js';
import { SortedSet } from './sorted-set.js';

export interface MemoryStoreOptions {
  tableId?: string;
  /** The index shows each change `delayMs()` after its write, and in the order of the writes. */
  indexLag?: { now(): Instant; delayMs(): number };
}

type Due = Key & { at: Instant };

const MAX_WRITES = 100;

const compareText = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);
const compareDue = (a: Due, b: Due): number =>
  a.at - b.at || compareText(a.kind, b.kind) || compareText(a.name, b.name);
const keyOf = (write: Write): Key => ('put' in write ? write.put : write.remove);

/** The bytes that a row's attribute names and numbers add to its size. */
const ROW_OVERHEAD_BYTES = 50;

const bytesOf = ({ kind, name, revision, due, body }: Item): number =>
  Buffer.byteLength(JSON.stringify(body ?? null)) +
  Buffer.byteLength(kind + name + revision + (due?.lane ?? '')) +
  ROW_OVERHEAD_BYTES;

function validateSizes(items: Item[]): void {
  let totalBytes = 0;
  for (const item of items) {
    const bytes = bytesOf(item);
    totalBytes += bytes;
    if (bytes > MAX_ITEM_BYTES) throw refusedWrite(item, 'Item size has exceeded the maximum allowed size');
    if (totalBytes > MAX_TRANSACTION_BYTES) throw refusedWrite(item, 'Transaction size cannot exceed 4 MB');
  }
}

/**
 * A write that DynamoDB would refuse must fail here too. Otherwise a simulation could pass where a deployment fails.
 */
function validate(writes: Write[]): void {
  if (writes.length > MAX_WRITES) throw new Error(`A transaction takes ${MAX_WRITES} writes, not ${writes.length}.`);
  const keys = writes.map(keyOf);
  if (keys.some(({ kind, name }) => !kind || !name)) throw new Error('No part of a key may be empty.');
  if (keys.length > 1 && new Set(keys.map(({ kind, name }) => `${kind}\0${name}`)).size < keys.length) {
    throw new Error('A transaction cannot write one key twice.');
  }
  validateSizes(writes.flatMap((write) => ('put' in write ? [write.put] : [])));
}

/** The table, in memory. It returns the same objects that it was given, so callers must not change an item in place. */
export class MemoryStore implements Store {
  private readonly kinds = new Map<string, { items: Map<string, Item>; names: SortedSet<string> }>();
  private readonly lanes = new Map<string, SortedSet<Due>>();
  private readonly lagging: { visibleAt: Instant; before?: Item; after?: Item }[] = [];

  constructor(private readonly options: MemoryStoreOptions = {}) {}

  async get(keys: Key[]): Promise<(Item | undefined)[]> {
    return keys.map((key) => this.peek(key));
  }

  async list(
    kind: string,
    { prefix = '', after = '', limit = Infinity }: { prefix?: string; after?: string; limit?: number } = {},
  ): Promise<{ items: Item[]; next?: string }> {
    const items: Item[] = [];
    for (const name of this.kinds.get(kind)?.names.from(after > prefix ? after : prefix) ?? []) {
      if (!name.startsWith(prefix) || items.length >= limit) break;
      if (name !== after) items.push(this.peek({ kind, name }) as Item);
    }
    // As in DynamoDB, a full page has a token for the next page even when no items are left.
    return items.length >= limit ? { items, next: items.at(-1)?.name } : { items };
  }

  async write(writes: Write[]): Promise<boolean> {
    validate(writes);
    const holds = (write: Write): boolean =>
      write.expect === undefined || write.expect === (this.peek(keyOf(write))?.revision ?? null);
    if (!writes.every(holds)) return false;

    for (const write of writes) {
      const after = 'put' in write ? write.put : undefined;
      const before = this.replace(keyOf(write), after);
      const lag = this.options.indexLag;
      if (!lag) this.reindex(before, after);
      else if (before?.due || after?.due) this.lagging.push({ visibleAt: lag.now() + lag.delayMs(), before, after });
    }
    return true;
  }

  async due(lane: string, until: Instant, limit: number): Promise<Due[]> {
    this.catchUp();
    const found: Due[] = [];
    for (const due of this.lanes.get(lane)?.from() ?? []) {
      if (due.at > until || found.length >= limit) break;
      found.push(due);
    }
    return found;
  }

  async tableId(): Promise<string> {
    return this.options.tableId ?? 'memory';
  }

  /** Returns a stored item synchronously, for the simulator's checker and for tests. */
  peek({ kind, name }: Key): Item | undefined {
    return this.kinds.get(kind)?.items.get(name);
  }

  /** Returns every item, or every item of one kind, synchronously and in no set order. This is for checkers too. */
  items(kind?: string): Item[] {
    if (kind !== undefined) return [...(this.kinds.get(kind)?.items.values() ?? [])];
    return [...this.kinds.values()].flatMap(({ items }) => [...items.values()]);
  }

  /** A backup taken now and restored as another table (R15). */
  copy(tableId: string): MemoryStore {
    const copy = new MemoryStore({ ...this.options, tableId });
    for (const item of this.items()) copy.reindex(copy.replace(item, item), item);
    return copy;
  }

  private replace({ kind, name }: Key, item: Item | undefined): Item | undefined {
    const partition = this.kinds.get(kind) ?? { items: new Map<string, Item>(), names: new SortedSet(compareText) };
    this.kinds.set(kind, partition);
    const before = partition.items.get(name);
    if (item) {
      partition.items.set(name, item);
      if (!before) partition.names.add(name);
    } else if (before) {
      partition.items.delete(name);
      partition.names.delete(name);
    }
    return before;
  }

  private reindex(before: Item | undefined, after: Item | undefined): void {
    if (before?.due) this.lane(before.due.lane).delete({ kind: before.kind, name: before.name, at: before.due.at });
    if (after?.due) this.lane(after.due.lane).add({ kind: after.kind, name: after.name, at: after.due.at });
  }

  private lane(name: string): SortedSet<Due> {
    const lane = this.lanes.get(name) ?? new SortedSet(compareDue);
    this.lanes.set(name, lane);
    return lane;
  }

  private catchUp(): void {
    const now = this.options.indexLag?.now() ?? 0;
    const hidden = this.lagging.findIndex(({ visibleAt }) => visibleAt > now);
    const visible = this.lagging.splice(0, hidden < 0 ? this.lagging.length : hidden);
    for (const { before, after } of visible) this.reindex(before, after);
  }
}

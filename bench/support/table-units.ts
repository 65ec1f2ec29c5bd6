// DynamoDB's rules for on-demand capacity, applied to the rows that the real store would send.
import { type Row, toRequest } from '../../functions/aws/store-rows.js';
import type { Item, Key } from '../../functions/engine/ports.js';

const READ_UNIT_BYTES = 4096;
const WRITE_UNIT_BYTES = 1024;
/** Added to each row of a table or an index for storage, and to each row of an index for reads. */
const ROW_OVERHEAD_BYTES = 100;

export function rowOf(item: Item): Row {
  const request = toRequest('', { put: item });
  return ('Put' in request && request.Put.Item) || {};
}

const sizes = new WeakMap<Item, number>();

export function itemBytes(item: Item | undefined): number {
  if (!item) return 0;
  const bytes =
    sizes.get(item) ??
    Object.entries(rowOf(item)).reduce(
      (sum, [name, { S = '', N }]) => sum + name.length + (N ? Math.ceil(N.length / 2) + 1 : Buffer.byteLength(S)),
      0,
    );
  sizes.set(item, bytes);
  return bytes;
}

const indexBytes = ({ kind, name }: Key): number => ROW_OVERHEAD_BYTES + kind.length + name.length;
const units = (bytes: number, unitBytes: number): number => Math.max(1, Math.ceil(bytes / unitBytes));

export const sumOf = <T>(values: T[], of: (value: T) => number): number =>
  values.reduce((sum, value) => sum + of(value), 0);

export const storedBytes = (items: Item[]): number =>
  sumOf(items, (item) => itemBytes(item) + ROW_OVERHEAD_BYTES + (item.due ? indexBytes(item) : 0));

/** Each key is rounded up by itself, and one that is absent costs a unit too. */
export const getUnits = (items: (Item | undefined)[]): number =>
  sumOf(items, (item) => units(itemBytes(item), READ_UNIT_BYTES));

export const queryUnits = (items: Item[]): number => units(sumOf(items, itemBytes), READ_UNIT_BYTES);

/** An index is read with eventual consistency, at half the price. */
export const indexQueryUnits = (keys: Key[]): number => units(sumOf(keys, indexBytes), READ_UNIT_BYTES) / 2;

/** By the larger of the old row and the new. A write whose condition fails costs as much. */
export const writeUnits = (before: Item | undefined, after: Item | undefined, inTransaction: boolean): number =>
  units(Math.max(itemBytes(before), itemBytes(after)), WRITE_UNIT_BYTES) * (inTransaction ? 2 : 1);

/** A changed index key is a removal and an insertion. */
export function indexWriteUnits(before: Item | undefined, after: Item | undefined): number {
  const [old, current] = [before?.due, after?.due];
  if (old?.lane === current?.lane && old?.at === current?.at) return 0;
  return Number(old !== undefined) + Number(current !== undefined);
}

// DynamoDB's rules for on-demand capacity, applied to the rows that the real store would send.
import { type Row, toRequest } from '../../functions/aws/store-rows.js';
import type { Item, Key } from '../../functions/engine/ports.js';

const READ_UNIT_BYTES = 4096;
const WRITE_UNIT_BYTES = 1024;
/** DynamoDB adds this to each row of a table or an index when it bills storage, and to each index row for reads. */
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

/** DynamoDB rounds up each key's read separately, and charges a unit even for a key that does not exist. */
export const getUnits = (items: (Item | undefined)[]): number =>
  sumOf(items, (item) => units(itemBytes(item), READ_UNIT_BYTES));

export const queryUnits = (items: Item[]): number => units(sumOf(items, itemBytes), READ_UNIT_BYTES);

/** An index is read with eventual consistency, at half the price. */
export const indexQueryUnits = (keys: Key[]): number => units(sumOf(keys, indexBytes), READ_UNIT_BYTES) / 2;

/** DynamoDB charges for the larger of the old row and the new row, even if the write's condition fails. */
export const writeUnits = (before: Item | undefined, after: Item | undefined, inTransaction: boolean): number =>
  units(Math.max(itemBytes(before), itemBytes(after)), WRITE_UNIT_BYTES) * (inTransaction ? 2 : 1);

/** When an index key changes, DynamoDB charges for both a removal and an insertion. */
export function indexWriteUnits(before: Item | undefined, after: Item | undefined): number {
  const [old, current] = [before?.due, after?.due];
  if (old?.lane === current?.lane && old?.at === current?.at) return 0;
  return Number(old !== undefined) + Number(current !== undefined);
}

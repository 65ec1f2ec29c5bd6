import { jsonBytes, MAX_ITEM_BYTES } from '../api/item-size.js';
import type { Kind } from '../api/spec.js';
import type { SpecProblem } from './draft.js';
import type { Records } from './records.js';

const KB = 1024;
/** Room for the history and whatever else we add to the record after the apply. */
const STATUS_BYTES = 24 * KB;

/** Refuses a record that could outgrow a DynamoDB item later, even if its spec stays as it is. */
export function itemSizeProblems(record: Records[Kind], extraBytes: number): SpecProblem[] {
  const bytes = jsonBytes([record.spec, record.labels]) + STATUS_BYTES + extraBytes;
  if (bytes <= MAX_ITEM_BYTES) return [];
  const cause = `${record.name} needs up to ${Math.ceil(bytes / KB)} KB with its status, and DynamoDB stores at most ${MAX_ITEM_BYTES / KB} KB in one item.`;
  return [{ path: ['spec'], message: `${cause} Use fewer or shorter tags and labels.` }];
}

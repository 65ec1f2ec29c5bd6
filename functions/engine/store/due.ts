import { SECOND } from '../../core/util/time.js';
import type { Item, Key } from '../ports.js';

export interface Entry extends Key {
  due?: Item['due'];
  bulk?: true;
}

export function entryOf({ kind, name, due, body }: Item): Entry {
  const { bulk }: Pick<Entry, 'bulk'> = Object(body);
  return { kind, name, due, bulk };
}

/** The worker stays for what is due within this long. The one-minute tick wakes it for the rest. */
export const SOON_MS = 15 * SECOND;

/** While records queue for tokens, longer rounds cost no throughput, and more records share each describe. */
export const LONGEST_ROUND_MS = 2 * SECOND;

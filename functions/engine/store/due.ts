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

/**
 * The worker keeps running for work that is due within this time. The one-minute tick starts a worker for later work.
 */
export const SOON_MS = 15 * SECOND;

/**
 * The longest time between rounds, in which the worker takes bulk and queued records. While records queue for tokens,
 * longer rounds cost no throughput, and let more records share each Describe call.
 */
export const LONGEST_ROUND_MS = 2 * SECOND;

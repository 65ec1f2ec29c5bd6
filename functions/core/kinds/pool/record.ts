import type { BaseRecord } from '../../reconcile/record.js';
import { toGiB } from '../../util/quantity.js';
import type { Instant } from '../../util/time.js';
import type { PoolSpec } from './spec.js';

export interface Pool extends BaseRecord<'Pool'> {
  spec: PoolSpec;
  /** This changes only in the same transaction as a record's `charges`. */
  usedGiB: number;
  /** When space comes back or the capacity changes, the volumes that wait for room have to be woken. */
  waiters: { state: 'told' } | { state: 'toTell'; since: Instant };
}

export const freeGiB = (pool: Pool): number =>
  pool.spec.capacity === undefined ? Infinity : Math.max(0, toGiB(pool.spec.capacity) - pool.usedGiB);

declare module '../../reconcile/records.js' {
  interface Records {
    Pool: Pool;
  }
}

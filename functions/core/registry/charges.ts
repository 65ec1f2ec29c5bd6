import type { AnyRecord, Change } from '../reconcile/records.js';
import { kindOf } from './kinds.js';

/** Adds each pool's share of a record's charges to `totals`. */
export function tally(totals: Map<string, number>, record: AnyRecord | undefined, sign: 1 | -1 = 1): void {
  if (!record) return;
  for (const { pool, sizeGiB } of kindOf(record).charges(record)) {
    if (pool !== undefined) totals.set(pool, (totals.get(pool) ?? 0) + sign * sizeGiB);
  }
}

/** How much these changes add to or take from each pool's `usedGiB`. */
export function poolDeltas(changes: Change[]): [pool: string, deltaGiB: number][] {
  const totals = new Map<string, number>();
  for (const { before, after } of changes) {
    tally(totals, before, -1);
    tally(totals, after);
  }
  return [...totals].filter(([, deltaGiB]) => deltaGiB !== 0);
}

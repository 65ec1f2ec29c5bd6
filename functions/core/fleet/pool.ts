import { type Decision, done, update } from '../decision.js';
import { LINK } from '../links.js';
import { toGiB } from '../quantity.js';
import { dueAt } from '../records/base.js';
import type { AnyRecord, Change, Pool } from '../records/index.js';
import type { Instant } from '../time.js';
import { freeGiB } from '../volume/charge.js';
import type { Observed } from '../world.js';

/** Adds each pool's share of a record's charges to `totals`. */
export function tally(totals: Map<string, number>, record: AnyRecord | undefined, sign: 1 | -1 = 1): void {
  if (record?.kind !== 'Volume' && record?.kind !== 'Disposal') return;
  for (const { pool, sizeGiB } of record.charges) {
    if (pool !== undefined) totals.set(pool, (totals.get(pool) ?? 0) + sign * sizeGiB);
  }
}

/** By how much these changes move each pool's use. */
export function poolDeltas(changes: Change[]): [pool: string, deltaGiB: number][] {
  const totals = new Map<string, number>();
  for (const { before, after } of changes) {
    tally(totals, before, -1);
    tally(totals, after);
  }
  return [...totals].filter(([, deltaGiB]) => deltaGiB !== 0);
}

/** Undefined if it would overdraw the pool. Space that comes back makes the pool due, to tell those who wait. */
export function moved(pool: Pool, deltaGiB: number, now: Instant): Pool | undefined {
  const { capacity } = pool.spec;
  const usedGiB = Math.max(0, pool.usedGiB + deltaGiB);
  if (deltaGiB > 0 && capacity !== undefined && usedGiB > toGiB(capacity)) return undefined;
  return deltaGiB < 0 && capacity !== undefined
    ? { ...pool, usedGiB, roomAt: now, due: dueAt(now) }
    : { ...pool, usedGiB };
}

/** Wakes as many of those who wait as now fit. The rest keep trying with backoff, so a lost wake-up only costs time. */
export function planPool(pool: Pool, seen: Observed): Decision<Pool> {
  if (pool.roomAt === undefined) return done();
  let leftGiB = freeGiB(pool);
  const wake = seen.links(LINK.waiting(pool.name)).flatMap(({ owner, sizeGiB = 0 }) => {
    if (sizeGiB > leftGiB) return [];
    leftGiB -= sizeGiB;
    return [owner];
  });
  return update({ ...pool, roomAt: undefined }, wake.length > 0 ? { wake } : undefined);
}

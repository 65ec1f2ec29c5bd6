import { type Decision, done, update } from '../../reconcile/decision.js';
import { LINK } from '../../reconcile/links.js';
import type { Observed } from '../../reconcile/observed.js';
import { dueAt } from '../../reconcile/record.js';
import { toGiB } from '../../util/quantity.js';
import type { Instant } from '../../util/time.js';
import { freeGiB, type Pool } from './record.js';

/**
 * Returns the pool with its usage changed by `deltaGiB`, or undefined if that would overdraw the pool. When space comes
 * back, the pool becomes due, so that its planner wakes the volumes that wait for room.
 */
export function moved(pool: Pool, deltaGiB: number, now: Instant): Pool | undefined {
  const { capacity } = pool.spec;
  const usedGiB = Math.max(0, pool.usedGiB + deltaGiB);
  if (deltaGiB > 0 && capacity !== undefined && usedGiB > toGiB(capacity)) return undefined;
  return deltaGiB < 0 && capacity !== undefined
    ? { ...pool, usedGiB, waiters: { state: 'toTell', since: now }, due: dueAt(now) }
    : { ...pool, usedGiB };
}

/**
 * Wakes as many waiting volumes as now fit. A waiting volume also retries with backoff, so a lost wake-up only costs
 * time.
 */
export function planPool(pool: Pool, seen: Observed): Decision<Pool> {
  if (pool.waiters.state === 'told') return done();
  let leftGiB = freeGiB(pool);
  const wake = seen.links(LINK.waiting(pool.name)).flatMap(({ owner, sizeGiB = 0 }) => {
    if (sizeGiB > leftGiB) return [];
    leftGiB -= sizeGiB;
    return [owner];
  });
  return update({ ...pool, waiters: { state: 'told' } }, wake.length > 0 ? { wake } : undefined);
}

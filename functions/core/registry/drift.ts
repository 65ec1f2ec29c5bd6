import type { Observed } from '../reconcile/observed.js';
import { hasStalled, isBlockedSince } from '../reconcile/progress.js';
import { waitOf } from '../reconcile/record.js';
import type { AnyRecord } from '../reconcile/records.js';
import { equal } from '../util/equal.js';
import { type Instant, MINUTE } from '../util/time.js';
import { conclude } from './conclude.js';
import { kindOf } from './kinds.js';
import { plan } from './plan.js';

/** A record is stuck once it has been blocked, or overdue, this long. */
export const STUCK_MS = 15 * MINUTE;

/** Whether the worker will soon plan the record anyway. */
export const isUnderWay = ({ due }: AnyRecord, now: Instant): boolean =>
  due !== undefined && (due.lane !== 'main' || due.at <= now + 5 * MINUTE);

/**
 * Whether a pass would change the record, make a call or bring its due time forward. The audit wakes only such records.
 */
export function hasDrifted(record: AnyRecord, seen: Observed, now: Instant): boolean {
  const planned = plan(record, seen, now);
  const after = planned.next.type === 'done' || planned.next.type === 'wait' ? conclude(planned, now) : undefined;
  if (!after || !equal({ ...after, due: undefined }, { ...record, due: undefined })) return true;
  return (after.due?.at ?? Infinity) < (record.due?.at ?? Infinity);
}

export function isStuck(record: AnyRecord, now: Instant): boolean {
  const rules = kindOf(record).status;
  if (!rules.canBeStuck) return false;
  if (record.due?.lane === 'main' && record.due.at < now - STUCK_MS) return true;
  const phase = rules.phase(record, false);
  // Lost records are counted separately, and a failed record with no due time has finished its rollback.
  if (!waitOf(record) || phase === 'Lost' || (phase === 'Failed' && !record.due)) return false;
  if (phase === 'Deleting' && rules.repeatsAnother(record)) return false;
  return isBlockedSince(record, now - STUCK_MS) || hasStalled(record, rules.stagedWork(record), now);
}

/**
 * If a new record's first pass would find nothing to do, returns the record as that pass would leave it. Otherwise
 * returns the record unchanged, and still due.
 */
export function atRest(record: AnyRecord, seen: Observed, now: Instant): AnyRecord {
  const planned = plan(record, seen, now);
  return (planned.next.type === 'done' && conclude(planned, now)) || record;
}

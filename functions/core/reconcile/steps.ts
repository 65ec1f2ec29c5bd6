import { isBlocked, isWorking } from '../api/reasons.js';
import type { Instant } from '../util/time.js';
import { type Decision, done, noLaterThan, retryKey, type Step, type Wait, wait } from './decision.js';
import type { Observed } from './observed.js';
import type { BaseRecord } from './record.js';

/** If the decision's action is in backoff, turns the decision into a wait that shows the action's last error. */
export function heldBack<R extends BaseRecord<string>>(decision: Decision<R>, record: R, now: Instant): Decision<R> {
  if (decision.type === 'wait' && decision.retry !== undefined) {
    const { reason, message } = record.backoffs[decision.retry] ?? decision;
    return { ...decision, reason, message, retry: undefined };
  }
  if (decision.type !== 'act') return decision;
  const backoff = record.backoffs[retryKey(decision.action)];
  if (!backoff || backoff.retryAt <= now) return decision;
  return wait(backoff.reason, backoff.message, { until: backoff.retryAt, by: decision.by });
}

/**
 * Wraps a step so that its waits do not hold up later steps. For example, a volume that has used up its modifications
 * for the day must still be attached.
 */
export function alongside<R extends BaseRecord<string>>(step: Step<R>): Step<R> {
  return (record, seen, now) => {
    const decision = heldBack(step(record, seen, now), record, now);
    return decision.type === 'wait' ? { ...decision, blocksLaterSteps: false } : decision;
  };
}

/** Combines two waits. We prefer to show the wait that may need a person, and plan again as soon as either is due. */
function merged(first: Wait | undefined, second: Wait, now: Instant): Wait {
  if (!first) return second;
  const [shown, other] = isBlocked(second.reason) && !isBlocked(first.reason) ? [second, first] : [first, second];
  const otherAt = other.until ?? now + (isWorking(other.reason) ? 2000 : 300_000);
  return { ...shown, by: Math.min(shown.by ?? Infinity, other.by ?? Infinity, otherAt) };
}

export function runSteps<R extends BaseRecord<string>>(
  steps: Step<R>[],
  record: R,
  seen: Observed,
  now: Instant,
): Decision<R> {
  let waiting: Wait | undefined;
  let until: Instant | undefined;
  for (const step of steps) {
    const decision = heldBack(step(record, seen, now), record, now);
    if (decision.type === 'done') {
      if (decision.until !== undefined) until = Math.min(until ?? Infinity, decision.until);
      continue;
    }
    if (decision.type !== 'wait') return decision;
    waiting = merged(waiting, decision, now);
    if (decision.blocksLaterSteps) break;
  }
  return waiting ? noLaterThan(waiting, until) : done(until);
}

import type { Action } from './calls.js';
import { isBlocked, isWorking, type Reason } from './reasons.js';
import type { BaseRecord } from './records/base.js';
import type { Change, RecordKey } from './records/index.js';
import type { Instant } from './time.js';
import type { Observed } from './world.js';

export interface Done {
  type: 'done';
  /** Nothing is left to do before then. */
  until?: Instant;
}

export interface Wait {
  type: 'wait';
  reason: Reason;
  message: string;
  /** Nothing can change before then. Left out, we look again with backoff. */
  until?: Instant;
  /** Look again by then at the latest. */
  by?: Instant;
  blocksLaterSteps: boolean;
  /** The action whose result is awaited. If its last try failed, the status keeps saying why. */
  retry?: string;
}

export interface Act<Subject> {
  type: 'act';
  action: Action;
  /** Stored with the intent. */
  subject?: Subject;
  /** If the action is backing off, look again by then all the same. */
  by?: Instant;
}

/** Something learned. It is stored with whatever is decided next, or at once if other records change with it. */
export interface Update<Subject> {
  type: 'update';
  subject: Subject;
  note?: { reason: string; message: string };
  also?: Change[];
  wake?: RecordKey[];
}

export interface Remove {
  type: 'remove';
  also?: Change[];
}

export interface Fail<Subject> {
  type: 'fail';
  reason: Reason;
  message: string;
  /** The action to back off from. Left out, trying again cannot help. */
  retry?: string;
  /** It is the host that we wait for, so it does not count toward `giveUpAfter` (R17). */
  excused?: boolean;
  subject?: Subject;
}

export type Decision<Subject> = Done | Wait | Act<Subject> | Update<Subject> | Remove | Fail<Subject>;

export type Step<Subject> = (subject: Subject, seen: Observed, now: Instant) => Decision<Subject>;

export const done = (until?: Instant): Done => ({ type: 'done', until });

export const wait = (reason: Reason, message: string, when?: Pick<Wait, 'until' | 'by'>): Wait => ({
  type: 'wait',
  reason,
  message,
  ...when,
  blocksLaterSteps: true,
});

export const act = <Subject = never>(action: Action, subject?: Subject): Act<Subject> => ({
  type: 'act',
  action,
  subject,
});

export const update = <Subject>(
  subject: Subject,
  more?: Pick<Update<Subject>, 'note' | 'also' | 'wake'>,
): Update<Subject> => ({ type: 'update', subject, ...more });

export const remove = (also?: Change[]): Remove => ({ type: 'remove', also });

export const fail = <Subject = never>(
  reason: Reason,
  message: string,
  more?: Pick<Fail<Subject>, 'retry' | 'excused' | 'subject'>,
): Fail<Subject> => ({ type: 'fail', reason, message, ...more });

/** Whatever the decision waits for, look again by this time. */
export function noLaterThan<Subject>(decision: Decision<Subject>, at: Instant | undefined): Decision<Subject> {
  if (at === undefined || (decision.type !== 'wait' && decision.type !== 'act')) return decision;
  return { ...decision, by: Math.min(decision.by ?? Infinity, at) };
}

/** Turns a decision about a part into one about the whole. */
export function within<Part, Whole>(decision: Decision<Part>, put: (part: Part) => Whole): Decision<Whole> {
  if (decision.type === 'update') return { ...decision, subject: put(decision.subject) };
  if (decision.type !== 'act' && decision.type !== 'fail') return decision;
  return { ...decision, subject: decision.subject === undefined ? undefined : put(decision.subject) };
}

/** Actions back off apart, so that a mount that fails on one host delays nothing on the next. */
export function retryKey(action: { type: Action['type']; instanceId?: string; request?: object }): string {
  const operation = action.request && 'operation' in action.request ? action.request.operation : undefined;
  return [action.type, action.instanceId, operation].filter(Boolean).join(':');
}

/** An action that is backing off becomes a wait, with the reason that it last failed for. */
export function heldBack<R extends BaseRecord<string>>(decision: Decision<R>, record: R, now: Instant): Decision<R> {
  if (decision.type === 'wait' && decision.retry !== undefined) {
    const { reason, message } = record.setbacks?.[decision.retry] ?? decision;
    return { ...decision, reason, message, retry: undefined };
  }
  if (decision.type !== 'act') return decision;
  const setback = record.setbacks?.[retryKey(decision.action)];
  if (!setback || setback.retryAt <= now) return decision;
  return wait(setback.reason, setback.message, { until: setback.retryAt, by: decision.by });
}

/** A step whose waits hold up no later one: a spent modify budget must not block an attach. */
export function alongside<R extends BaseRecord<string>>(step: Step<R>): Step<R> {
  return (record, seen, now) => {
    const decision = heldBack(step(record, seen, now), record, now);
    return decision.type === 'wait' ? { ...decision, blocksLaterSteps: false } : decision;
  };
}

/** Shows the wait that may need a person, and looks again as soon as either asks. */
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

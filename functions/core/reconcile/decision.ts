import type { Reason } from '../api/reasons.js';
import type { Instant } from '../util/time.js';
import type { Action } from './actions.js';
import type { Observed } from './observed.js';
import type { Change, RecordKey } from './records.js';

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

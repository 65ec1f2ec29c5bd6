import type { Reason } from '../api/reasons.js';
import { hash } from '../util/equal.js';
import { HOUR, type Instant, MINUTE, SECOND } from '../util/time.js';
import type { Backoff, BaseRecord } from './record.js';

export const MAX_BACKOFF_MS = 5 * MINUTE;
const FIRST_BACKOFF_MS = 2 * SECOND;
/** A host that is still booting will answer soon, and its volume should not then have to wait out a long backoff. */
const MAX_EXCUSED_BACKOFF_MS = MINUTE;

export interface StepError {
  reason: Reason;
  message: string;
  /** The action to back off from, as `retryKey` names it. */
  retry?: string;
  /** Trying again cannot help. */
  permanent?: boolean;
  /** We are only waiting for a host, so the time does not count toward `giveUpAfter` (R17). */
  excused?: boolean;
}

/**
 * Takes up to a quarter off a delay, so that records that failed together do not all retry together. Core has no source
 * of randomness, so the amount is derived from the record's uid, which is random.
 */
const jittered = (delayMs: number, seed: string): number => delayMs - (hash(seed) % (delayMs / 4));

/** The key under which an error's backoff is stored. An error of the planner itself has no action, and uses `plan`. */
const keyOfError = ({ retry = 'plan' }: StepError): string => retry;

/** How long to wait after this error. The delay doubles with each error of the same action within an hour. */
export function nextBackoff(
  record: BaseRecord<string>,
  error: StepError,
  now: Instant,
): { count: number; delayMs: number } {
  const key = keyOfError(error);
  const last = record.backoffs[key];
  const count = (last && isRecent(last, now) ? last.count : 0) + 1;
  const longestMs = Math.min(
    FIRST_BACKOFF_MS * 2 ** (count - 1),
    error.excused ? MAX_EXCUSED_BACKOFF_MS : MAX_BACKOFF_MS,
  );
  return { count, delayMs: jittered(longestMs, `${count} ${key} ${record.uid}`) };
}

const isRecent = ({ retryAt }: Backoff, now: Instant): boolean => retryAt > now - HOUR;

export function backOff<R extends BaseRecord<string>>(record: R, error: StepError, now: Instant): R {
  return backOffFor(record, error, nextBackoff(record, error, now), now);
}

export function backOffFor<R extends BaseRecord<string>>(
  record: R,
  error: StepError,
  { count, delayMs }: { count: number; delayMs: number },
  now: Instant,
): R {
  const recent = Object.entries(record.backoffs).filter(([, each]) => isRecent(each, now));
  const backoff = { reason: error.reason, message: error.message, count, retryAt: now + delayMs };
  return { ...record, backoffs: { ...Object.fromEntries(recent), [keyOfError(error)]: backoff } };
}

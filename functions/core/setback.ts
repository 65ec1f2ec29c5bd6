import { hash } from './equal.js';
import type { Reason } from './reasons.js';
import type { AnyRecord } from './records/index.js';
import { HOUR, type Instant, MINUTE, SECOND } from './time.js';
import { canGiveUp, failed, patienceMs } from './volume/outcome.js';

export const MAX_BACKOFF_MS = 5 * MINUTE;
const FIRST_BACKOFF_MS = 2 * SECOND;
/** A host that is still booting answers soon, and its volume should not then sit out a long backoff. */
const MAX_EXCUSED_BACKOFF_MS = MINUTE;

export interface Trouble {
  reason: Reason;
  message: string;
  retry?: string;
  permanent?: boolean;
  excused?: boolean;
}

/**
 * Takes up to a quarter off a delay, so that records which failed together do not all try again together.
 * Core has no randomness: the amount comes from the record's uid, which is random.
 */
const jittered = (delayMs: number, seed: string): number => delayMs - (hash(seed) % (delayMs / 4));

/** Backs an action off, or fails a volume that was never `Ready` and has run out of patience (R17). */
export function stumbled(record: AnyRecord, trouble: Trouble, now: Instant): AnyRecord {
  const { reason, message, retry = 'plan', permanent, excused } = trouble;
  const recent = Object.entries(record.setbacks ?? {}).filter(([, each]) => each.retryAt > now - HOUR);
  const count = (recent.find(([key]) => key === retry)?.[1].count ?? 0) + 1;
  const longestMs = Math.min(FIRST_BACKOFF_MS * 2 ** (count - 1), excused ? MAX_EXCUSED_BACKOFF_MS : MAX_BACKOFF_MS);
  let delayMs = jittered(longestMs, `${count} ${retry} ${record.uid}`);

  let next = record;
  if (
    record.kind === 'Volume' &&
    canGiveUp(record) &&
    // R17: waiting for a host is no error. Mutation: drop.
    !excused
  ) {
    const leftMs = patienceMs(record);
    if (permanent || leftMs <= 0) return failed(record, reason, message);
    delayMs = Math.min(delayMs, leftMs);
    next = { ...record, erroredMs: (record.erroredMs ?? 0) + delayMs };
  }
  const setback = { reason, message, count, retryAt: now + delayMs };
  return { ...next, setbacks: { ...Object.fromEntries(recent), [retry]: setback } };
}

import type { Instant } from '../util/time.js';

/** A person's permission to undo the attachments that exist at `at`. */
export interface Consent {
  at: Instant;
  /** The permission covers attachments that we did not make. */
  foreign: boolean;
  force: boolean;
}

/** A repeated request without a flag keeps the earlier consent, but does not extend it to newer attachments. */
export function withConsent(
  old: Consent | undefined,
  { foreign = false, force = false }: { foreign?: boolean; force?: boolean },
  now: Instant,
): Consent | undefined {
  return foreign || force ? { at: now, foreign, force } : old;
}

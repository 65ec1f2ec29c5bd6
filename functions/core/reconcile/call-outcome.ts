import type { Instant } from '../util/time.js';

/** What an AWS error means to us. Every kind but `outcomeUnknown` says that the call changed nothing. */
export type FailureKind =
  /** A timeout, a lost connection or a server error: the call may have landed, or may yet. */
  | 'outcomeUnknown'
  | 'throttled'
  /** IAM refused. A tag-scoped call on a volume that no longer exists may say this too. */
  | 'denied'
  /** The volume or snapshot that the call acts on. A new id can be unknown for a while. */
  | 'notFound'
  /** A replayed create, whose volume was made and has since been deleted. */
  | 'alreadyDeleted'
  /** A create whose token EC2 knows with other parameters. */
  | 'tokenMismatch'
  | 'volumeInUse'
  | 'deviceTaken'
  /** A detach, where EC2 says in so many words that the volume is not attached there. */
  | 'notAttached'
  | 'attachmentLimit'
  | 'modificationRunning'
  /** The four modifications a day are used up. `retryAt` has EC2's own time, if it gave one. */
  | 'modificationBudget'
  /** The instance is in no state for the call, or its SSM agent does not answer. */
  | 'hostNotReady'
  /** The same request will never succeed, as with a bad parameter, zone or source snapshot. */
  | 'permanent'
  /** Any other refusal: a quota, a shortage, a state that will change. */
  | 'mightPass';

export interface Failure {
  kind: FailureKind;
  code: string;
  message: string;
  retryAt?: Instant;
  /** The zone has no room or does not offer the volume's type, so another zone may accept the same create. */
  ofZone?: true;
}

/** `id` is that of the volume, snapshot or command that the call made. */
export type Outcome = { ok: true; id?: string } | { ok: false; failure: Failure };

/** The call succeeded, or may have. */
export const mayHaveTakenEffect = (outcome: Outcome): boolean =>
  outcome.ok || outcome.failure.kind === 'outcomeUnknown';

export const refusedAs = (outcome: Outcome) => (outcome.ok ? undefined : outcome.failure.kind);

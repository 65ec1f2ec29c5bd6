import type { Instant } from '../util/time.js';

/** What an AWS error means to us. Every kind except `outcomeUnknown` means that the call changed nothing. */
export type FailureKind =
  /** A timeout, a lost connection or a server error. The call may have taken effect, or may still do so. */
  | 'outcomeUnknown'
  | 'throttled'
  /** IAM refused the call. If the permission depends on tags, this can also mean that the volume no longer exists. */
  | 'denied'
  /** EC2 does not know the volume or snapshot that the call acts on. A new id can be unknown for a while. */
  | 'notFound'
  /** We repeated a CreateVolume, and the volume that it had created has since been deleted. */
  | 'alreadyDeleted'
  /** EC2 has seen this CreateVolume's client token before, with different parameters. */
  | 'tokenMismatch'
  | 'volumeInUse'
  /** An AMI or a lock keeps EC2 from deleting the snapshot. */
  | 'snapshotInUse'
  | 'deviceTaken'
  /** EC2 refused DetachVolume, and said explicitly that the volume is not attached to that instance. */
  | 'notAttached'
  | 'attachmentLimit'
  | 'modificationRunning'
  /** The volume's four modifications for the day are used up. If EC2 said when to try again, `retryAt` has the time. */
  | 'modificationBudget'
  /** The instance's state does not allow the call, or its SSM agent does not answer. */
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

/** `id` identifies the volume, snapshot or command that the call created. */
export type Outcome =
  | {
      ok: true;
      id?: string;
      /** From CreateSnapshots: the id of each snapshot, by the id of its volume. */
      snapshotIds?: Record<string, string>;
    }
  | { ok: false; failure: Failure };

/** The call succeeded, or may have. */
export const mayHaveTakenEffect = (outcome: Outcome): boolean =>
  outcome.ok || outcome.failure.kind === 'outcomeUnknown';

export const refusedAs = (outcome: Outcome) => (outcome.ok ? undefined : outcome.failure.kind);

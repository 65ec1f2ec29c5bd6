import type { Reason } from '../../../api/reasons.js';
import type { Instant } from '../../../util/time.js';

export interface Active {
  state: 'active';
}

/** We have given up on a new volume, and roll it back. One that is `restarting` then starts over. */
export interface Failed {
  state: 'failed' | 'restarting';
  reason: Reason;
  message: string;
}

interface Requested {
  requestedAt: Instant;
  /** The state that a cancel goes back to. */
  before: Active | Failed;
  /** When we last asked EC2 to set the `keep` tag on the last snapshot of a volume that is lost and retained. */
  taggedKeepAt?: Instant;
}

export interface Deleting extends Requested {
  state: 'deleting';
}

/** `ebsctl release` removes our tags and the record. It neither detaches nor deletes the volume. */
export interface Releasing extends Requested {
  state: 'releasing';
  /** EC2 has accepted a DeleteTags for our tags. */
  isUntagged: boolean;
  /** A DeleteTags got no answer, and may take effect until then. */
  untagUnknownUntil?: Instant;
}

/** Either way of removing a record. */
export type Removal = Deleting | Releasing;

export type Lifecycle = Active | Failed | Removal;

type HasLifecycle = { lifecycle: Lifecycle };

export const ACTIVE: Active = { state: 'active' };

export const removalOf = ({ lifecycle }: HasLifecycle): Removal | undefined =>
  'before' in lifecycle ? lifecycle : undefined;

/** The lifecycle as it would be if the record were not being removed. */
export const withoutRemoval = ({ lifecycle }: HasLifecycle): Active | Failed =>
  'before' in lifecycle ? lifecycle.before : lifecycle;

/** A record that has failed keeps its failure while it is being removed. */
export function failureOf(volume: HasLifecycle): Failed | undefined {
  const lifecycle = withoutRemoval(volume);
  return lifecycle.state === 'active' ? undefined : lifecycle;
}

export const deleting = (volume: HasLifecycle, requestedAt: Instant): Deleting => ({
  state: 'deleting',
  requestedAt,
  before: withoutRemoval(volume),
});

/** A repeated release keeps what the first one has done. */
export function releasing(volume: HasLifecycle, requestedAt: Instant): Releasing {
  return { isUntagged: false, ...removalOf(volume), state: 'releasing', requestedAt, before: withoutRemoval(volume) };
}

/** A release cannot be cancelled once our tags may be off. */
export const mayBeUntagged = ({ lifecycle }: HasLifecycle): boolean =>
  lifecycle.state === 'releasing' && (lifecycle.isUntagged || lifecycle.untagUnknownUntil !== undefined);

/** The lifecycle after a person has asked a failed volume to start over. Any other lifecycle stays as it is. */
export function restarted(volume: HasLifecycle): Lifecycle {
  const [failure, removal] = [failureOf(volume), removalOf(volume)];
  if (!failure) return volume.lifecycle;
  const restarting: Failed = { ...failure, state: 'restarting' };
  return removal ? { ...removal, before: restarting } : restarting;
}

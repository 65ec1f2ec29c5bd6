import type { Reason } from '../../../api/reasons.js';
import type { Instant } from '../../../util/time.js';

export interface Active {
  state: 'active';
}

/** We have given up on a new volume, and are rolling it back. A `restarting` record starts over after the rollback. */
export interface Failed {
  state: 'failed' | 'restarting';
  reason: Reason;
  message: string;
}

interface Requested {
  requestedAt: Instant;
  /** The state to return to if the removal is cancelled. */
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
  /** Whether EC2 has accepted the DeleteTags call that removes our tags. */
  isUntagged: boolean;
  /** A DeleteTags call got no answer, and may still take effect until this time. */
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

/** If a release is requested again, we keep the progress of the first request. */
export function releasing(volume: HasLifecycle, requestedAt: Instant): Releasing {
  return { isUntagged: false, ...removalOf(volume), state: 'releasing', requestedAt, before: withoutRemoval(volume) };
}

/** Whether DeleteTags may have removed our tags. From then on, a release cannot be cancelled. */
export const mayBeUntagged = ({ lifecycle }: HasLifecycle): boolean =>
  lifecycle.state === 'releasing' && (lifecycle.isUntagged || lifecycle.untagUnknownUntil !== undefined);

/** The lifecycle after a person has asked a failed volume to start over. Any other lifecycle stays as it is. */
export function restarted(volume: HasLifecycle): Lifecycle {
  const [failure, removal] = [failureOf(volume), removalOf(volume)];
  if (!failure) return volume.lifecycle;
  const restarting: Failed = { ...failure, state: 'restarting' };
  return removal ? { ...removal, before: restarting } : restarting;
}

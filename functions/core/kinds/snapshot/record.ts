import type { SeenSnapshot } from '../../ebs/seen.js';
import { type BaseRecord, newRecord, revised } from '../../reconcile/record.js';
import type { Change } from '../../reconcile/records.js';
import type { Instant } from '../../util/time.js';

/** One of our snapshots. Its name is the snapshot's id. */
export interface Snapshot extends BaseRecord<'Snapshot'> {
  /** The volume that the snapshot was taken of. */
  volumeId: string;
  /** The region of a backup's copy. */
  region?: string;
  /** A `kept` snapshot stays until its deletion leaves the trash, or else until the time in its `expires-at` tag. */
  stage:
    | { state: 'kept' }
    /** The deletion that took the snapshot is leaving the trash, or the snapshot's backup no longer wants it. */
    | { state: 'expired' }
    /** The snapshot has expired, but another record still needs it. `why` completes "It is kept …". */
    | { state: 'held'; why: string }
    /**
     * The snapshot ended in the state `error`. It holds no data, but counts against EC2's limit of unfinished
     * snapshots.
     */
    | { state: 'failed' }
    /**
     * The snapshot is gone, or is not ours to delete. The record stays for as long as a stale read could still show the
     * snapshot.
     */
    | { state: 'ended'; at: Instant };
  /** When we last moved the `expires-at` tag. */
  retaggedAt?: Instant;
}

export const newSnapshot = (snapshotId: string, volumeId: string, now: Instant): Snapshot => ({
  ...newRecord('Snapshot', snapshotId, snapshotId, now),
  volumeId,
  stage: { state: 'kept' },
});

/** Tells a snapshot's record that its owner no longer wants the snapshot, and creates that record if there is none. */
export function giveUpSnapshot(
  before: Snapshot | undefined,
  { id, volumeId }: Pick<SeenSnapshot, 'id' | 'volumeId'>,
  state: 'expired' | 'failed',
  now: Instant,
  region?: string,
): Change {
  return { before, after: { ...revised(before ?? newSnapshot(id, volumeId, now), now), region, stage: { state } } };
}

declare module '../../reconcile/records.js' {
  interface Records {
    Snapshot: Snapshot;
  }
}

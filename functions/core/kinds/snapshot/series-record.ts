import type { Instant } from '../../util/time.js';

/** The snapshots taken for one disposal or move. They share a tag, and each attempt has its own too (R6, R7). */
export interface SnapshotSeries {
  id: string;
  attempts: number;
  lastRequestedAt?: Instant;
  /** A snapshot that ended in `error`, until we have told its record to delete it. */
  failedId?: string;
  /** The failed snapshots whose records we have told so since the last CreateSnapshot. */
  triedIds?: string[];
  /** The attempt that still counts. An attachment voids it. */
  current?: SnapshotAttempt;
}

export type SnapshotAttempt = {
  attempt: number;
  requestedAt: Instant;
  /** The snapshot's `expires-at` tag. */
  expiresAt: Instant;
} /** CreateSnapshot got no answer, so only the attempt's tag can find the snapshot. */ & (
  | { state: 'outcomeUnknown' }
  | { state: 'pending'; snapshotId: string }
  | { state: 'completed'; snapshotId: string; completedAt: Instant }
);

export const currentSnapshotId = ({ current }: SnapshotSeries): string | undefined =>
  current?.state === 'outcomeUnknown' ? undefined : current?.snapshotId;

export const completedSnapshotId = ({ current }: SnapshotSeries): string | undefined =>
  current?.state === 'completed' ? current.snapshotId : undefined;

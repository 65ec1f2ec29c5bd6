import type { Instant } from '../../util/time.js';

/** The snapshots taken for one disposal or move. They share a tag, and each attempt has its own too (R6, R7). */
export interface SnapshotSeries {
  id: string;
  attempts: number;
  lastRequestedAt?: Instant;
  /** An attempt that ended in `error`, until we have asked EC2 to delete it. */
  failedId?: string;
  /** The failed ones that we have asked it to delete since the last CreateSnapshot. */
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

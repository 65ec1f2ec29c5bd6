import type { Instant } from '../../util/time.js';

/**
 * The snapshots taken for one deletion or move. They all share one tag, and another tag identifies each attempt (R6,
 * R7).
 */
export interface SnapshotSeries {
  id: string;
  attempts: number;
  lastRequestedAt?: Instant;
  /** A snapshot that ended in `error`, until we have told its record to delete it. */
  failedId?: string;
  /** The failed snapshots whose records we have told to delete them since the last CreateSnapshot. */
  triedIds?: string[];
  /** The attempt that still counts. If the volume is attached after the attempt began, we void the attempt. */
  current?: SnapshotAttempt;
}

/** In the state `outcomeUnknown`, CreateSnapshot got no answer, so only the attempt's tag can find the snapshot. */
export type SnapshotAttempt = {
  attempt: number;
  requestedAt: Instant;
  /** The snapshot's `expires-at` tag. */
  expiresAt: Instant;
} & (
  | { state: 'outcomeUnknown' }
  | { state: 'pending'; snapshotId: string }
  | { state: 'completed'; snapshotId: string; completedAt: Instant }
);

export const currentSnapshotId = ({ current }: SnapshotSeries): string | undefined =>
  current?.state === 'outcomeUnknown' ? undefined : current?.snapshotId;

export const completedSnapshotId = ({ current }: SnapshotSeries): string | undefined =>
  current?.state === 'completed' ? current.snapshotId : undefined;

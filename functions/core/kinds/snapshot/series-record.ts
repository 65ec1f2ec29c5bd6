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
  current?: {
    attempt: number;
    requestedAt: Instant;
    /** Its `expires-at` tag. */
    expiresAt: Instant;
    snapshotId?: string;
    completedAt?: Instant;
  };
}

export const completedSnapshotId = ({ current }: SnapshotSeries): string | undefined =>
  current?.completedAt === undefined ? undefined : current.snapshotId;

import type { Instant } from '../../../util/time.js';
import type { SnapshotSeries } from '../../snapshot/series-record.js';

export type Migration = {
  id: string;
  requestedAt: Instant;
  stageSince: Instant;
  percent?: number;
  /** Set once it will not switch. What it did is then undone. */
  ending?: { result: 'Cancelled' | 'Failed'; message: string };
} & (
  | {
      type: 'shrink';
      stage: 'preparing' | 'copying' | 'cutover' | 'switching';
      sizeGiB: number;
      instanceId: string;
      /** From the first `copy` until an `abort` is confirmed. */
      successorOnHost?: { successorId: string; successorDevice: string };
    }
  | {
      type: 'move';
      stage: 'snapshotting' | 'detaching' | 'finalSnapshot' | 'creating';
      zone: string;
      snapshots: SnapshotSeries;
      /** The last read, since the final snapshot began, that would have shown an attachment. */
      lookedAt?: Instant;
    }
  | { type: 'restore'; stage: 'creating'; zone: string; snapshotId: string; sizeGiB: number }
);

/** No name that a person can choose has a tilde. */
export const replacementName = (volume: { name: string }, migration: Migration): string =>
  `${volume.name}~${migration.id}`;

/** As `publicName`, where only the record's name is at hand. */
export const withoutReplacementSuffix = (name: string): string => name.replace(/~.*/, '');

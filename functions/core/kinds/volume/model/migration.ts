import type { Instant } from '../../../util/time.js';
import type { SnapshotSeries } from '../../snapshot/series-record.js';

export interface Undoing {
  state: 'undoing';
  result: 'Cancelled' | 'Failed';
  message: string;
}

export const undoOf = ({ course }: Migration): Undoing | undefined => (course.state === 'undoing' ? course : undefined);

export type Migration = {
  id: string;
  requestedAt: Instant;
  stageSince: Instant;
  percent?: number;
  /** A migration that is `undoing` will not switch. We undo what it did. */
  course: { state: 'running' } | Undoing;
} & (
  | {
      type: 'shrink';
      stage: 'preparing' | 'copying' | 'cutover' | 'switching';
      sizeGiB: number;
      instanceId: string;
      /** From the first `copy` until an `abort` is confirmed. */
      replacementOnHost?: { successorId: string; successorDevice: string };
    }
  | {
      type: 'move';
      stage: 'snapshotting' | 'detaching' | 'finalSnapshot' | 'creating';
      zone: string;
      snapshots: SnapshotSeries;
      /** The last read, since the final snapshot began, that would have shown an attachment. */
      watchedAt?: Instant;
    }
  | { type: 'restore'; stage: 'creating'; zone: string; snapshotId: string; sizeGiB: number }
);

/** No name that a person can choose has a tilde. */
export const replacementName = (volume: { name: string }, migration: { id: string }): string =>
  `${volume.name}~${migration.id}`;

/** As `publicName`, where only the record's name is at hand. */
export const withoutReplacementSuffix = (name: string): string => name.replace(/~.*/, '');

import type { Disk } from '../../disk/record.js';
import { withoutAnnouncement } from '../../disk/restart.js';
import type { Observed } from '../../reconcile/observed.js';
import { newRecord } from '../../reconcile/record.js';
import type { Change } from '../../reconcile/records.js';
import type { Instant } from '../../util/time.js';
import { type Deletion, isGone } from './record.js';

export type DeletionTerms = Pick<Deletion, 'cause' | 'keepSnapshotMs'> & Partial<Deletion>;

/** It takes the place of the trash entry, if any, of an earlier life of the same id (Recycle Bin can give one). */
export function newDeletion(disk: Disk, terms: DeletionTerms, seen: Observed, now: Instant): Change {
  const id = now.toString(36);
  const after: Deletion = {
    ...newRecord('Disposal', disk.volumeId, `${disk.volumeId}-${id}`, now),
    disk: { ...withoutAnnouncement(disk), command: undefined },
    goal: 'delete',
    stage: { state: 'pending' },
    charges: [],
    confirmedAt: now,
    deleteAfter: now,
    snapshots: { id, attempts: 0 },
    ...terms,
  };
  const earlier = seen.record('Disposal', disk.volumeId);
  return { before: earlier && isGone(earlier) ? earlier : undefined, after };
}

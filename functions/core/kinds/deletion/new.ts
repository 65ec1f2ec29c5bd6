import type { Disk } from '../../disk/record.js';
import { withoutAnnouncement } from '../../disk/restart.js';
import type { Observed } from '../../reconcile/observed.js';
import { newRecord } from '../../reconcile/record.js';
import type { Change } from '../../reconcile/records.js';
import type { Instant } from '../../util/time.js';
import { type Deletion, isGone } from './record.js';

export type DeletionTerms = Pick<Deletion, 'cause' | 'keepSnapshotMs'> & Partial<Deletion>;

/**
 * Recycle Bin can bring a deleted volume back under the same id. If the trash still has an entry for that id, the new
 * deletion replaces the entry.
 */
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

import type { SeenSnapshot } from '../../ebs/seen.js';
import { type Hold, neededIndefinitely } from '../../reconcile/kind.js';
import type { Observed } from '../../reconcile/observed.js';
import { DAY, type Instant } from '../../util/time.js';
import { seriesIdOf } from '../snapshot/tags.js';
import { type Deletion, trashEntryOf, wasDeleteTried } from './record.js';

/**
 * If version 0.1.0 began a restore, the restored record has no `hold/` link to say that it waits for the snapshot. So
 * the deletion holds the snapshot for that record.
 */
function restoringHold(deletion: Deletion, seen: Observed): Hold[] {
  const name = trashEntryOf(deletion)?.restoringAs;
  const restored = name === undefined ? undefined : seen.record('Volume', name);
  const isWaiting = restored?.source.from === 'restore' && !restored.disk && restored.lifecycle.state === 'active';
  return isWaiting ? [neededIndefinitely(`until ${name} has been restored`)] : [];
}

export function deletionHolds(deletion: Deletion, snapshot: SeenSnapshot, seen: Observed, now: Instant): Hold[] {
  const { name, disk, snapshots, keepSnapshotMs } = deletion;
  if (snapshot.volumeId !== name) return [];
  const expiresAt = trashEntryOf(deletion)?.expiresAt;
  const holds: Hold[] = [];
  // If someone else deleted the volume, it has no final snapshot. So we keep its earlier snapshots for as long as we
  // would have kept the final one.
  if (disk.missingSince !== undefined && !wasDeleteTried(deletion)) {
    holds.push({ type: 'need', why: `while ${name} is in the trash`, until: expiresAt ?? Infinity });
  }
  if (seriesIdOf(snapshot) !== snapshots.id) return holds;
  // While the volume exists, its time in the trash has not begun.
  return [
    ...holds,
    { type: 'owner', until: expiresAt ?? now + keepSnapshotMs + DAY },
    ...restoringHold(deletion, seen),
  ];
}

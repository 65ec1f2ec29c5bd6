import type { SeenSnapshot } from '../../ebs/seen.js';
import { type Hold, neededIndefinitely } from '../../reconcile/kind.js';
import type { Observed } from '../../reconcile/observed.js';
import { DAY, type Instant } from '../../util/time.js';
import { seriesIdOf } from '../snapshot/tags.js';
import { type Deletion, trashEntryOf, wasDeleteTried } from './record.js';

/** A restore that version 0.1.0 began has no link to say that it waits for the snapshot. */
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
  // A volume that someone else deleted has no final snapshot, so its earlier snapshots stay as long as that one would have.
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

import { act, type Decision, remove, wait } from '../decision.js';
import { snapshotsIn } from '../disk/snapshot.js';
import type { SeenSnapshot } from '../observed.js';
import { completedSnapshotId, type Disposal } from '../records/disposal.js';
import { hasTag, TAG } from '../tags.js';
import { HOUR, type Instant, toIso } from '../time.js';
import type { Observed } from '../world.js';

/** How long a deleted volume stays in the trash: as long as its snapshot, and an hour at least. */
export const trashMs = (disposal: Disposal): number => Math.max(disposal.keepSnapshotMs, HOUR);

export function planExpiry(disposal: Disposal, seen: Observed, now: Instant): Decision<Disposal> {
  const { name, expiresAt = 0, snapshots } = disposal;
  if (now < expiresAt) {
    const snapshotId = completedSnapshotId(snapshots);
    const message = snapshotId
      ? `Snapshot ${snapshotId} is kept until ${toIso(expiresAt)}. To bring the volume back, run: ebsctl restore ${name}`
      : `${name} is gone, with no final snapshot.`;
    return wait('InTrash', message, { until: expiresAt });
  }
  const heir = disposal.restoringAs === undefined ? undefined : seen.record('Volume', disposal.restoringAs);
  if (heir?.restoreFrom && !heir.disk && !heir.leaving && !heir.failure) {
    return wait('InTrash', `Its snapshot is kept until ${heir.name} has been restored.`, { until: now + HOUR });
  }
  const due = snapshotsIn(snapshots, name, seen).find(
    (each) => !hasTag(each.tags, TAG.keep) && !disposal.expired?.includes(each.id),
  );
  return due ? act({ type: 'DeleteSnapshot', snapshotId: due.id }) : remove();
}

/**
 * For snapshots that outlived their disposal: it was cancelled, a call landed late, or the table was lost.
 * The tag on a final snapshot is never earlier than what its disposal promised.
 */
export function isExpiredOrphan(snapshot: SeenSnapshot, seen: Observed, now: Instant, tableInDoubt: boolean): boolean {
  const { tags, volumeId } = snapshot;
  const [sourceId, id = ''] = tags[TAG.disposal]?.split('/') ?? [];
  const expired = now >= Date.parse(tags[TAG.expiresAt] ?? '');
  if (!expired || sourceId !== volumeId || hasTag(tags, TAG.keep) || snapshot.state === 'pending') return false;
  if (tableInDoubt) return true;

  const disposal = seen.record('Disposal', volumeId);
  if (disposal?.snapshots.id === id) return false;
  const owner = seen.owner(volumeId);
  return owner?.kind !== 'Volume' || seen.record('Volume', owner.name)?.migration?.id !== id;
}

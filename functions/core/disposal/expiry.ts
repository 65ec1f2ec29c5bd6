import type { Action } from '../calls.js';
import { act, type Decision, remove, wait } from '../decision.js';
import { isKeptSnapshot, snapshotsIn } from '../disk/snapshot.js';
import { whyNotRecreate } from '../migration/checks.js';
import type { SeenSnapshot } from '../observed.js';
import { completedSnapshotId, type Disposal } from '../records/disposal.js';
import { TAG } from '../tags.js';
import { DAY, HOUR, type Instant, toIso } from '../time.js';
import type { Observed } from '../world.js';
import { asFlag } from './advice.js';
import { holdOn } from './holds.js';

/** How long a deleted volume stays in the trash: as long as its snapshot, and an hour at least. */
export const trashMs = (disposal: Disposal): number => Math.max(disposal.keepSnapshotMs, HOUR);

function trashMessage(disposal: Disposal, seen: Observed): string {
  const { name, expiresAt = 0, snapshots, disk } = disposal;
  const snapshotId = completedSnapshotId(snapshots);
  if (!snapshotId) return `${name} is gone, with no final snapshot.`;
  const kept = `Snapshot ${snapshotId} is kept until ${toIso(expiresAt)}.`;
  if (whyNotRecreate(disk)) return `${kept} To use it, apply a volume with "fromSnapshot: ${snapshotId}".`;
  return `${kept} To bring the volume back, run: ebsctl restore ${name}${asFlag(disposal, seen)}`;
}

export function planExpiry(disposal: Disposal, seen: Observed, now: Instant): Decision<Disposal> {
  const { name, expiresAt = 0, snapshots } = disposal;
  if (now < expiresAt) return wait('InTrash', trashMessage(disposal, seen), { until: expiresAt });
  // A restore that the previous release began has no link to say that it waits.
  const heir = disposal.restoringAs === undefined ? undefined : seen.record('Volume', disposal.restoringAs);
  if (heir?.restoreFrom && !heir.disk && !heir.leaving && !heir.failure) {
    return wait('InTrash', `Its snapshot is kept until ${heir.name} has been restored.`, { until: now + HOUR });
  }
  const left = snapshotsIn(snapshots, name, seen).filter(
    (each) =>
      !isKeptSnapshot(each) &&
      // R7: expiry takes duplicates too. Mutation: use !disposal.expired?.length.
      !disposal.expired?.includes(each.id),
  );
  const holds = left.map((each) => holdOn(each, seen, now));
  const due = left.find((_, index) => !holds[index]);
  if (due) return act({ type: 'DeleteSnapshot', snapshotId: due.id });
  const [hold] = holds;
  return hold ? wait('InTrash', `Its snapshot is kept ${hold.why}.`, { until: now + HOUR }) : remove();
}

/** The `expires-at` tag of a held snapshot stays at least this far ahead, and is moved by as much again. */
const TAG_LEAD_MS = DAY;

/**
 * What the audit does with one of our snapshots. It deletes those that outlived their disposal: it was cancelled, a
 * call landed late, or the table was lost. The tag on a final snapshot is never earlier than what its disposal promised.
 *
 * A hold lives in the table, and the tag is all that counts once the table is lost or an older release is deployed. So
 * the tag of a held snapshot is moved forward.
 */
export function auditSnapshot(
  snapshot: SeenSnapshot,
  seen: Observed,
  now: Instant,
  tableInDoubt: boolean,
): Extract<Action, { type: 'DeleteSnapshot' | 'CreateTags' }> | undefined {
  const { id: snapshotId, tags, volumeId } = snapshot;
  const [sourceId, id = ''] = tags[TAG.disposal]?.split('/') ?? [];
  const expiresAt = Date.parse(tags[TAG.expiresAt] ?? '');
  const isNear = expiresAt < now + TAG_LEAD_MS;
  if (
    !isNear ||
    // R7: expiry goes by the source volume. Mutation: drop.
    sourceId !== volumeId ||
    isKeptSnapshot(snapshot)
  )
    return undefined;

  const hold = holdOn(snapshot, seen, now);
  const disposal = seen.record('Disposal', volumeId);
  const own = disposal?.snapshots.id === id ? disposal : undefined;
  if (hold) {
    if (tableInDoubt || expiresAt >= hold.until) return undefined;
    // The disposal may be moving the same tag, and must not be undercut.
    const promised = own ? (own.expiresAt ?? now + own.keepSnapshotMs + DAY) : 0;
    const movedTo = Math.max(Math.min(hold.until, now + 2 * TAG_LEAD_MS), promised);
    return { type: 'CreateTags', resourceId: snapshotId, tags: { [TAG.expiresAt]: toIso(movedTo) } };
  }
  const isOrphan = tableInDoubt || !own;
  return isOrphan && now >= expiresAt && snapshot.state !== 'pending'
    ? { type: 'DeleteSnapshot', snapshotId }
    : undefined;
}

import { whyNotRecreate } from '../../disk/recreate.js';
import type { SeenSnapshot } from '../../ebs/seen.js';
import { TAG } from '../../ebs/tags.js';
import type { Action } from '../../reconcile/actions.js';
import { act, type Decision, remove, wait } from '../../reconcile/decision.js';
import type { Observed } from '../../reconcile/observed.js';
import { DAY, HOUR, type Instant, toIso } from '../../util/time.js';
import { snapshotsIn } from '../snapshot/series.js';
import { completedSnapshotId } from '../snapshot/series-record.js';
import { isKeptSnapshot } from '../snapshot/tags.js';
import { asFlag } from './advice.js';
import { holdOn } from './holds.js';
import { type Deletion, type InTrash, trashEntryOf } from './record.js';

/** How long a deleted volume stays in the trash: as long as its snapshot, and an hour at least. */
export const trashMs = (deletion: Deletion): number => Math.max(deletion.keepSnapshotMs, HOUR);

function trashMessage(deletion: Deletion, expiresAt: Instant, seen: Observed): string {
  const { name, snapshots, disk } = deletion;
  const snapshotId = completedSnapshotId(snapshots);
  if (!snapshotId) return `${name} is gone, with no final snapshot.`;
  const kept = `Snapshot ${snapshotId} is kept until ${toIso(expiresAt)}.`;
  if (whyNotRecreate(disk)) return `${kept} To use it, apply a volume with "fromSnapshot: ${snapshotId}".`;
  return `${kept} To bring the volume back, run: ebsctl restore ${name}${asFlag(deletion, seen)}`;
}

export function planExpiry(
  deletion: Deletion,
  { expiresAt, restoringAs, expired }: InTrash,
  seen: Observed,
  now: Instant,
): Decision<Deletion> {
  const { name, snapshots } = deletion;
  if (now < expiresAt) return wait('InTrash', trashMessage(deletion, expiresAt, seen), { until: expiresAt });
  // A restore that the previous release began has no link to say that it waits.
  const restored = restoringAs === undefined ? undefined : seen.record('Volume', restoringAs);
  if (restored?.source.from === 'restore' && !restored.disk && restored.lifecycle.state === 'active') {
    return wait('InTrash', `Its snapshot is kept until ${restored.name} has been restored.`, { until: now + HOUR });
  }
  const left = snapshotsIn(snapshots, name, seen).filter(
    (each) =>
      !isKeptSnapshot(each) &&
      // R7: expiry takes duplicates too. Mutation: use !expired?.length.
      !expired?.includes(each.id),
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
  const deletion = seen.record('Disposal', volumeId);
  const own = deletion?.snapshots.id === id ? deletion : undefined;
  if (hold) {
    if (tableInDoubt || expiresAt >= hold.until) return undefined;
    // The disposal may be moving the same tag, and must not be undercut.
    const promised = own ? (trashEntryOf(own)?.expiresAt ?? now + own.keepSnapshotMs + DAY) : 0;
    const movedTo = Math.max(Math.min(hold.until, now + 2 * TAG_LEAD_MS), promised);
    return { type: 'CreateTags', resourceId: snapshotId, tags: { [TAG.expiresAt]: toIso(movedTo) } };
  }
  const isOrphan = tableInDoubt || !own;
  return isOrphan && now >= expiresAt && snapshot.state !== 'pending'
    ? { type: 'DeleteSnapshot', snapshotId }
    : undefined;
}

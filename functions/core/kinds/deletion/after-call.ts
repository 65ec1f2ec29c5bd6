import { diskAfter } from '../../disk/after-call.js';
import { TAG } from '../../ebs/tags.js';
import type { Action } from '../../reconcile/actions.js';
import type { Outcome } from '../../reconcile/call-outcome.js';
import { dueAt } from '../../reconcile/record.js';
import type { VolumeTrigger } from '../../reconcile/trigger.js';
import type { Instant } from '../../util/time.js';
import { seriesAfter, voided } from '../snapshot/series.js';
import type { Deletion } from './record.js';

/** Records that someone has attached the volume, even though our reads may not have shown the attachment. */
export const attachedUnseen = (deletion: Deletion, at: Instant): Deletion => ({
  ...deletion,
  snapshots: voided(deletion.snapshots),
  disk: { ...deletion.disk, foreignAttachAt: at },
});

/** EC2 has accepted our DeleteVolume. */
export function accepted(deletion: Deletion, now: Instant): Deletion {
  const { stage } = deletion;
  return {
    ...deletion,
    stage: { state: 'accepted', intendedAt: 'intendedAt' in stage ? stage.intendedAt : now, acceptedAt: now },
  };
}

export function deletionAfterCall(deletion: Deletion, action: Action, outcome: Outcome, now: Instant): Deletion {
  const refusal = outcome.ok ? undefined : outcome.failure.kind;
  const { snapshots, replacedBy, disk } = deletion;
  if (action.type === 'DeleteVolume') {
    if (outcome.ok) return accepted(deletion, now);
    // R6: a delete refused as in use voids the snapshot. Mutation: never.
    return refusal === 'volumeInUse' ? attachedUnseen(deletion, now) : deletion;
  }

  if (action.type === 'CreateTags' && outcome.ok) {
    if (action.resourceId === disk.volumeId)
      return { ...deletion, replacedBy: replacedBy && { ...replacedBy, isTagged: true } };
    const expiresAt = Date.parse(action.tags[TAG.expiresAt] ?? '');
    return {
      ...deletion,
      snapshots: { ...snapshots, current: snapshots.current && { ...snapshots.current, expiresAt } },
    };
  }
  return {
    ...deletion,
    disk: diskAfter(disk, action, outcome, now),
    snapshots: seriesAfter(snapshots, action, outcome, now),
  };
}

/** R6: an attachment may begin and end between two of our reads. Its event still voids the snapshot. */
export function deletionAfterEvent(
  deletion: Deletion,
  { attached }: VolumeTrigger,
  now: Instant,
): Deletion | undefined {
  const voids =
    attached &&
    deletion.snapshots.current &&
    !('acceptedAt' in deletion.stage && deletion.stage.acceptedAt !== undefined);
  // R6: an attachment in an event voids the snapshot. Mutation: never.
  return voids ? { ...attachedUnseen(deletion, now), due: deletion.intent ? deletion.due : dueAt(now) } : undefined;
}

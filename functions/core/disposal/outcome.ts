import type { Action, Outcome } from '../calls.js';
import { diskAfter, seriesAfter } from '../disk/outcome.js';
import { voided } from '../disk/snapshot.js';
import type { Disposal } from '../records/disposal.js';
import { TAG } from '../tags.js';
import type { Instant } from '../time.js';

/** Someone has had the volume attached, whatever our reads show. */
export const attachedUnseen = (disposal: Disposal, at: Instant): Disposal => ({
  ...disposal,
  snapshots: voided(disposal.snapshots),
  disk: { ...disposal.disk, foreignAttachAt: at },
});

export function disposalAfter(disposal: Disposal, action: Action, outcome: Outcome, now: Instant): Disposal {
  const refusal = outcome.ok ? undefined : outcome.failure.kind;
  const { snapshots, replacedBy, disk } = disposal;
  if (action.type === 'DeleteVolume') {
    if (outcome.ok) return { ...disposal, deleteAcceptedAt: now };
    // R6: a delete refused as in use voids the snapshot. Mutation: never.
    return refusal === 'volumeInUse' ? attachedUnseen(disposal, now) : disposal;
  }
  if (action.type === 'DeleteSnapshot') {
    const gone = outcome.ok || refusal === 'notFound';
    const next = { ...disposal, snapshots: seriesAfter(snapshots, action, outcome, now) };
    const expired = gone && disposal.deletedAt !== undefined;
    return expired ? { ...next, expired: [...(disposal.expired ?? []), action.snapshotId] } : next;
  }
  if (action.type === 'CreateTags' && outcome.ok) {
    if (action.resourceId === disk.volumeId)
      return { ...disposal, replacedBy: replacedBy && { ...replacedBy, tagged: true } };
    const expiresAt = Date.parse(action.tags[TAG.expiresAt] ?? '');
    return {
      ...disposal,
      snapshots: { ...snapshots, current: snapshots.current && { ...snapshots.current, expiresAt } },
    };
  }
  return {
    ...disposal,
    disk: diskAfter(disk, action, outcome, now),
    snapshots: seriesAfter(snapshots, action, outcome, now),
  };
}

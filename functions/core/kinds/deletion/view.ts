import { API_VERSION } from '../../api/spec.js';
import type { TrashView } from '../../api/views.js';
import { statusOf } from '../../reconcile/status-view.js';
import { formatDuration } from '../../util/duration.js';
import { type Instant, toIso } from '../../util/time.js';
import { completedSnapshotId } from '../snapshot/series-record.js';
import { type Deletion, type DeletionStage, isGone, trashEntryOf } from './record.js';

const iso = (at: Instant | undefined): string | undefined => (at === undefined ? undefined : toIso(at));

const TRASH_PHASES: Record<DeletionStage['state'], TrashView['status']['phase']> = {
  pending: 'Pending',
  intended: 'Deleting',
  accepted: 'Deleting',
  deleted: 'Deleted',
  vanished: 'Deleted',
};

export function toTrashView(deletion: Deletion): TrashView {
  const { name, labels, former, cause, disk, snapshots, stage } = deletion;
  const { reason, message, nextAttemptAt, history } = statusOf(deletion);
  return {
    apiVersion: API_VERSION,
    kind: 'Trash',
    metadata: { name, labels, createdAt: toIso(deletion.createdAt) },
    spec: { volumeId: name, name: former?.name, cause, keepSnapshotFor: formatDuration(deletion.keepSnapshotMs) },
    status: {
      phase: TRASH_PHASES[stage.state],
      reason,
      message,
      nextAttemptAt: isGone(deletion) ? undefined : nextAttemptAt,
      sizeGiB: disk.performance.sizeGiB,
      zone: disk.zone,
      deleteAfter: deletion.goal === 'detach' ? undefined : toIso(deletion.deleteAfter),
      snapshotId: completedSnapshotId(snapshots),
      expiresAt: iso(trashEntryOf(deletion)?.expiresAt),
      history,
    },
  };
}

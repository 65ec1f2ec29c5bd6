import { API_VERSION } from '../../api/spec.js';
import type { TrashView } from '../../api/views.js';
import { statusOf } from '../../reconcile/status-view.js';
import { formatDuration } from '../../util/duration.js';
import { type Instant, toIso } from '../../util/time.js';
import { completedSnapshotId } from '../snapshot/series-record.js';
import type { Deletion } from './record.js';

const iso = (at: Instant | undefined): string | undefined => (at === undefined ? undefined : toIso(at));

export function toTrashView(deletion: Deletion): TrashView {
  const { name, labels, former, cause, disk, snapshots, deleteIntendedAt, deletedAt } = deletion;
  const { reason, message, nextAttemptAt, history } = statusOf(deletion);
  return {
    apiVersion: API_VERSION,
    kind: 'Trash',
    metadata: { name, labels, createdAt: toIso(deletion.createdAt) },
    spec: { volumeId: name, name: former?.name, cause, keepSnapshotFor: formatDuration(deletion.keepSnapshotMs) },
    status: {
      phase: deletedAt !== undefined ? 'Deleted' : deleteIntendedAt !== undefined ? 'Deleting' : 'Pending',
      reason,
      message,
      nextAttemptAt: deletedAt === undefined ? nextAttemptAt : undefined,
      sizeGiB: disk.performance.sizeGiB,
      zone: disk.zone,
      deleteAfter: deletion.retain ? undefined : toIso(deletion.deleteAfter),
      snapshotId: completedSnapshotId(snapshots),
      expiresAt: iso(deletion.expiresAt),
      history,
    },
  };
}

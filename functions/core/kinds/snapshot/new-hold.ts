import { ApiError } from '../../api/errors.js';
import type { Observed } from '../../reconcile/observed.js';
import type { Change } from '../../reconcile/records.js';

/**
 * A request that starts to hold a snapshot stores these changes in the same transaction. The snapshot's planner may
 * have just found no hold. Rewriting the snapshot's record makes that plan's conditional write fail, so the planner
 * runs again and finds the new hold. If the planner's write came first, the request is too late, and is refused.
 */
export function fenceNewHold(snapshotId: string, seen: Observed): Change[] {
  const record = seen.record('Snapshot', snapshotId);
  if (record?.intent?.action.type === 'DeleteSnapshot') {
    const message = `${snapshotId} has expired, and we are deleting it. Try again in a minute, in case EC2 refuses the delete.`;
    throw new ApiError('Conflict', message, { retryable: true });
  }
  // R18: a new hold stops a delete that has been planned. Mutation: never.
  return record ? [{ before: record, after: record }] : [];
}

import type { Deleted } from '../api/operations.js';
import type { DeleteRequest } from '../reconcile/kind.js';
import type { Observed } from '../reconcile/observed.js';
import { type RequestResult, unchanged } from '../reconcile/request-result.js';
import type { Instant } from '../util/time.js';
import { declaredKindOf } from './kinds.js';

export function decideDelete(request: DeleteRequest, seen: Observed, now: Instant): RequestResult<Deleted> {
  const { kind, name, uid } = request;
  const record = seen.record(kind, name);
  const declared = declaredKindOf(request);
  // If the uid differs, the record that the caller meant is already gone.
  if (!record || declared.isHidden(record) || (uid !== undefined && uid !== record.uid))
    return unchanged({ kind, name, change: 'absent' });
  const { changes, result } = declared.delete(record, request, seen, now);
  return { changes, result: { kind, name, ...result } };
}

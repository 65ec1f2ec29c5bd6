import { expect, it } from 'vitest';
import { classify, writeRefusal } from '../../functions/aws/errors.js';

const awsError = (name, httpStatusCode, message = '', more = {}) =>
  Object.assign(new Error(message), { name, $metadata: { httpStatusCode } }, more);

it.each([
  ['CreateVolume', 'RequestLimitExceeded', 503, '', 'throttled'],
  ['CreateVolume', 'VolumeLimitExceeded', 400, '', 'mightPass'],
  ['CreateVolume', 'IdempotentParameterMismatch', 400, 'The resource was already deleted.', 'alreadyDeleted'],
  ['CreateVolume', 'IdempotentParameterMismatch', 400, 'Parameters differ.', 'tokenMismatch'],
  ['CreateVolume', 'InvalidSnapshot.NotFound', 400, '', 'permanent'],
  ['CreateVolume', 'IncorrectState', 400, 'The snapshot is pending.', 'mightPass'],
  ['CreateVolume', 'InvalidParameterCombination', 400, '', 'permanent'],
  ['CreateVolume', 'InvalidZone.NotFound', 400, '', 'permanent'],
  ['DeleteSnapshot', 'InvalidSnapshot.NotFound', 400, '', 'notFound'],
  ['DeleteSnapshot', 'InvalidSnapshot.InUse', 400, '', 'snapshotInUse'],
  ['DeleteSnapshot', 'SnapshotLocked', 400, '', 'snapshotInUse'],
  ['DeleteSnapshot', 'InvalidParameterValue', 400, 'snap-1 is locked.', 'snapshotInUse'],
  ['DeleteSnapshot', 'OperationNotPermitted', 400, 'Blocked.', 'mightPass'],
  ['CopyVolumes', 'IdempotentParameterMismatch', 400, 'It is already deleted.', 'alreadyDeleted'],
  ['CopyVolumes', 'IdempotentParameterMismatch', 400, '', 'tokenMismatch'],
  ['CopyVolumes', 'InvalidVolume.NotFound', 400, '', 'permanent'],
  ['CopyVolumes', 'CopyVolumesLimitExceeded', 400, '', 'mightPass'],
  ['CopySnapshot', 'ResourceLimitExceeded', 400, '', 'mightPass'],
  ['DeleteVolume', 'VolumeInUse', 400, '', 'volumeInUse'],
  ['DeleteVolume', 'UnauthorizedOperation', 403, '', 'denied'],
  ['AttachVolume', 'InvalidVolume.NotFound', 400, '', 'notFound'],
  ['AttachVolume', 'InvalidInstanceID.NotFound', 400, '', 'hostNotReady'],
  ['AttachVolume', 'IncorrectState', 400, "Instance 'i-1' is not 'running'.", 'hostNotReady'],
  ['AttachVolume', 'IncorrectState', 400, "vol-1 is not 'available'.", 'mightPass'],
  ['AttachVolume', 'InvalidParameterValue', 400, 'Attachment point /dev/sdf is already in use', 'deviceTaken'],
  ['AttachVolume', 'InvalidParameterValue', 400, 'Not a valid device name', 'permanent'],
  ['AttachVolume', 'AttachmentLimitExceeded', 400, '', 'attachmentLimit'],
  ['AttachVolume', 'InvalidVolume.ZoneMismatch', 400, '', 'permanent'],
  ['DetachVolume', 'IncorrectState', 400, "Volume 'vol-1' is in the 'available' state.", 'notAttached'],
  ['DetachVolume', 'IncorrectState', 400, "Unable to detach root volume 'vol-1' from instance 'i-1'", 'mightPass'],
  ['DetachVolume', 'IncorrectState', 400, "vol-1 is not 'available'.", 'mightPass'],
  ['DetachVolume', 'InvalidAttachment.NotFound', 400, '', 'notAttached'],
  ['ModifyVolume', 'IncorrectModificationState', 400, '', 'modificationRunning'],
  ['CreateSnapshot', 'SnapshotCreationPerVolumeRateExceeded', 400, '', 'mightPass'],
  ['SendCommand', 'InvalidInstanceId', 400, '', 'hostNotReady'],
  ['SendCommand', 'AccessDeniedException', 400, '', 'denied'],
  ['DeleteVolume', 'Unavailable', 503, '', 'outcomeUnknown'],
  ['DeleteVolume', 'RequestTimeout', 408, '', 'outcomeUnknown'],
  ['DeleteVolume', 'SyntaxError', 200, '', 'outcomeUnknown'],
  ['DeleteVolume', 'TimeoutError', undefined, '', 'outcomeUnknown'],
])('takes %s answered by %s (%s) "%s" for %s', (action, code, status, message, kind) => {
  expect(classify(action, awsError(code, status, message))).toEqual({ kind, code, message });
});

it('takes a shortage of capacity for a refusal by one zone, though its status is 500', () => {
  const code = 'InsufficientVolumeCapacity';
  const failure = classify('CreateVolume', awsError(code, 500, ''));
  expect(failure).toEqual({ kind: 'mightPass', code, message: '', ofZone: true });
});

it.each([undefined, null, 'text'])('leaves a call in doubt when %s is thrown', (thrown) => {
  expect(classify('DeleteVolume', thrown).kind).toBe('outcomeUnknown');
});

it.each([
  ['Wait until 2026-09-26T12:00:01.500Z before the next.', Date.UTC(2026, 8, 26, 12, 0, 1, 500)],
  ['Wait until 2026-09-26 12:00:01 UTC.', Date.UTC(2026, 8, 26, 12, 0, 1)],
  ['Wait a while.', undefined],
])('reads the next modification time from "%s"', (message, retryAt) => {
  const failure = classify('ModifyVolume', awsError('VolumeModificationRateExceeded', 400, message));
  expect([failure.kind, failure.retryAt]).toEqual(['modificationBudget', retryAt]);
});

it.each([
  ['ConditionalCheckFailed', 'conflict'],
  ['TransactionConflict', 'conflict'],
  ['ThrottlingError', 'throttled'],
  ['ValidationError', 'invalid'],
])('reads a transaction that was cancelled by %s as: %s', (Code, expected) => {
  const CancellationReasons = [{ Code: 'None' }, { Code }];
  expect(writeRefusal(awsError('TransactionCanceledException', 400, '', { CancellationReasons }))).toBe(expected);
});

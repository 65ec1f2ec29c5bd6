import type { Instance, Snapshot, Volume } from '../records.js';
import { toEventTime, type World } from '../world.js';

/** The event has the volume's id only in `resources`. If a KMS key caused the failure, the key is listed there too. */
export function emitVolumeEvent(
  world: World,
  volume: Volume,
  detail: { event: string; result: string; requestId: string; keyProblem?: string },
): void {
  const { event, result, requestId, keyProblem } = detail;
  const resources = [world.arn('volume', volume.id), ...(keyProblem && volume.kmsKeyId ? [volume.kmsKeyId] : [])];
  world.emit('aws.ec2', 'EBS Volume Notification', resources, {
    event,
    result,
    cause: keyProblem ?? '',
    'request-id': requestId,
  });
}

export function emitSnapshotEvent(world: World, snapshot: Snapshot): void {
  // These ARNs really do have the region where the account belongs.
  const prefix = `arn:aws:ec2::${world.config.region}`;
  const arn = `${prefix}:snapshot/${snapshot.id}`;
  world.emit('aws.ec2', 'EBS Snapshot Notification', [arn], {
    event: 'createSnapshot',
    result: snapshot.state === 'error' ? 'failed' : 'succeeded',
    cause: '',
    'request-id': '',
    snapshot_id: arn,
    source: `${prefix}:volume/${snapshot.volumeId}`,
    startTime: toEventTime(snapshot.startedAt),
    endTime: toEventTime(world.now),
  });
}

export function emitInstanceEvent(world: World, { id, state }: Instance): void {
  world.emit('aws.ec2', 'EC2 Instance State-change Notification', [world.arn('instance', id)], {
    'instance-id': id,
    state,
  });
}

function toTrailShape(value: unknown): unknown {
  if (value instanceof Date) return value.getTime();
  if (Array.isArray(value)) return { items: value.map(toTrailShape) };
  if (typeof value !== 'object' || value === null) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  const rename = (name: string) => (name === 'State' ? 'status' : name.charAt(0).toLowerCase() + name.slice(1));
  return Object.fromEntries(fields.map(([name, field]) => [rename(name), toTrailShape(field)]));
}

/** CloudTrail records the request and not its completion. It records refused calls too. */
export function emitTrailEvent(world: World, action: string, input: object, result: object | Error): void {
  if (!world.config.cloudTrail) return;
  world.emit('aws.ec2', 'AWS API Call via CloudTrail', [], {
    eventSource: 'ec2.amazonaws.com',
    eventName: action,
    eventType: 'AwsApiCall',
    eventTime: toEventTime(world.now),
    awsRegion: world.config.region,
    requestID: world.requestId,
    readOnly: false,
    requestParameters: toTrailShape(input),
    ...(result instanceof Error
      ? { errorCode: `Client.${result.name}`, errorMessage: result.message, responseElements: null }
      : { responseElements: toTrailShape(result) }),
  });
}

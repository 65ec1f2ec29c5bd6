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

/** The ARNs in the events of snapshots really do have the region where the account belongs. */
const eventArn = (region: string, type: 'snapshot' | 'volume', id: string): string =>
  `arn:aws:ec2::${region}:${type}/${id}`;

const outcomeOf = (world: World, snapshot: Snapshot) => ({
  result: snapshot.state === 'error' ? 'failed' : 'succeeded',
  cause: snapshot.stateMessage ?? '',
  'request-id': '',
  startTime: toEventTime(snapshot.startedAt),
  endTime: toEventTime(world.now),
});

/** The event of a copy is sent in the destination region, and its source is the original snapshot. */
export function emitSnapshotEvent(world: World, snapshot: Snapshot): void {
  const { region } = world.config;
  const { copyOf } = snapshot;
  const arn = eventArn(region, 'snapshot', snapshot.id);
  world.emit('aws.ec2', 'EBS Snapshot Notification', [arn], {
    ...outcomeOf(world, snapshot),
    snapshot_id: arn,
    ...(copyOf
      ? { event: 'copySnapshot', source: eventArn(copyOf.region, 'snapshot', copyOf.snapshotId), incremental: 'false' }
      : { event: 'createSnapshot', source: eventArn(region, 'volume', snapshot.volumeId) }),
  });
}

/** The snapshots of one CreateSnapshots call share their start and their outcome. */
export function emitMultiVolumeEvent(world: World, members: Snapshot[]): void {
  const { region } = world.config;
  const [first] = members;
  if (!first) return;
  const snapshots = members.map(({ id, volumeId, state }) => ({
    snapshot_id: eventArn(region, 'snapshot', id),
    source: eventArn(region, 'volume', volumeId),
    status: state,
  }));
  const resources = snapshots.map(({ snapshot_id }) => snapshot_id);
  world.emit('aws.ec2', 'EBS Multi-Volume Snapshots Completion Status', resources, {
    event: 'createSnapshots',
    ...outcomeOf(world, first),
    snapshots,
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

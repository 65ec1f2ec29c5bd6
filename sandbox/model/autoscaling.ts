import type {
  AttachInstancesQuery,
  AutoScalingInstanceDetails,
  AutoScalingInstancesType,
  DescribeAutoScalingInstancesType,
} from '@aws-sdk/client-auto-scaling';
import { toIso } from '../../functions/core/util/time.js';
import { AwsError } from './errors.js';
import type { Instance, LifecycleState, Place } from './records.js';
import type { World } from './world.js';

const GROUP_TAG = 'aws:autoscaling:groupName';
const MAX_RECORDS = 50;

/** Instances of a warm pool carry the group's tag too: only the lifecycle state tells them apart. */
export function describeAutoScalingInstances(
  world: World,
  input: DescribeAutoScalingInstancesType,
): AutoScalingInstancesType {
  const { InstanceIds = [], MaxRecords = MAX_RECORDS, NextToken = '0' } = input;
  if (InstanceIds.length > MAX_RECORDS) {
    throw new AwsError(
      'ValidationError',
      `The number of instance ids that may be passed in is limited to ${MAX_RECORDS}`,
    );
  }
  if (!(MaxRecords >= 1 && MaxRecords <= MAX_RECORDS)) {
    throw new AwsError('ValidationError', `MaxRecords must be from 1 to ${MAX_RECORDS}`);
  }
  if (!/^\d+$/.test(NextToken)) throw new AwsError('InvalidNextToken', 'The token is not valid.');

  const at = world.readTime();
  const ids = InstanceIds.length > 0 ? [...new Set(InstanceIds)] : world.instances.candidates('tag-key', [GROUP_TAG]);
  const members = ids.flatMap((id) => showMember(world.instances.asOf(id, at)));
  const end = Number(NextToken) + MaxRecords;
  return {
    AutoScalingInstances: members.slice(Number(NextToken), end),
    NextToken: end < members.length ? String(end) : undefined,
  };
}

function showMember(instance: Instance | undefined): AutoScalingInstanceDetails[] {
  if (!instance?.group) return [];
  return [
    {
      InstanceId: instance.id,
      InstanceType: instance.type,
      AutoScalingGroupName: instance.group.name,
      AvailabilityZone: instance.zone,
      LifecycleState: instance.group.lifecycleState,
      HealthStatus: 'HEALTHY',
      ProtectedFromScaleIn: false,
    },
  ];
}

/**
 * AttachInstances is how a user of the sandbox fills a group. In the model, a group exists as soon as a call names it,
 * and never launches instances by itself.
 */
export function attachInstances(
  world: World,
  { AutoScalingGroupName, InstanceIds = [] }: AttachInstancesQuery,
): object {
  if (!AutoScalingGroupName) throw new AwsError('ValidationError', 'AutoScalingGroupName must not be null.');
  for (const id of InstanceIds) {
    const instance = world.instances.get(id);
    if (instance?.state !== 'running')
      throw new AwsError('ValidationError', `Instance ${id} is not in the state "running".`);
    if (instance.group)
      throw new AwsError('ValidationError', `Instance ${id} is already part of the group ${instance.group.name}.`);
  }
  for (const id of InstanceIds) joinGroup(world, id, AutoScalingGroupName, 'InService');
  return {};
}

export function joinGroup(world: World, id: string, name: string, lifecycleState: LifecycleState): void {
  const { tags } = world.instances.known(id);
  const group = { name, lifecycleState: 'Pending', origin: 'EC2' } as const;
  world.instances.update(id, { tags: { ...tags, [GROUP_TAG]: name }, group });
  setLifecycleState(world, id, lifecycleState);
}

export function leaveGroup(world: World, id: string): void {
  const { [GROUP_TAG]: _, ...tags } = world.instances.known(id).tags;
  world.instances.update(id, { tags, group: undefined });
}

const placeOf = (state: LifecycleState): Place => (state.startsWith('Warmed:') ? 'WarmPool' : 'AutoScalingGroup');

/** A `:Wait` state means that the group has a lifecycle hook, which is what sends the Lifecycle Action events. */
export function setLifecycleState(world: World, id: string, lifecycleState: LifecycleState): void {
  const instance = world.instances.known(id);
  if (!instance.group) throw new Error(`${id} is in no Auto Scaling group. Launch it with a group.`);
  const previous = instance.group.lifecycleState;
  const origin = previous.includes('Pending') ? instance.group.origin : placeOf(previous);
  world.instances.update(id, { group: { ...instance.group, lifecycleState, origin } });

  const place = placeOf(lifecycleState);
  if (lifecycleState.endsWith('Pending:Wait')) emitHook(world, instance, 'launch', origin, place);
  else if (lifecycleState.endsWith('Terminating:Wait')) emitHook(world, instance, 'terminate', place, 'EC2');
  else if (/^(InService|Warmed:(Running|Stopped|Hibernated))$/.test(lifecycleState) && previous !== 'Standby') {
    emitActivity(world, instance, 'Launch', origin, place);
  }
}

export function emitTerminated(world: World, instance: Instance): void {
  if (instance.group) emitActivity(world, instance, 'Terminate', placeOf(instance.group.lifecycleState), 'EC2');
}

function groupArn(world: World, { group }: Instance): string {
  const { region, account } = world.config;
  return `arn:aws:autoscaling:${region}:${account}:autoScalingGroup:00000000-0000-4000-8000-000000000000:autoScalingGroupName/${group?.name}`;
}

function emitHook(
  world: World,
  instance: Instance,
  step: 'launch' | 'terminate',
  Origin: Place,
  Destination: Place,
): void {
  world.emit('aws.autoscaling', `EC2 Instance-${step} Lifecycle Action`, [groupArn(world, instance)], {
    LifecycleActionToken: world.newUuid(),
    AutoScalingGroupName: instance.group?.name,
    LifecycleHookName: step,
    EC2InstanceId: instance.id,
    LifecycleTransition: `autoscaling:EC2_INSTANCE_${step === 'launch' ? 'LAUNCHING' : 'TERMINATING'}`,
    Origin,
    Destination,
  });
}

function emitActivity(
  world: World,
  instance: Instance,
  step: 'Launch' | 'Terminate',
  Origin: Place,
  Destination: Place,
): void {
  const resources = [groupArn(world, instance), world.arn('instance', instance.id)];
  world.emit('aws.autoscaling', `EC2 Instance ${step} Successful`, resources, {
    StatusCode: 'InProgress',
    AutoScalingGroupName: instance.group?.name,
    ActivityId: world.newUuid(),
    Details: { 'Availability Zone': instance.zone },
    EC2InstanceId: instance.id,
    EndTime: toIso(world.now),
    Origin,
    Destination,
  });
}

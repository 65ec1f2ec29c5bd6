import { expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../functions/core/util/time.js';
import { Agenda } from '../../sandbox/model/agenda.js';
import { codeOf, errorOf, seeded, setUp } from './support.js';

const filter = (Name, ...Values) => ({ Filters: [{ Name, Values }] });

it('applies changes in order of time, and of adding within one instant', () => {
  const random = seeded(7);
  const changes = Array.from({ length: 500 }, (_, order) => ({ at: Math.floor(random() * 50), order }));
  const agenda = new Agenda();
  const applied = [];
  for (const change of changes) agenda.add(change.at, () => applied.push(change));
  while (agenda.nextAt !== undefined) agenda.takeDue(Infinity).apply();
  expect(applied).toEqual(changes.toSorted((a, b) => a.at - b.at));
});

it('gives the same run for the same seed, however often it is ticked', () => {
  const run = (seed, stepMs) => {
    const { create, call, advance, events, cloud } = setUp({ seed, faults: { staleRead: 0.5 } });
    const { VolumeId } = create();
    for (let ms = 0; ms < MINUTE; ms += stepMs) advance(stepMs);
    call('ModifyVolume', { VolumeId, Size: 2 });
    for (let ms = 0; ms < MINUTE; ms += stepMs) advance(stepMs);
    expect(cloud.nextChangeAt()).toBeUndefined();
    return [events, cloud.journal];
  };
  expect(run(1, MINUTE)).toEqual(run(1, 100));
  expect(run(1, MINUTE)).not.toEqual(run(2, MINUTE));
});

it('serves stale reads that go backwards, by tag too, and none older than the lag', () => {
  const { call, ec2, advance } = setUp({ faults: { staleRead: 0.5 }, maxLagMs: MINUTE, throttling: false });
  const id = ec2.seedVolume({ tags: { old: 'yes' } });
  call('DeleteTags', { Resources: [id], Tags: [{ Key: 'old' }] });
  const looks = () =>
    Array.from({ length: 40 }, () => call('DescribeVolumes', filter('tag:old', 'yes')).Volumes.length).join('');
  advance(SECOND);
  expect(looks()).toContain('01');
  advance(MINUTE);
  expect(looks()).not.toContain('1');
});

it('can deny knowing a new volume, even to a mutating call', () => {
  const { call, create, cloud } = setUp();
  const { VolumeId } = create();
  cloud.injectOnce('staleRead');
  expect(codeOf(() => call('DeleteVolume', { VolumeId }))).toBe('InvalidVolume.NotFound');
  expect(codeOf(() => call('DeleteVolume', { VolumeId }))).toBeUndefined();
});

it('lists each volume once across pages, empty ones among them, while volumes are deleted', () => {
  const { call, ec2 } = setUp({ faults: { emptyPage: 0.4 } });
  const ids = Array.from({ length: 40 }, () => ec2.seedVolume());
  const pages = [];
  let NextToken: string | undefined;
  do {
    const page = call('DescribeVolumes', { MaxResults: 5, NextToken });
    pages.push(page.Volumes.map(({ VolumeId }) => VolumeId));
    for (const id of pages.at(-1)) ec2.deleteVolume(id);
    NextToken = page.NextToken;
  } while (NextToken);
  expect(pages.flat()).toEqual(ids);
  expect(pages).toContainEqual([]);
});

it('matches a value of many stars without backtracking', () => {
  const { call, ec2 } = setUp();
  ec2.seedVolume({ tags: { k: 'a'.repeat(250) } });
  expect(call('DescribeVolumes', filter('tag:k', `${'*a'.repeat(60)}b`)).Volumes).toEqual([]);
  expect(call('DescribeVolumes', filter('tag:k', '*a'.repeat(60))).Volumes).toHaveLength(1);
});

it('throttles each action by its own bucket, and counts it', () => {
  const { call, create, advance, cloud, ec2 } = setUp();
  for (let count = 0; count < 100; count++) create();
  expect(errorOf(create)).toMatchObject({ name: 'RequestLimitExceeded', $metadata: { httpStatusCode: 503 } });
  call('DescribeVolumes', {});
  advance(SECOND);
  for (let count = 0; count < 6; count++) errorOf(create);
  expect(ec2.volumes()).toHaveLength(105);
  expect(cloud.counts).toEqual({ calls: { CreateVolume: 107, DescribeVolumes: 1 }, throttled: { CreateVolume: 2 } });
});

it.each([
  [false, []],
  [true, [undefined, 'Client.IncorrectState']],
])('with a trail %s, tells of detaches as %j', (cloudTrail, codes) => {
  const { ec2, events } = setUp({ cloudTrail });
  const volumeId = ec2.seedVolume();
  ec2.attach(volumeId, ec2.launch());
  events.length = 0;
  ec2.detach(volumeId);
  errorOf(() => ec2.detach(volumeId));
  expect(events.map(({ detail }) => detail)).toMatchObject(
    codes.map(() => ({ eventName: 'DetachVolume', requestParameters: { volumeId } })),
  );
  expect(events.map(({ detail }) => detail.errorCode)).toEqual(codes);
});

it('keeps volumes through a stop, and shows a terminated instance for an hour', () => {
  const { call, ec2, advance, events } = setUp();
  const id = ec2.launch();
  const volumeId = ec2.seedVolume();
  ec2.attach(volumeId, id);
  ec2.stop(id);
  expect(ec2.volume(volumeId).state).toBe('in-use');
  ec2.terminate(id);
  expect(ec2.volumes({ roots: true })).toMatchObject([{ id: volumeId, state: 'available' }]);
  expect(events.flatMap(({ detail }) => detail.state ?? [])).toEqual([
    'pending',
    'running',
    'stopping',
    'stopped',
    'terminated',
  ]);
  expect(call('DescribeInstances', filter('instance-id', id)).Reservations).toHaveLength(1);
  advance(HOUR);
  expect(call('DescribeInstances', filter('instance-id', id)).Reservations).toEqual([]);
});

it('says where an instance of a group comes from and goes to', () => {
  const { ec2, events } = setUp();
  const id = ec2.launch({ group: 'db', lifecycleState: 'Warmed:Running' });
  for (const state of ['Pending:Wait', 'InService', 'Terminating:Wait']) ec2.setLifecycleState(id, state);
  ec2.terminate(id);
  const story = events.filter(({ source }) => source === 'aws.autoscaling');
  expect(
    story.map((event) => `${event['detail-type']}: ${event.detail.Origin} to ${event.detail.Destination}`),
  ).toEqual([
    'EC2 Instance Launch Successful: EC2 to WarmPool',
    'EC2 Instance-launch Lifecycle Action: WarmPool to AutoScalingGroup',
    'EC2 Instance Launch Successful: WarmPool to AutoScalingGroup',
    'EC2 Instance-terminate Lifecycle Action: AutoScalingGroup to EC2',
    'EC2 Instance Terminate Successful: AutoScalingGroup to EC2',
  ]);
});

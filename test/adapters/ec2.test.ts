import { beforeEach, describe, expect, it } from 'vitest';
import { createEc2, toSeenVolume, volumePages } from '../../functions/aws/ec2.js';
import { toFilterSets } from '../../functions/aws/ec2-filters.js';
import { createGroups } from '../../functions/aws/groups.js';
import { ReadError } from '../../functions/engine/ports.js';
import { Cloud } from '../../sandbox/model/cloud.js';

let now: number;
let cloud: Cloud;
const call = async (action, input) => cloud.call('ec2', action, input);
const ec2 = createEc2(call);
const ids = (seen) => seen.map(({ id }) => id).sort();
const seed = (count) => Array.from({ length: count }, () => cloud.ec2.seedVolume()).sort();
const request = { token: 't', zone: 'us-east-1a', type: 'gp3', sizeGiB: 5, encrypted: true, tags: { a: '1' } } as const;

beforeEach(() => {
  now = Date.UTC(2026, 0, 1);
  cloud = new Cloud({ now: () => now, random: () => 0.5, faults: { staleRead: 0 } });
});

describe('listings', () => {
  it('finds any number of ids, whatever is unknown or repeated among them', async () => {
    const wanted = seed(450).slice(1);
    expect(ids(await ec2.volumes({ 'volume-id': [...wanted, 'vol-0123456789abcdef0', ...wanted] }))).toEqual(wanted);
  });

  it('takes a filter with no values to match nothing', async () => {
    seed(1);
    expect(await ec2.volumes({ 'volume-id': [] })).toEqual([]);
    expect(await ec2.modifications([])).toEqual([]);
  });

  it.each(['*', 'd?', 'a\\b'])('matches the value %s as plain text', async (Name) => {
    for (const other of ['db', 'ab']) cloud.ec2.seedVolume({ tags: { Name: other } });
    const id = cloud.ec2.seedVolume({ tags: { Name } });
    expect(ids(await ec2.volumes({ 'tag:Name': [Name] }))).toEqual([id]);
  });

  it('splits several long filters into calls that fit and cover every combination once', () => {
    const values = (count) => Array.from({ length: count }, (_, i) => `v${i}`);
    const sizes = toFilterSets({ a: values(450), b: values(250), c: values(3) }).map((set) =>
      set.map(({ Values }) => Values.length),
    );
    expect(Math.max(...sizes.map(([a, b, c]) => a + b + c))).toBeLessThanOrEqual(200);
    expect(sizes.reduce((sum, [a, b, c]) => sum + a * b * c, 0)).toBe(450 * 250 * 3);
  });

  it('gives a volume once though two parts of a split filter match it', async () => {
    const id = cloud.ec2.seedVolume({ tags: { k0: '', k299: '' } });
    const filters = { 'tag-key': Array.from({ length: 300 }, (_, i) => `k${i}`) };
    const paged = [];
    for await (const page of volumePages(call, filters)) paged.push(...page);
    expect([ids(paged), ids(await ec2.volumes(filters))]).toEqual([[id], [id]]);
  });

  it('reads on past an empty page', async () => {
    const all = seed(1100);
    cloud.injectOnce('emptyPage');
    expect(ids(await ec2.volumes({}))).toEqual(all);
    expect(cloud.faultCounts.emptyPage).toBe(1);
  });

  it('throws rather than give half a listing', async () => {
    seed(1100);
    const failing = createEc2((action, input) => (input.NextToken ? Promise.reject(new Error()) : call(action, input)));
    await expect(failing.volumes({})).rejects.toThrow(ReadError);
  });

  it('tells a managed volume from an ordinary one, and drops a finished attachment', () => {
    cloud.ec2.seedVolume();
    const [volume] = cloud.call('ec2', 'DescribeVolumes').Volumes;
    const Attachments = [{ State: 'detached', InstanceId: 'i-1' }, { State: 'attached' }];
    const Operator = { Managed: true, Principal: 'eks.amazonaws.com' };
    expect(toSeenVolume(volume)).toMatchObject({ managedBy: undefined, source: undefined });
    expect(toSeenVolume({ ...volume, Attachments, Operator })).toMatchObject({
      managedBy: 'eks.amazonaws.com',
      attachments: [{ instanceId: undefined, state: 'attached' }],
    });
  });

  it('gives the group state of any number of instances, and none for the rest', async () => {
    const members = Array.from({ length: 60 }, () => cloud.ec2.launch({ group: 'db' }));
    const groups = createGroups(async (action, input) => cloud.call('autoscaling', action, input));
    const states = await groups.lifecycleStates([cloud.ec2.launch(), ...members]);
    expect(states).toEqual(new Map(members.map((id) => [id, 'InService'])));
    expect((await groups.lifecycleStates([])).size).toBe(0);
  });
});

describe('actions', () => {
  async function perform(action) {
    const outcome = await ec2.perform(action);
    now += 120_000;
    return outcome.ok ? (outcome.id ?? 'ok') : outcome.failure.kind;
  }

  it('take a volume through its life, and name each refusal on the way', async () => {
    const instanceId = cloud.ec2.launch();
    const volumeId = await perform({ type: 'CreateVolume', request });
    const attach = { type: 'AttachVolume', volumeId, instanceId, device: '/dev/sdf' };
    const detach = { type: 'DetachVolume', volumeId, instanceId, force: false };
    expect(await perform({ type: 'CreateVolume', request })).toBe(volumeId);
    expect(await perform({ type: 'CreateVolume', request: { ...request, sizeGiB: 6 } })).toBe('tokenMismatch');

    expect(await perform(attach)).toBe('ok');
    expect(await perform({ ...attach, volumeId: cloud.ec2.seedVolume() })).toBe('deviceTaken');
    expect(await perform({ type: 'DeleteVolume', volumeId })).toBe('volumeInUse');
    await perform({ type: 'ModifyVolume', volumeId, change: { sizeGiB: 9, iops: 4000 } });
    expect(await ec2.volumes({ 'volume-id': [volumeId] })).toMatchObject([
      { sizeGiB: 9, iops: 4000, encrypted: true, tags: { a: '1' }, attachments: [{ instanceId, device: '/dev/sdf' }] },
    ]);
    expect(await ec2.modifications([volumeId])).toMatchObject([{ state: 'completed', target: { sizeGiB: 9 } }]);
    const [instance] = await ec2.instances({ 'instance-id': [instanceId] });
    expect(instance).toMatchObject({ state: 'running', devices: { '/dev/sdf': volumeId } });
    expect(await perform({ ...detach, volumeId: instance.devices[instance.rootDevice] })).not.toMatch(/ok|notAttached/);

    expect([await perform(detach), await perform(detach)]).toEqual(['ok', 'notAttached']);
    const snapshotId = await perform({ type: 'CreateSnapshot', volumeId, description: 'final', tags: { b: '2' } });
    expect(await ec2.snapshots({ 'tag:b': ['2'] })).toMatchObject([{ id: snapshotId, volumeId, state: 'completed' }]);
    await perform({ type: 'DeleteVolume', volumeId });
    await perform({ type: 'DeleteSnapshot', snapshotId });
    expect([cloud.ec2.volume(volumeId), cloud.ec2.snapshot(snapshotId)]).toEqual([undefined, undefined]);
    expect(await perform({ type: 'CreateVolume', request })).toBe('alreadyDeleted');
  });

  it("pass on EC2's time for the next modification", async () => {
    const volumeId = cloud.ec2.seedVolume();
    const firstAt = now;
    for (const sizeGiB of [2, 3, 4, 5]) await perform({ type: 'ModifyVolume', volumeId, change: { sizeGiB } });
    expect(await ec2.perform({ type: 'ModifyVolume', volumeId, change: { sizeGiB: 6 } })).toMatchObject({
      failure: { kind: 'modificationBudget', retryAt: firstAt + 86_400_000 },
    });
  });

  it('remove only the tags that are named, and none when none is', async () => {
    const resourceId = cloud.ec2.seedVolume({ tags: { a: '1' } });
    await perform({ type: 'CreateTags', resourceId, tags: { b: '2' } });
    await perform({ type: 'DeleteTags', resourceId, keys: [] });
    await perform({ type: 'DeleteTags', resourceId, keys: ['a'] });
    expect(cloud.ec2.volume(resourceId).tags).toEqual({ b: '2' });
  });
});

import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { hideVolumes, kill, ourChanges, removeRow, watch } from '../support/ec2-truth.js';
import { createWorld, manifest, timeout } from '../support/world.js';

const everMade = (world) => world.ec2.volumes({ deleted: true });
const unclaimed = async (world) => (await world.call('status')).lastAudit.unclaimedIds;

describe('a new volume', () => {
  it.each([
    [{ size: '1Gi' }, { type: 'gp3', sizeGiB: 1, iops: 3000, throughput: 125, encrypted: true }],
    [
      { size: '100Gi', iops: 6000, throughput: 500 },
      { type: 'gp3', iops: 6000, throughput: 500 },
    ],
    [
      { size: '10Gi', type: 'gp2', encrypted: false },
      { type: 'gp2', encrypted: false },
    ],
    [
      { size: '10Gi', type: 'io1', iops: 500 },
      { type: 'io1', iops: 500 },
    ],
    [
      { size: '10Gi', type: 'io2', iops: 5000 },
      { type: 'io2', iops: 5000 },
    ],
    [
      { size: '125Gi', type: 'st1' },
      { type: 'st1', sizeGiB: 125 },
    ],
    [
      { size: '125Gi', type: 'sc1' },
      { type: 'sc1', sizeGiB: 125 },
    ],
    [
      { size: '1Gi', type: 'standard', zone: 'us-east-1c' },
      { type: 'standard', zone: 'us-east-1c' },
    ],
  ])('is made as declared, in one call: %j', async (spec, expected) => {
    const world = createWorld();
    await world.ready('data', spec);
    await world.advance('25m');
    expect(world.ec2.volumes()).toMatchObject([{ ...expected, state: 'available' }]);
    expect(ourChanges(world)).toHaveLength(1);
  });

  it.each([
    ['200Gi', 200],
    ['200G', 187],
    ['200GB', 187],
    ['1Mi', 1],
  ])('of %s has %i GiB, and the answer says so', async (size, sizeGiB) => {
    const world = createWorld();
    expect((await world.apply('data', { size })).items).toMatchObject([{ change: 'created', sizeGiB }]);
    await world.advance('1m');
    expect(world.ec2.volumes()).toMatchObject([{ sizeGiB }]);
  });

  it.each([
    [undefined, 10],
    ['20Gi', 20],
    ['5Gi', 10],
  ])('from a snapshot of 10 GiB, with size %s, has its data and %i GiB', async (size, sizeGiB) => {
    const world = createWorld();
    const fromSnapshot = world.ec2.takeSnapshot(world.ec2.seedVolume({ sizeGiB: 10, writes: ['order-1'] }));
    const status = await world.ready('data', { size, fromSnapshot });
    expect(world.ec2.volume(status.volumeId)).toMatchObject({ sizeGiB, data: { writes: ['order-1'] } });
    expect(status.sizeGiB).toBe(sizeGiB);
  });

  it('fails, and is not made blank, when its snapshot does not exist', async () => {
    const world = createWorld();
    await world.apply('data', { size: '1Gi', fromSnapshot: 'snap-0123456789abcdef0' });
    await world.advance('20m');
    expect(await world.status('data')).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining('snap-0123'),
    });
    expect(everMade(world)).toEqual([]);
  });

  it('is waited for however long it stays in creating', async () => {
    const world = createWorld({ model: { latencies: { create: 3_600_000 } } });
    await world.apply('data', { size: '1Gi' });
    await world.advance('65m');
    expect(everMade(world)).toMatchObject([{ state: 'available' }]);
    expect((await world.status('data')).phase).toBe('Ready');
  });

  it('is made once EC2 has capacity again', async () => {
    const world = createWorld();
    world.refuse('CreateVolume', 'InsufficientVolumeCapacity', 4);
    await world.ready('data', { size: '1Gi' });
    expect(everMade(world)).toHaveLength(1);
  });
});

describe('a create in doubt', () => {
  it('makes one volume although replies are lost and reads miss it (R1)', async () => {
    const world = createWorld({ events: false });
    world.loseReply('CreateVolume', 3);
    const show = hideVolumes(world);
    await world.apply('data', { size: '1Gi' });
    await world.advance('4m');
    show();
    await world.advance('2m');
    expect(everMade(world)).toMatchObject([{ id: (await world.status('data')).volumeId }]);
  });

  it('is replayed unchanged although the spec has changed, and the volume then grows (R1)', async () => {
    const world = createWorld();
    world.loseReply('CreateVolume');
    const show = hideVolumes(world);
    await world.apply('data', { size: '1Gi' });
    await world.until(() => everMade(world).length > 0);
    await world.apply('data', { size: '5Gi', tags: { team: 'a' } });
    await world.advance('2m');
    show();
    await world.advance('2m');
    expect(everMade(world)).toMatchObject([{ sizeGiB: 5, tags: { team: 'a' } }]);
  });

  it('is found by its tags after EC2 has forgotten the token (R2)', async () => {
    const world = createWorld({ model: { quirks: { tokenLifetimeMs: 3_600_000 } } });
    world.loseReply('CreateVolume');
    await world.apply('data', { size: '1Gi' });
    await world.until(() => everMade(world).length > 0);
    await world.call('pause');
    await world.advance('2h');
    await world.call('resume');
    await world.advance('2m');
    expect(everMade(world)).toMatchObject([{ id: (await world.status('data')).volumeId }]);
  });

  it('binds neither of two volumes that carry its uid (R2)', async () => {
    const world = createWorld();
    world.onCall('CreateVolume', async (proceed) => {
      world.ec2.seedVolume({ tags: world.ec2.volume((await proceed()).VolumeId).tags });
      throw timeout();
    });
    await world.apply('data', { size: '1Gi' });
    await world.advance('1h');
    expect(await world.status('data')).toMatchObject({ phase: 'Pending', reason: 'AmbiguousVolumes' });
    expect(world.ec2.volumes()).toHaveLength(2);
  });
});

describe('a volume whose record was removed', () => {
  it('is reported as unclaimed, and never deleted (R4)', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '1Gi' });
    await removeRow(world, 'data');
    await world.advance('1d');
    expect(await unclaimed(world)).toEqual([volumeId]);
    expect(world.ec2.volume(volumeId)).toBeDefined();
  });

  it('stops a namesake from starting blank, until it is named (R2)', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '1Gi' });
    await removeRow(world, 'data');
    await world.apply('data', { size: '1Gi' });
    await world.advance('1h');
    expect(await world.status('data')).toMatchObject({
      reason: 'UnclaimedNamesake',
      message: expect.stringContaining(volumeId),
    });

    expect(await world.ready('data', { size: '1Gi', volumeId })).toMatchObject({ volumeId });
    expect(everMade(world)).toHaveLength(1);
  });
});

describe('a delete that races with the create', () => {
  it('leaks nothing when the worker dies just after CreateVolume (R3)', async () => {
    const world = createWorld({ events: false });
    world.onCall('CreateVolume', async (proceed, { invocation }) => {
      await proceed();
      return kill(world, invocation);
    });
    await world.apply('data', { size: '1Gi' });
    await world.until(() => everMade(world).length > 0);
    await world.delete('data');
    expect(await world.names()).toEqual(['data']);
    await world.advance('10m');
    expect([world.ec2.volumes(), await world.names()]).toEqual([[], []]);
  });

  async function deleteWhileCreateIsLate(world, delay) {
    let request: { TagSpecifications: { Tags: { Key: string; Value: string }[] }[]; AvailabilityZone: string };
    watch(world, (call, proceed) => {
      if (call.action === 'CreateVolume') request = call.input;
      return proceed();
    });
    if (delay) world.landLate('CreateVolume', delay);
    else world.onCall('CreateVolume', () => Promise.reject(timeout()));
    await world.apply('data', { size: '1Gi' });
    await world.until(() => request);
    await world.delete('data');
    const tags = Object.fromEntries(request.TagSpecifications[0].Tags.map(({ Key, Value }) => [Key, Value]));
    return { tags, zone: request.AvailabilityZone };
  }

  it('keeps the record until a late create has landed and its volume is gone (R3)', async () => {
    const world = createWorld();
    await deleteWhileCreateIsLate(world, '4m');
    await world.advance('3m');
    expect(await world.names()).toEqual(['data']);
    await world.advance('6m');
    expect(everMade(world)).toMatchObject([{ state: 'deleted' }]);
    expect(await world.names()).toEqual([]);
  });

  it('reaps a volume that appears after its record is gone (R3)', async () => {
    const world = createWorld();
    await deleteWhileCreateIsLate(world, '20m');
    await world.advance('10m');
    expect([everMade(world), await world.names()]).toEqual([[], []]);
    await world.advance('30m');
    expect(everMade(world)).toMatchObject([{ state: 'deleted' }]);
    expect(world.ec2.snapshots()).toHaveLength(1);
  });

  it.each([
    ['source', (world) => ({ snapshotId: world.ec2.takeSnapshot(world.ec2.seedVolume()) })],
    ['create time', (world) => ({ createdAt: world.now() - 86_400_000 })],
    ['attempt', (_, tags) => ({ tags: { ...tags, [TAG.attempt]: '2' } })],
  ])('spares a volume with copied tags and another %s (R4)', async (_, differ) => {
    const world = createWorld();
    const made = await deleteWhileCreateIsLate(world, undefined);
    await world.advance('10m');
    const copy = world.ec2.seedVolume({ ...made, ...differ(world, made.tags) });
    await world.advance('1h');
    expect(world.ec2.volume(copy)).toBeDefined();
    expect(await unclaimed(world)).toEqual([copy]);
  });

  it('leaks nothing wherever the delete lands, with stale reads and lost replies', async () => {
    const world = createWorld({ model: { faults: { staleRead: 0.3 }, maxLagMs: 30_000 } });
    for (let race = 0; race < 40; race++) {
      if (race % 2 === 1) world.loseReply('CreateVolume');
      await world.call('apply', { documents: [manifest('Volume', `claim-${race}`, { size: '1Gi' })] });
      await world.rig.runUntil(world.now() + race * 100);
      await world.delete(`claim-${race}`);
    }
    await world.advance('20m');
    expect(everMade(world).length).toBeGreaterThan(20);
    expect([world.ec2.volumes(), await world.names()]).toEqual([[], []]);
  });
});

describe.each([true, false])('a KMS key that may not be used, with events: %s', (events) => {
  it('is named, is tried a bounded number of times, and works once mended (R1)', async () => {
    const world = createWorld({ events });
    world.ec2.setKeyState('alias/db', 'forbidden');
    await world.apply('data', { size: '1Gi', kmsKeyId: 'alias/db' });
    await world.advance('1h');
    expect(await world.status('data')).toMatchObject({ phase: 'Failed', message: expect.stringContaining('alias/db') });
    const tries = everMade(world).length;
    await world.advance('3h');
    expect(everMade(world)).toHaveLength(tries);

    world.ec2.setKeyState('alias/db', 'enabled');
    await world.call('retry', { name: 'data' });
    await world.advance('2m');
    expect(world.ec2.volumes()).toMatchObject([{ id: (await world.status('data')).volumeId }]);
  });
});

describe('a volume that EC2 stops showing', () => {
  it('is Lost, and gets no blank substitute (R5)', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '1Gi' });
    world.ec2.deleteVolume(volumeId);
    await world.advance('20m');
    await world.apply('data', { size: '2Gi' });
    await world.call('retry', { name: 'data' });
    await world.advance('3h');
    expect(await world.status('data')).toMatchObject({ phase: 'Lost', volumeId });
    expect(world.ec2.volumes()).toEqual([]);
    expect(world.events('Volume Lost')).toMatchObject([{ name: 'data', volumeId }]);

    await world.delete('data');
    await world.advance('1m');
    expect(await world.names()).toEqual([]);
  });

  it.each([
    ['one miss', (world) => hideVolumes(world, 1)],
    ['an hour of refused reads', (world) => world.refuse('DescribeVolumes', 'UnauthorizedOperation')],
    ['an hour of throttled reads', (world) => world.refuse('DescribeVolumes', 'RequestLimitExceeded')],
  ])('is not Lost after %s (R5)', async (_, blind) => {
    const world = createWorld();
    await world.ready('data', { size: '1Gi' });
    const stop = blind(world);
    await world.apply('data', { size: '2Gi' });
    await world.advance('1h');
    stop();
    await world.advance('6m');
    expect(world.events('Volume Lost')).toEqual([]);
    expect(everMade(world)).toMatchObject([{ sizeGiB: 2 }]);
  });
});

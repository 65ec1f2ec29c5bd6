import { describe, expect, it } from 'vitest';
import { DAY, HOUR } from '../../functions/core/util/time.js';
import { holders, ourChanges } from '../support/ec2-truth.js';
import { createWorld, timeout } from '../support/world.js';

const modifications = (world) => ourChanges(world, 'ModifyVolume');
const base = { zone: 'us-east-1a' };

async function growTimes(world, sizes) {
  for (const size of sizes) {
    await world.apply('data', { ...base, size: `${size}Gi` });
    await world.advance('1m');
  }
}

describe('a change of spec', () => {
  it.each([
    [
      'size, type and IOPS at once',
      { size: '10Gi' },
      { size: '50Gi', type: 'io2', iops: 4000 },
      { sizeGiB: 50, type: 'io2', iops: 4000 },
    ],
    [
      'IOPS and throughput',
      { size: '100Gi' },
      { size: '100Gi', iops: 5000, throughput: 400 },
      { iops: 5000, throughput: 400 },
    ],
    [
      'size, keeping what is left out',
      { size: '100Gi', iops: 5000, throughput: 400 },
      { size: '200Gi' },
      { sizeGiB: 200, iops: 5000, throughput: 400 },
    ],
    [
      'gp2 to gp3, keeping its speed',
      { size: '2000Gi', type: 'gp2' },
      { size: '2000Gi', type: 'gp3' },
      { type: 'gp3', iops: 6000, throughput: 250 },
    ],
    ['a small gp2 to gp3', { size: '1Gi', type: 'gp2' }, { size: '1Gi', type: 'gp3' }, { type: 'gp3', iops: 3000 }],
    ['the size of a gp2', { size: '100Gi', type: 'gp2' }, { size: '200Gi' }, { type: 'gp2', sizeGiB: 200 }],
    ['gp3 to st1', { size: '10Gi' }, { size: '500Gi', type: 'st1' }, { type: 'st1', sizeGiB: 500 }],
    ['st1 to gp3', { size: '500Gi', type: 'st1' }, { size: '500Gi', type: 'gp3' }, { type: 'gp3', iops: 3000 }],
  ])('takes one modification: %s (R11)', async (_, before, after, expected) => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', before);
    await world.ready('data', after);
    await world.advance('30m');
    expect(world.ec2.volume(volumeId)).toMatchObject(expected);
    expect(modifications(world)).toHaveLength(1);
  });

  it.each([
    ['a smaller size', { size: '5Gi' }],
    ['what the volume has already', { size: '10Gi', type: 'gp3', iops: 3000, throughput: 125 }],
  ])('takes none for %s (R11)', async (_, spec) => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '10Gi' });
    await world.ready('data', spec);
    await world.advance('30m');
    expect([modifications(world), world.ec2.volume(volumeId).sizeGiB]).toEqual([[], 10]);
  });

  it.each(['onTime', 'early', 'late'])(
    'takes one although the reply is lost and the size shows %s (R11)',
    async (newSizeShows) => {
      const world = createWorld({ model: { quirks: { newSizeShows }, faults: { staleRead: 0.5 }, maxLagMs: 60_000 } });
      const { volumeId } = await world.ready('data', { size: '10Gi' });
      world.loseReply('ModifyVolume');
      await world.apply('data', { size: '20Gi' });
      await world.advance('30m');
      expect([modifications(world).length, world.ec2.volume(volumeId).sizeGiB]).toEqual([1, 20]);
    },
  );

  it.each([
    ['never landed', (world) => world.onCall('ModifyVolume', () => Promise.reject(timeout()))],
    ['failed inside EC2', (world) => world.cloud.injectOnce('failedModification')],
  ])('is asked for again if it %s', async (_, spoil) => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '10Gi' });
    spoil(world);
    await world.apply('data', { size: '20Gi' });
    await world.advance('10m');
    expect(world.ec2.volume(volumeId).sizeGiB).toBe(20);
  });

  it('takes none because a read leaves out the baseline throughput, as moto does (R11)', async () => {
    const world = createWorld();
    const withoutThroughput = async (proceed) => ({
      Volumes: (await proceed()).Volumes.map((each) => ({ ...each, Throughput: undefined })),
    });
    world.onCall('DescribeVolumes', withoutThroughput, Infinity);
    await world.ready('data', { size: '10Gi' });
    expect(modifications(world)).toEqual([]);
  });

  it('is Ready while EC2 optimizes for hours, and the next change waits for that', async () => {
    const world = createWorld({ model: { latencies: { optimizing: 3 * HOUR } } });
    const { volumeId } = await world.ready('data', { size: '10Gi' });
    expect((await world.ready('data', { size: '20Gi' })).sizeGiB).toBe(20);
    expect(world.ec2.modification(volumeId).state).toBe('optimizing');

    await world.apply('data', { size: '30Gi' });
    await world.advance('2h');
    expect((await world.status('data')).reason).toBe('ModificationInProgress');
    await world.advance('65m');
    expect([world.ec2.volume(volumeId).sizeGiB, world.cloud.counts.calls.ModifyVolume]).toEqual([30, 2]);
  });

  it.each([{ zone: 'us-east-1b' }, { encrypted: false }, { kmsKeyId: 'alias/other' }])(
    'is refused if it would need another volume: %j',
    async (edit) => {
      const world = createWorld();
      await world.ready('data', { ...base, size: '1Gi' });
      await expect(world.apply('data', { ...base, size: '2Gi', ...edit })).rejects.toMatchObject({ code: 'Invalid' });
      await world.advance('15m');
      expect(ourChanges(world)).toHaveLength(1);
    },
  );
});

describe('the four modifications a day', () => {
  it('merges what comes after them, says when, and makes no futile call (R11)', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { ...base, size: '1Gi' });
    await growTimes(world, [2, 3, 4, 5, 6, 7]);
    const allowedAt = new Date(modifications(world)[0].at + DAY).toISOString().slice(0, 16);
    expect(await world.status('data')).toMatchObject({
      sizeGiB: 5,
      reason: 'ModificationBudgetSpent',
      message: expect.stringContaining(allowedAt),
    });

    await world.advance('24h');
    expect([world.ec2.volume(volumeId).sizeGiB, world.cloud.counts.calls.ModifyVolume]).toEqual([7, 5]);
  });

  it("believes EC2's refusal when someone else has spent them (R11)", async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '1Gi' });
    for (const sizeGiB of [2, 3, 4, 5]) world.ec2.modify(volumeId, { sizeGiB });
    await world.apply('data', { size: '9Gi' });
    await world.advance('23h');
    expect((await world.status('data')).reason).toBe('ModificationBudgetSpent');
    await world.advance('65m');
    expect([world.ec2.volume(volumeId).sizeGiB, world.cloud.counts.calls.ModifyVolume]).toEqual([9, 2]);
  });

  it('hold up no attach', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { ...base, size: '1Gi' });
    await growTimes(world, [2, 3, 4, 5, 6]);
    const instance = world.launch();
    await world.call('attach', { name: 'data', instance });
    await world.advance('10s');
    expect(holders(world, volumeId)).toEqual([instance]);
  });
});

describe.each([true, false])('drift, with events: %s', (events) => {
  it('is undone in a declared field, and kept in the size and in an omitted field', async () => {
    const world = createWorld({ events });
    const { volumeId } = await world.ready('data', { size: '100Gi', iops: 5000 });
    world.ec2.modify(volumeId, { sizeGiB: 150, iops: 4000, throughput: 300 });
    await world.advance('12m');
    expect(world.ec2.volume(volumeId)).toMatchObject({ sizeGiB: 150, iops: 5000, throughput: 300 });
    expect(await world.status('data')).toMatchObject({ phase: 'Ready', sizeGiB: 150 });
  });
});

describe('growing by a difference', () => {
  it('counts once when the table takes the write and reports a failed condition (R12)', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '10Gi' });
    await world.advance('1m');
    // What the SDK's own retry of a write that has landed looks like.
    world.onCall('write', async (proceed) => (await proceed()) && proceed());
    await world.call('grow', { name: 'data', by: '5Gi' });
    await world.advance('1m');
    expect(world.ec2.volume(volumeId).sizeGiB).toBe(15);
  });

  it('counts each of two requests that race', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '10Gi' });
    await world.rig.finish(
      Promise.all([1, 2].map(() => world.deployment.request({ op: 'grow', name: 'data', by: '5Gi' }))),
    );
    await world.advance('1m');
    expect(world.ec2.volume(volumeId).sizeGiB).toBe(20);
  });
});

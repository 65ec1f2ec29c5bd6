import { describe, expect, it } from 'vitest';
import { kill, ourChanges } from '../support/ec2-truth.js';
import { createWorld } from '../support/world.js';

describe('our events', () => {
  it("tell a volume's life, each step once", async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '1Gi' });
    await world.advance('1m');
    await world.ready('data', { size: '2Gi' });
    await world.advance('1m');
    world.ec2.attach(volumeId, world.launch({ zone: world.ec2.volume(volumeId).zone }));
    await world.delete('data');
    await world.advance('3h');
    world.ec2.detach(volumeId);
    await world.advance('1h');

    expect(world.deployment.events.map(({ type }) => type.slice('Volume '.length)).sort()).toEqual([
      'Blocked',
      'Deleted',
      'Ready',
      'Ready',
      'Resized',
    ]);
    const about = { name: 'data', volumeId, deployment: 'default' };
    expect(world.events('Volume Resized')).toMatchObject([{ ...about, sizeGiB: 2 }]);
    expect(world.events('Volume Blocked')).toMatchObject([{ ...about, reason: 'ForeignAttachment' }]);
    expect(world.events('Volume Deleted')).toMatchObject([{ ...about, snapshotId: world.ec2.snapshots()[0].id }]);
  });

  it('tell of a failure once', async () => {
    const world = createWorld();
    world.refuse('CreateVolume', 'VolumeLimitExceeded');
    await world.apply('data', { size: '1Gi' });
    await world.advance('2h');
    expect(world.events('Volume Failed')).toMatchObject([
      { name: 'data', message: expect.stringContaining('VolumeLimitExceeded') },
    ]);
  });

  it.each([
    ['refuses the call', (world) => world.refuse('PutEvents', 'InternalException', 5)],
    [
      'refuses the entry',
      (world) =>
        world.onCall('PutEvents', () => ({ FailedEntryCount: 1, Entries: [{ ErrorCode: 'InternalFailure' }] })),
    ],
  ])('arrive although the bus %s at first', async (_, spoil) => {
    const world = createWorld();
    spoil(world);
    await world.ready('data', { size: '1Gi' });
    await world.advance('15m');
    expect(world.events('Volume Ready')).toHaveLength(1);
  });

  it('arrive although the worker dies as it sends them', async () => {
    const world = createWorld();
    world.onCall('PutEvents', (_, { invocation }) => kill(world, invocation));
    await world.ready('data', { size: '1Gi' });
    await world.advance('3m');
    expect(world.events('Volume Ready')).toHaveLength(1);
  });

  it('repeat with the same id after a lost reply', async () => {
    const world = createWorld();
    world.loseReply('PutEvents');
    await world.ready('data', { size: '1Gi' });
    await world.advance('15m');
    const [first, ...repeats] = world.events('Volume Ready');
    expect(repeats).toEqual([first]);
  });

  it('outlive their record while the bus is down', async () => {
    const world = createWorld();
    const mend = world.refuse('PutEvents', 'InternalException');
    await world.ready('data', { size: '1Gi' });
    await world.delete('data');
    await world.advance('10m');
    expect(await world.names()).toEqual([]);
    mend();
    await world.advance('3m');
    expect(world.deployment.events.map(({ type }) => type).sort()).toEqual(['Volume Deleted', 'Volume Ready']);
  });
});

describe("AWS's events", () => {
  const notification = (volumeId, detail) => ({
    source: 'aws.ec2',
    'detail-type': 'EBS Volume Notification',
    resources: [`arn:aws:ec2:us-east-1:111122223333:volume/${volumeId}`],
    detail,
  });

  it('change nothing when they are malformed, foreign or untrue', async () => {
    const world = createWorld();
    const instance = world.launch();
    const { volumeId } = await world.ready('data', { size: '1Gi', attach: { instance, onHostGone: 'Delete' } });
    const before = ourChanges(world).length;
    for (const event of [
      null,
      'text',
      { source: 'acme', 'detail-type': 'EBS Volume Notification' },
      notification(volumeId, null),
      notification('vol-0123456789abcdef0', { event: 'createVolume', result: 'failed', cause: 'x' }),
      notification(volumeId, { event: 'deleteVolume', result: 'deleted' }),
      notification(volumeId, { event: 'createVolume', result: 'failed', cause: 'x'.repeat(1e6) }),
      {
        source: 'aws.ec2',
        'detail-type': 'EC2 Instance State-change Notification',
        detail: { 'instance-id': instance, state: 'terminated' },
      },
    ])
      world.deployment.deliver(event);
    await world.advance('30m');
    expect(ourChanges(world)).toHaveLength(before);
    expect((await world.status('data')).phase).toBe('Ready');
    expect(world.log.filter(({ level }) => level === 'error')).toEqual([]);
  });

  it('get drift mended without waiting for the audit', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '100Gi', iops: 5000 });
    world.ec2.modify(volumeId, { iops: 4000 });
    await world.advance('20s');
    expect(world.ec2.volume(volumeId).iops).toBe(5000);
  });
});

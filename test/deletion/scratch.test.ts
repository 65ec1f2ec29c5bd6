import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { holders, ids, KEEP, usedGiB } from '../support/fleet.js';
import { createWorld } from '../support/world.js';

describe('ttl', () => {
  it("unmounts, detaches and deletes on time, as a pool's default too", async () => {
    const world = createWorld({ events: false });
    await world.apply('jobs', { capacity: '5Gi', defaults: { size: '5Gi', ttl: '1h', keepSnapshotFor: '0' } }, 'Pool');
    await world.ready('job', { pool: 'jobs', attach: { instance: world.launch() }, mount: { path: '/scratch' } });
    await world.advance('59m');
    expect(ids(world)).toHaveLength(1);
    await world.advance('3m');
    expect([ids(world), world.ec2.snapshots(), await world.names()]).toEqual([[], [], []]);
    expect(await usedGiB(world, 'jobs')).toBe(0);
  });

  it('clears away a record that never got its volume, or that failed', async () => {
    const world = createWorld();
    world.refuse('CreateVolume', 'InvalidParameterValue');
    await world.apply('waiting', { size: '1Gi', ttl: '1h', attach: { tags: { Name: 'never-started' } } });
    await world.apply('failed', { size: '1Gi', ttl: '1h' });
    await world.advance('62m');
    expect(await world.names()).toEqual([]);
  });

  it.each([
    ['removed', {}],
    ['extended', { ttl: '1d' }],
    ['outranked by protected', { ttl: '1h', protected: true }],
    ['met by Retain', { ttl: '1h', reclaimPolicy: 'Retain' }],
    ['met by a keep tag', { ttl: '1h', tags: KEEP }],
  ])('deletes nothing when it is %s', async (_how, more) => {
    const world = createWorld();
    const { volumeId } = await world.ready('job', { size: '1Gi', ttl: '1h' });
    await world.ready('job', { size: '1Gi', ...more });
    await world.advance('3h');
    expect(ids(world)).toEqual([volumeId]);
  });

  it("does not pull the volume from someone else's host (R10)", async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('job', { size: '1Gi', ttl: '1h', zone: 'us-east-1a' });
    const host = world.ec2.launch();
    world.ec2.attach(volumeId, host);
    await world.advance('3h');
    expect(holders(world, volumeId)).toEqual([host]);
  });
});

describe.each([true, false])('onHostGone: Delete, with events: %s', (events) => {
  async function start(target = (instance) => ({ instance })) {
    const world = createWorld({ events });
    await world.apply('jobs', { defaults: { size: '5Gi', attach: { onHostGone: 'Delete' } } }, 'Pool');
    const instance = world.launch({ tags: { job: '1' } });
    const { volumeId } = await world.ready('job', { pool: 'jobs', attach: target(instance) });
    return { world, instance, volumeId };
  }

  it.each([
    ['id', undefined],
    ['tags', () => ({ tags: { job: '1' } })],
  ])('deletes the volume of a terminated host that was chosen by %s', async (_how, target) => {
    const { world, instance } = await start(target);
    world.ec2.terminate(instance);
    await world.advance('20m');
    expect([ids(world), await world.names()]).toEqual([[], []]);
  });

  it('deletes the volume of a host that terminates during the create', async () => {
    const world = createWorld({ events });
    const instance = world.launch();
    world.onCall('CreateVolume', (proceed) => {
      world.ec2.terminate(instance);
      return proceed();
    });
    await world.apply('job', { size: '1Gi', attach: { instance, onHostGone: 'Delete' } });
    await world.advance('20m');
    expect(world.ec2.volumes({ deleted: true }).filter(({ tags }) => tags[TAG.name])).toMatchObject([
      { state: 'deleted' },
    ]);
  });

  it.each([
    ['is stopped', (world, instance) => world.ec2.stop(instance)],
    ['no longer matches', (world, instance) => world.ec2.untag(instance, 'job')],
    ['cannot be described', (world) => world.refuse('DescribeInstances', 'UnauthorizedOperation')],
  ])('keeps the volume of a host that %s', async (_what, change) => {
    const { world, instance, volumeId } = await start(() => ({ tags: { job: '1' } }));
    change(world, instance);
    await world.advance('3h');
    expect(ids(world)).toEqual([volumeId]);
  });

  it('keeps a volume that was told to go to another host', async () => {
    const { world, instance, volumeId } = await start();
    const next = world.launch();
    await world.call('pause');
    await world.call('attach', { name: 'job', instance: next });
    world.ec2.terminate(instance);
    await world.call('resume');
    await world.advance('1h');
    expect(holders(world, volumeId)).toEqual([next]);
  });

  it('keeps a volume that was told to follow other tags', async () => {
    const { world, instance, volumeId } = await start(() => ({ tags: { job: '1' } }));
    const next = world.launch({ tags: { job: '2' } });
    await world.call('pause');
    await world.apply('job', { pool: 'jobs', attach: { tags: { job: '2' } } });
    world.ec2.terminate(instance);
    await world.call('resume');
    await world.advance('20m');
    expect(ids(world)).toEqual([volumeId]);
    expect(holders(world, volumeId)).toEqual([next]);
  });

  it.each([{ autoScalingGroup: 'runners' }, { tags: { job: '1' } }])(
    'deletes the volume of a host that its group drains first, chosen by %j',
    async (target) => {
      const world = createWorld({ events });
      const instance = world.launch({ group: 'runners', tags: { job: '1' } });
      const { volumeId } = await world.ready('job', { size: '1Gi', attach: { ...target, onHostGone: 'Delete' } });
      world.ec2.setLifecycleState(instance, 'Terminating:Wait');
      await world.advance('15m');
      const whileDraining = holders(world, volumeId);
      world.ec2.terminate(instance);
      await world.advance('20m');
      expect([ids(world), await world.names()]).toEqual([[], []]);
      expect(whileDraining).toEqual([instance]);
    },
  );

  it('yields to Wait in the volume itself', async () => {
    const { world, instance, volumeId } = await start((id) => ({ instance: id, onHostGone: 'Wait' }));
    world.ec2.terminate(instance);
    await world.advance('3h');
    expect(ids(world)).toEqual([volumeId]);
  });
});

describe('an edit that would delete a volume on the spot', () => {
  it('is refused for a ttl that has passed already, but not for one still to come', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '1Gi' });
    await world.advance('2h');
    await expect(world.apply('data', { size: '1Gi', ttl: '1h' })).rejects.toThrow(/spec.ttl is 1h.*ebsctl delete data/);
    await world.apply('data', { size: '1Gi', ttl: '3h' });
    await world.advance('30m');
    expect(ids(world)).toEqual([volumeId]);
  });

  it.each([
    ['attach', (world, instance) => world.call('attach', { name: 'job', instance })],
    ['apply', (world, instance) => world.apply('job', { size: '1Gi', attach: { instance, onHostGone: 'Delete' } })],
  ])('is refused when %s names a host that has terminated', async (_op, send) => {
    const world = createWorld();
    const [instance, ended] = [world.launch(), world.launch()];
    const { volumeId } = await world.ready('job', { size: '1Gi', attach: { instance, onHostGone: 'Delete' } });
    world.ec2.terminate(ended);
    await expect(send(world, ended)).rejects.toThrow(/terminated/);
    await world.advance('15m');
    expect(holders(world, volumeId)).toEqual([instance]);
  });
});

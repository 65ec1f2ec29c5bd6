import { describe, expect, it } from 'vitest';
import { DATA, foreign, handedOver, ids, readyWithData } from '../support/fleet.js';
import { createWorld } from '../support/world.js';

describe('A11 R19: an edit that would delete the volume at once is refused', () => {
  const onHost = (instance, more = {}) => ({ size: '1Gi', attach: { instance, onHostGone: 'Delete' }, ...more });

  async function expectRefused(world, spec, volumeId) {
    await expect(world.apply('data', spec)).rejects.toThrow('would be deleted at once');
    await world.advance('1h');
    expect(ids(world)).toEqual([volumeId]);
  }

  it('adding onHostGone: Delete once the host has terminated', async () => {
    const world = createWorld();
    const instance = world.launch();
    const { volumeId } = await world.ready('data', { size: '1Gi', attach: { instance } });
    world.ec2.terminate(instance);
    await world.advance('1m');
    await expectRefused(world, onHost(instance), volumeId);
  });

  it("adding it before we have heard that the group's host has terminated", async () => {
    const world = createWorld({ events: false });
    const host = world.launch({ group: 'db' });
    const { volumeId } = await world.ready('data', { size: '1Gi', attach: { autoScalingGroup: 'db' } });
    world.ec2.terminate(host);
    await expectRefused(world, { size: '1Gi', attach: { autoScalingGroup: 'db', onHostGone: 'Delete' } }, volumeId);
  });

  it('lifting protected once the host has terminated', async () => {
    const world = createWorld();
    const instance = world.launch();
    const { volumeId } = await world.ready('data', onHost(instance, { protected: true }));
    world.ec2.terminate(instance);
    await world.advance('1m');
    await expectRefused(world, onHost(instance), volumeId);
  });

  it("lifting protected past a pool's ttl, and the advised way to delete it works", async () => {
    const world = createWorld();
    await world.apply('scratch', { defaults: { ttl: '1h' } }, 'Pool');
    const spec = { size: '1Gi', pool: 'scratch' };
    const { volumeId } = await world.ready('data', { ...spec, protected: true });
    await world.advance('2h');
    await expectRefused(world, spec, volumeId);
    await expect(world.apply('data', spec)).rejects.toThrow('longer ttl');
    await world.apply('data', { ...spec, ttl: '30d' });
    await world.delete('data');
    await world.advance('10m');
    expect(ids(world)).toEqual([]);
  });

  it('but not adding it while the host runs, or lifting protected before the ttl', async () => {
    const world = createWorld();
    const instance = world.launch();
    const { volumeId } = await world.ready('data', { size: '1Gi', attach: { instance }, ttl: '2h', protected: true });
    await world.ready('data', onHost(instance, { ttl: '2h' }));
    expect(ids(world)).toEqual([volumeId]);
  });
});

describe('A7 R22: after a restore has failed, the record follows its edited spec', () => {
  async function failedRestore(spec = {}) {
    const world = createWorld();
    await readyWithData(world, 'data', spec);
    await world.delete('data');
    await world.advance('10m');
    world.refuse('CreateVolume', 'InvalidParameterValue', 1);
    await world.call('restore', { name: 'data' });
    await world.advance('1m');
    expect((await world.status('data')).phase).toBe('Failed');
    return world;
  }
  const volumeOf = (world, { volumeId }) => world.ec2.volume(volumeId);

  it('volumeId imports that volume', async () => {
    const world = await failedRestore();
    const volumeId = handedOver(world, { writes: ['other'] });
    expect([(await world.ready('data', { volumeId })).volumeId, ids(world)]).toEqual([volumeId, [volumeId]]);
  });

  it('fromSnapshot creates it from that snapshot', async () => {
    const world = await failedRestore();
    const fromSnapshot = world.ec2.takeSnapshot(foreign(world, { writes: ['other'] }));
    expect(volumeOf(world, await world.ready('data', { fromSnapshot })).data.writes).toEqual(['other']);
  });

  it('zone and kmsKeyId apply to the restored volume, which keeps its data', async () => {
    const world = await failedRestore({ zone: 'us-east-1a' });
    const kmsKeyId = '1234abcd-12ab-34cd-56ef-1234567890ab';
    const { spec } = await world.get('data');
    expect(volumeOf(world, await world.ready('data', { ...spec, zone: 'us-east-1b', kmsKeyId }))).toMatchObject({
      zone: 'us-east-1b',
      kmsKeyId: expect.stringContaining(kmsKeyId),
      data: { writes: DATA },
    });
  });

  it('a spec that names no source still restores the data', async () => {
    const world = await failedRestore();
    expect(volumeOf(world, await world.ready('data', { size: '20Gi' })).data.writes).toEqual(DATA);
  });
});

import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { DATA, destroy, handedOver, holders, ids, readyWithData, unclaimed, usedGiB } from '../support/fleet.js';
import { createWorld, timeout } from '../support/world.js';

const restore = (world, name, more = {}) => world.call('restore', { name, ...more });

async function volumeOf(world, name) {
  await world.advance('10m');
  const { phase, message, volumeId } = await world.status(name);
  expect(phase, message).toBe('Ready');
  return world.ec2.volume(volumeId);
}

async function deleted(spec = {}, world = createWorld()) {
  const { volumeId } = await readyWithData(world, 'data', { zone: 'us-east-1a', ...spec });
  await world.delete('data');
  await world.advance('5m');
  expect(ids(world)).toEqual([]);
  return { world, volumeId };
}

describe('restoring a deleted volume', () => {
  it('brings back its data, settings, tags, host and charge', async () => {
    const world = createWorld();
    const instance = world.launch();
    await world.apply('fast', { capacity: '100Gi' }, 'Pool');
    const spec = { pool: 'fast', iops: 4000, throughput: 200, kmsKeyId: 'alias/pay', tags: { team: 'pay' } };
    const { volumeId } = await readyWithData(world, 'data', { ...spec, attach: { instance } });
    await world.call('grow', { name: 'data', to: '30Gi' });
    world.ec2.tag(volumeId, { added: 'by hand' });
    await world.advance('1m');
    const { kmsKeyId } = world.ec2.volume(volumeId);
    await world.delete('data');
    await world.advance('10m');
    expect(await world.status('data', 'Trash')).toMatchObject({
      phase: 'Deleted',
      snapshotId: world.ec2.snapshots()[0].id,
    });

    await restore(world, 'data');

    expect(await volumeOf(world, 'data')).toMatchObject({
      sizeGiB: 30,
      iops: 4000,
      throughput: 200,
      kmsKeyId,
      tags: { team: 'pay', added: 'by hand' },
      data: { writes: DATA },
      attachments: [{ instanceId: instance }],
    });
    expect(await usedGiB(world, 'fast')).toBe(30);
  });

  it('can use another name and zone, and then leaves the host alone', async () => {
    const world = createWorld();
    const { volumeId } = await deleted({ attach: { instance: world.launch() } }, world);
    await restore(world, volumeId, { as: 'copy', zone: 'us-east-1b' });
    expect(await volumeOf(world, 'copy')).toMatchObject({
      zone: 'us-east-1b',
      attachments: [],
      data: { writes: DATA },
    });
  });

  it('never replaces a newer volume of the same name', async () => {
    const { world, volumeId } = await deleted();
    const newer = await world.ready('data', { size: '1Gi' });
    await expect(restore(world, 'data')).rejects.toThrow(/not deleted or Lost/);
    await expect(restore(world, volumeId)).rejects.toThrow(/--as NAME/);
    expect(ids(world)).toEqual([newer.volumeId]);
  });

  it('drops the ttl that deleted it', async () => {
    const world = createWorld();
    await readyWithData(world, 'data', { ttl: '10m' });
    await world.advance('20m');
    await restore(world, 'data');
    await world.advance('1h');
    expect((await volumeOf(world, 'data')).data.writes).toEqual(DATA);
  });

  it('holds the snapshot for as long as the restore waits for its pool', async () => {
    const world = createWorld();
    await world.apply('small', { capacity: '10Gi' }, 'Pool');
    await deleted({ pool: 'small', keepSnapshotFor: '1h' }, world);
    await world.apply('small', { capacity: '0Gi' }, 'Pool');
    await restore(world, 'data');
    await world.advance('26h');
    await world.apply('small', { capacity: '10Gi' }, 'Pool');
    expect((await volumeOf(world, 'data')).data.writes).toEqual(DATA);
    await world.advance('2h');
    expect(world.ec2.snapshots()).toEqual([]);
  });

  it('answers with success when its write was stored and the worker has moved on (R12)', async () => {
    const { world, volumeId } = await deleted();
    world.onCall('write', async (proceed) => {
      await proceed();
      await world.deployment.request({ op: 'retry', name: 'copy' });
      return false;
    });
    await restore(world, volumeId, { as: 'copy' });
    expect(ids(world)).toEqual([]);
    expect((await volumeOf(world, 'copy')).data.writes).toEqual(DATA);
  });

  it('makes no blank substitute when there is no snapshot, and the entry goes after an hour', async () => {
    const { world } = await deleted({ keepSnapshotFor: '0' });
    await expect(restore(world, 'data')).rejects.toThrow(/no completed snapshot/);
    await world.advance('1h');
    await expect(restore(world, 'data')).rejects.toThrow(/not in the trash/);
    expect(ids(world)).toEqual([]);
  });
});

describe('restoring a volume that is not gone yet', () => {
  it('says how to cancel when asked for another zone', async () => {
    const world = createWorld();
    const volumeId = handedOver(world);
    await destroy(world, volumeId, { grace: '1d' });
    await expect(restore(world, volumeId, { zone: 'us-east-1b', as: 'kept' })).rejects.toMatchObject({
      code: 'Refused',
      message: expect.stringContaining('without --zone'),
    });
  });

  it('cancels a delete, and attaches the same volume again', async () => {
    const world = createWorld();
    const instance = world.launch();
    const { volumeId } = await world.ready('data', { size: '1Gi', keepSnapshotFor: '1h', attach: { instance } });
    await world.delete('data');
    await world.until(() => world.ec2.snapshots().length > 0);
    await restore(world, 'data');
    await world.advance('3h');
    expect(holders(world, volumeId)).toEqual([instance]);
    expect(world.ec2.snapshots()).toEqual([]);
  });

  it.each([undefined, 'wanted'])('cancels a destroy, as %s', async (as) => {
    const world = createWorld();
    const volumeId = handedOver(world);
    await destroy(world, volumeId, { grace: '1h' });
    await world.advance('30m');
    await restore(world, volumeId, { as });
    await world.advance('2h');
    expect(ids(world)).toEqual([volumeId]);
    expect(await unclaimed(world)).toEqual(as ? [] : [volumeId]);
  });

  it('cannot cancel once the delete was intended, and then uses the snapshot (R8)', async () => {
    const world = createWorld();
    const { volumeId } = await readyWithData(world, 'data');
    let sent = false;
    world.onCall('DeleteVolume', (proceed) => {
      sent = true;
      world.rig.clock.at(world.now() + 1000, proceed);
      throw timeout();
    });
    await world.delete('data');
    await world.until(() => sent);
    await expect(restore(world, 'data')).rejects.toMatchObject({ code: 'Conflict' });

    await world.advance('10m');
    await restore(world, 'data');
    const restored = await volumeOf(world, 'data');
    expect(restored.id).not.toBe(volumeId);
    expect(restored.data.writes).toEqual(DATA);
  });
});

describe('restoring a Lost volume', () => {
  async function lost(prepare) {
    const world = createWorld();
    const { volumeId } = await readyWithData(world, 'data', { iops: 4000, tags: { team: 'pay' } });
    const prepared = prepare(world, volumeId);
    world.ec2.deleteVolume(volumeId);
    await world.advance('20m');
    expect((await world.status('data')).phase).toBe('Lost');
    return { world, prepared };
  }

  it("uses anyone's newest snapshot, and never expires it", async () => {
    const { world, prepared: snapshotId } = await lost(({ ec2 }, volumeId) => ec2.takeSnapshot(volumeId));
    await restore(world, 'data');
    expect(await volumeOf(world, 'data')).toMatchObject({
      snapshotId,
      iops: 4000,
      tags: { team: 'pay', [TAG.name]: 'data' },
    });
    await world.apply('data', { size: '10Gi', keepSnapshotFor: '1h' });
    await world.delete('data');
    await world.advance('3h');
    expect(world.ec2.snapshots()).toMatchObject([{ id: snapshotId }]);
  });

  it('is refused with no snapshot, and makes nothing (R5)', async () => {
    const { world } = await lost(() => {});
    await expect(restore(world, 'data')).rejects.toThrow(/no completed snapshot/);
    await world.advance('1h');
    expect(ids(world)).toEqual([]);
  });
});

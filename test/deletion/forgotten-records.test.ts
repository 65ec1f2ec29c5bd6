import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { destroy } from '../support/fleet.js';
import { served, untilStage, volumeIds, writesOn } from '../support/served.js';
import { createWorld } from '../support/world.js';

const zone = 'us-east-1b';

function deleteByHand(world, volumeId) {
  if (world.ec2.volume(volumeId).attachments.length > 0) world.ec2.detach(volumeId, { force: true });
  world.ec2.deleteVolume(volumeId);
}

async function damage({ deployment: { store } }) {
  const item = store.peek({ kind: 'Volume', name: 'data' });
  await store.write([{ put: { ...item, body: JSON.stringify(item.body).slice(0, -1) } }]);
}

const FORGET = {
  'a release': (world) => world.call('release', { name: 'data' }),
  'the removal of its damaged row': async (world) => {
    await damage(world);
    await world.delete('data');
  },
};

describe.each(Object.entries(FORGET))('R18: when a record goes by %s', (_, forget) => {
  async function shrunk() {
    const { world, volumeId } = await served({ keepSnapshotFor: '0' });
    await world.call('shrink', { name: 'data', to: '20Gi' });
    await world.advance('30m');
    return { world, originalId: volumeId, newId: (await world.status('data')).volumeId };
  }

  it('the original of a shrink stays if the new volume is gone', async () => {
    const { world, originalId, newId } = await shrunk();
    deleteByHand(world, newId);
    await world.advance('20m');
    await forget(world);
    await world.advance('25h');
    expect([volumeIds(world), await world.names('Trash')]).toEqual([[originalId], []]);
    expect(writesOn(world, originalId)).toEqual(['first']);
  });

  it('the original is still deleted if the new volume is there', async () => {
    const { world, newId } = await shrunk();
    await forget(world);
    await world.advance('25h');
    expect(volumeIds(world)).toEqual([newId]);
  });

  it('the copy of an unfinished shrink stays if the original is gone', async () => {
    const { world, volumeId } = await served({ keepSnapshotFor: '0' });
    await world.call('shrink', { name: 'data', to: '20Gi' });
    await untilStage(world, 'copying');
    const copyId = volumeIds(world).find((id) => id !== volumeId);
    deleteByHand(world, volumeId);
    await world.advance('1h');
    await forget(world);
    await world.advance('1h');
    expect([volumeIds(world), await world.names('Trash')]).toEqual([[copyId], []]);
  });
});

it('R18: a release keeps the last snapshot though we have not yet seen the volume go', async () => {
  const { world } = await served();
  world.launch({ group: 'db', zone });
  await world.call('move', { name: 'data', zone });
  await untilStage(world, 'finalSnapshot');
  await world.call('cancel', { name: 'data' });
  await world.advance('20m');
  deleteByHand(world, (await world.status('data')).volumeId);
  await world.call('release', { name: 'data' });
  await world.advance('27h');
  expect(world.ec2.snapshots().map(({ data }) => data.writes)).toEqual([['first']]);
});

it('R18: removes the damaged row of a Lost record only once its last snapshot is safe', async () => {
  const { world, volumeId } = await served({ protected: true });
  world.launch({ group: 'db', zone });
  await world.call('move', { name: 'data', zone });
  await untilStage(world, 'detaching');
  deleteByHand(world, volumeId);
  await world.advance('20m');
  await damage(world);

  const [{ id }] = world.ec2.snapshots();
  await expect(world.delete('data')).rejects.toThrow(`--resources ${id} --tags Key=${TAG.keep},Value=true`);
  const { items } = await world.call('deleteMany', { kind: 'Volume', names: ['data'] });
  expect(items).toMatchObject([{ change: 'refused', message: expect.stringContaining(id) }]);
  world.ec2.tag(id, { [TAG.keep]: 'true' });
  await world.delete('data');
  expect(await world.names()).toEqual([]);
});

it("leaves a migration's new volume unclaimed, and not hidden, when the damaged row of its record is removed", async () => {
  const { world, volumeId } = await served();
  world.launch({ group: 'db', zone });
  await world.call('move', { name: 'data', zone });
  await world.until(() => volumeIds(world).length === 2);
  await FORGET['the removal of its damaged row'](world);
  await world.advance('30m');
  expect((await world.call('status')).lastAudit).toMatchObject({ volumes: 0, unclaimed: 2 });

  const copyId = volumeIds(world).find((id) => id !== volumeId);
  await destroy(world, copyId);
  await world.advance('20m');
  expect(volumeIds(world)).toEqual([volumeId]);
});

it('D7: tells how to start afresh with a Lost member of a set that is protected', async () => {
  const world = createWorld();
  const set = (more) => ({ replicas: 1, templates: { data: { size: '10Gi', ...more } } });
  await world.apply('db', set({ protected: true }), 'VolumeSet');
  await world.advance('6m');
  deleteByHand(world, volumeIds(world)[0]);
  await world.advance('20m');
  expect((await world.status('db-data-0')).message).toMatch(
    /write "protected: false" in the template data of the set db.* ebsctl delete db-data-0$/,
  );

  await world.apply('db', set({ protected: false }), 'VolumeSet');
  await world.advance('1m');
  await world.delete('db-data-0');
  await world.advance('20m');
  expect((await world.status('db-data-0')).phase).toBe('Ready');
});

import { describe, expect, it } from 'vitest';
import { DATA, expectPoolsToAddUp, handedOver, loseTable } from '../support/fleet.js';
import { createWorld } from '../support/world.js';
import { backUp, backups, database, snapshots, volume } from './support.js';

const BOTH = ['data', 'wal'];
const restore = (world, request) => world.call('restoreBackup', request);
const phases = async (world) => [
  ...new Set(
    (await world.call('list', { kind: 'Volume' })).items.map(({ status }) =>
      status.phase === 'Ready' ? 'Ready' : status.message,
    ),
  ),
];

describe('a restore of deleted volumes', () => {
  it.each([
    ['at once', false, false],
    ['later', true, false],
    ['at once, after the table was lost', false, true],
  ])('survives their manifest with fromSnapshot, applied %s', async (_, isLater, isTableLost) => {
    const { world, writesOn } = await database({ names: ['seed'] });
    const [{ snapshotId }] = (await backUp(world)).volumes;
    const documents = [volume('data', { fromSnapshot: snapshotId })];
    await world.call('apply', { documents });
    await world.advance('10m');
    world.hosts.write((await world.status('data')).volumeId, { id: 'later' });
    const { name: backup } = await backUp(world, { names: ['data'] });
    await world.delete('data');
    await world.advance('30m');
    if (isTableLost) {
      loseTable(world);
      await world.advance('15m');
    }
    await restore(world, { backup });
    if (isLater) await world.advance('10m');
    await world.call('apply', { documents });
    await world.advance('10m');
    expect(await writesOn('data')).toEqual(['first', 'later']);
  });

  it('survives the manifest of an import, and stays retained', async () => {
    const world = createWorld();
    const volumeId = handedOver(world);
    await world.ready('data', { volumeId });
    const { name: backup } = await backUp(world, { names: ['data'] });
    await world.delete('data');
    await world.advance('10m');
    expect((await restore(world, { backup })).warnings).toEqual([expect.stringContaining(`ebsctl import ${volumeId}`)]);
    const restored = await world.ready('data', { volumeId });
    expect(restored.volumeId).not.toBe(volumeId);
    await world.delete('data');
    await world.advance('2d');
    expect(world.ec2.volumes().map(({ data }) => data.writes)).toEqual([DATA, DATA]);
  });

  it('asks before it starts their service on only one of them', async () => {
    const { world } = await database();
    const { name: backup } = await backUp(world);
    for (const name of BOTH) await world.delete(name);
    await world.advance('30m');
    await expect(restore(world, { names: ['data'], backup })).rejects.toThrow('would start without wal');
    expect((await restore(world, { backup })).warnings).toBeUndefined();
  });

  it('is not undone for only the volume that it replaced', async () => {
    const { world, write, writesOn } = await database();
    const { name: backup } = await backUp(world);
    await write('later');
    await world.delete('wal');
    await world.advance('30m');
    await restore(world, { backup });
    await world.advance('15m');
    await expect(world.call('restore', { name: 'data', undo: true })).rejects.toThrow('ebsctl delete wal');
    await world.delete('wal');
    await world.call('restore', { name: 'data', undo: true });
    await world.advance('15m');
    expect(await writesOn('data')).toEqual(['first', 'later']);
  });
});

describe('a restore in place', () => {
  it('moves eight mounted volumes of a full pool to another zone, and back', async () => {
    const world = createWorld();
    const names = [...'abcdefgh'];
    const [host, next] = ['us-east-1a', 'us-east-1b'].map((zone) => world.launch({ group: 'db', zone }));
    await world.apply('pool', { capacity: '80Gi' }, 'Pool');
    await world.call('apply', { documents: names.map((name) => volume(name, { pool: 'pool', zone: 'us-east-1a' })) });
    await world.advance('10m');
    await restore(world, { backup: (await backUp(world)).name, zone: 'us-east-1b' });
    await world.advance('15m');
    expect([await phases(world), world.hosts.mounts(next).length]).toEqual([['Ready'], 8]);
    await world.call('restore', { name: 'a', undo: true });
    await world.advance('15m');
    expect([await phases(world), world.hosts.mounts(host).length]).toEqual([['Ready'], 8]);
    expectPoolsToAddUp(world);
  });

  it('is refused for nested mounts, and changes nothing', async () => {
    const world = createWorld();
    const host = world.launch({ group: 'db' });
    const at = (name, path) => volume(name, { mount: { path, services: ['pg'] } });
    await world.call('apply', { documents: [at('z-data', '/pg'), at('wal', '/pg/wal')] });
    await world.advance('10m');
    await expect(restore(world, { backup: (await backUp(world)).name })).rejects.toThrow('below /pg');
    await world.advance('15m');
    expect([await phases(world), world.hosts.services(host), world.ec2.volumes().length]).toEqual([
      ['Ready'],
      ['pg'],
      2,
    ]);
  });

  it('goes back to before a shrink', async () => {
    const { world, write, writesOn } = await database();
    const { name: backup } = await backUp(world);
    await write('later');
    await world.call('shrink', { name: 'data', to: '5Gi' });
    await expect(restore(world, { backup })).rejects.toThrow('shrink');
    await world.advance('1h');
    await restore(world, { backup });
    await world.advance('15m');
    expect([await writesOn('data'), await writesOn('wal'), await phases(world)]).toEqual([
      ['first'],
      ['first'],
      ['Ready'],
    ]);
  });

  it("from a backup's snapshot, by its id, finishes although the backup is deleted, and leaves no snapshot", async () => {
    const { world, write, writesOn } = await database({ names: ['data'] });
    const { name, volumes } = await backUp(world);
    await write('later');
    await world.call('restore', { name: 'data', snapshot: volumes[0].snapshotId });
    await world.call('delete', { kind: 'Backup', name });
    await world.advance('2h');
    expect([await writesOn('data'), snapshots(world), await backups(world)]).toEqual([['first'], [], []]);
  });

  it('of a Lost volume warns that its service has another volume with newer data', async () => {
    const { world, host, idOf } = await database();
    const { name: backup } = await backUp(world);
    const id = await idOf('wal');
    world.ec2.terminate(host);
    await world.advance('10m');
    world.ec2.deleteVolume(id);
    await world.advance('30m');
    const { warnings } = await world.call('restore', { name: 'wal', dryRun: true });
    expect(warnings).toEqual([expect.stringContaining(`ebsctl restore --backup ${backup}`)]);
  });
});

describe('the members of a set', () => {
  const template = (path) => ({ size: '10Gi', mount: { path, services: ['pg'] } });
  const scale = (world, replicas) =>
    world.apply(
      'db',
      { replicas, attach: { autoScalingGroup: 'db' }, templates: { data: template('/data'), wal: template('/wal') } },
      'VolumeSet',
    );
  async function scene() {
    const world = createWorld();
    const hosts = [world.launch({ group: 'db' }), world.launch({ group: 'db' })];
    await scale(world, 2);
    await world.advance('10m');
    const names = (await world.names()).filter((name) => name.includes('1'));
    const ids = () => Promise.all(names.map(async (name) => (await world.status(name)).volumeId));
    for (const id of await ids()) world.hosts.write(id, { id: 'first' });
    const { name: backup } = await backUp(world, { names });
    for (const id of await ids()) world.hosts.write(id, { id: 'later' });
    const state = async () => [
      (await ids()).map((id) => world.ec2.volume(id).data.writes),
      hosts.map((host) => world.hosts.services(host)),
      await phases(world),
    ];
    return { world, names, backup, state };
  }
  const RESTORED = [[['first'], ['first']], [['pg'], ['pg']], ['Ready']];

  it('are restored together, and not one by one', async () => {
    const { world, names, backup, state } = await scene();
    await expect(restore(world, { backup, names: [names[0]] })).rejects.toThrow('shares a service');
    await restore(world, { backup });
    await world.advance('15m');
    expect(await state()).toEqual(RESTORED);
  });

  it('are restored after a scale down, and the set adopts them when it scales up', async () => {
    const { world, names, backup, state } = await scene();
    await scale(world, 1);
    await world.advance('10m');
    for (const name of names) await world.delete(name);
    await world.advance('1h');
    await restore(world, { backup });
    await world.advance('10m');
    expect(world.hosts.mounts()).toHaveLength(2);
    await scale(world, 2);
    await world.advance('15m');
    expect(await state()).toEqual(RESTORED);
  });
});

import { describe, expect, it } from 'vitest';
import { backUpTable, restoreTo } from '../support/fleet.js';
import { applyPolicy, backups, database, hoursOf, problems, snapshots } from './support.js';

const VERIFY = { every: '1d', attach: { tags: { role: 'drill' } }, check: 'pg-verify.service' };
const lastDrill = async (world) => (await world.call('backupsOf', { name: 'wal' })).lastDrill;

async function drilled(verify = {}) {
  const scene = await database();
  const aside = scene.world.launch({ zone: 'us-east-1b', tags: { role: 'drill' } });
  await applyPolicy(scene.world, { verify: { ...VERIFY, ...verify } });
  return { ...scene, aside };
}

const commandsTo = (world, host, since) =>
  world.cloud.journal.filter(
    ({ ids, at, action }) => at > since && ids?.includes(host) && /^(Attach|Detach|Mount|Unmount|RunUnit)/.test(action),
  );

describe('a drill', () => {
  it('restores, checks and mounts the newest backup on its own host, records the result and cleans up', async () => {
    const { world, host, aside } = await drilled();
    const since = world.now();
    let mounted = [];
    await world.until(() => world.cloud.journal.some(({ action }) => action === 'RunUnit'), '2h');
    mounted = world.hosts.mounts(aside).map(({ path, volumeId }) => [path, world.ec2.volume(volumeId).data.writes]);
    expect(mounted.sort()).toEqual([
      ['/mnt/drill/data', ['first']],
      ['/mnt/drill/wal', ['first']],
    ]);
    await world.advance('20m');
    const drill = await lastDrill(world);
    expect(drill).toMatchObject({ result: 'Passed', seconds: expect.any(Number) });
    expect((await backups(world))[0].status.drill).toEqual(drill);
    expect(world.cloud.journal.filter(({ action }) => action === 'CheckFilesystem')).toHaveLength(2);
    expect([await world.names(), world.ec2.volumes().length, world.ec2.snapshots().length]).toEqual([
      ['data', 'wal'],
      2,
      2,
    ]);
    expect([commandsTo(world, host, since), world.hosts.services(host), world.hosts.services(aside)]).toEqual([
      [],
      ['pg'],
      [],
    ]);
  });

  it('is repeated once in each period, and is remembered after its backup has expired', async () => {
    const { world } = await drilled();
    await world.advance('20h');
    expect([world.events('Backup Drill Passed').length, (await lastDrill(world)).backup]).toEqual([
      1,
      expect.stringContaining('0100'),
    ]);
    await world.advance('7h');
    expect([world.events('Backup Drill Passed').length, await problems(world)]).toEqual([2, 0]);
  });

  it('fails on a corrupted backup and raises the alarm, until a later backup passes', async () => {
    const { world } = await drilled();
    await world.until(() => snapshots(world).length > 0);
    world.ec2.corruptSnapshot(snapshots(world)[0].id);
    await world.advance('45m');
    expect(await lastDrill(world)).toMatchObject({
      result: 'Failed',
      message: expect.stringContaining('FilesystemDamaged'),
    });
    expect([
      await problems(world),
      (await world.status('p', 'BackupPolicy')).reason,
      world.ec2.volumes().length,
    ]).toEqual([1, 'DrillFailed', 2]);
    const preview = await world.call('restoreBackup', { names: ['data', 'wal'], at: 'now', dryRun: true });
    expect(preview.warnings).toEqual([expect.stringContaining('failed its drill')]);
    await world.advance('2h');
    expect([(await lastDrill(world)).result, await problems(world)]).toEqual(['Passed', 0]);
  });

  it('that fails keeps the last backup that passed', async () => {
    const { world, aside } = await drilled({ every: '1h' });
    await world.until(() => world.events('Backup Drill Passed').length > 0, '2h');
    world.hosts.failUnit(aside, VERIFY.check);
    await world.advance('315m');
    expect(hoursOf(snapshots(world))).toEqual(['01-01T01', '01-01T04', '01-01T05', '01-01T06']);
  });

  it('fails when its check fails', async () => {
    const { world, aside } = await drilled();
    world.hosts.failUnit(aside, VERIFY.check);
    await world.advance('90m');
    expect(world.events('Backup Drill Failed')).toMatchObject([
      { policy: 'p', message: expect.stringContaining('pg-verify') },
    ]);
  });

  it("never uses the source's host", async () => {
    const { world, host } = await drilled({ attach: { autoScalingGroup: 'db' } });
    const since = world.now();
    await world.advance('150m');
    expect(await lastDrill(world)).toMatchObject({
      result: 'Failed',
      message: expect.stringContaining('Set another host aside'),
    });
    expect([commandsTo(world, host, since), world.ec2.volumes({ deleted: true }).length]).toEqual([[], 2]);
  });

  it('R15: that a restored table still has takes a final snapshot of its volumes', async () => {
    const { world, aside } = await drilled();
    await world.until(() => world.hosts.mounts(aside).length === 2, '2h');
    const ids = world.hosts.mounts(aside).map(({ volumeId }) => volumeId);
    await restoreTo(world, backUpTable(world));
    expect(ids.filter((id) => world.ec2.volume(id))).toEqual([]);
    expect(world.ec2.snapshots().map(({ volumeId }) => volumeId)).toEqual(expect.arrayContaining(ids));
  });

  it('cleans up when its host is terminated', async () => {
    const { world, aside } = await drilled();
    await world.until(() => world.hosts.mounts(aside).length > 0, '2h');
    world.ec2.terminate(aside);
    await world.advance('40m');
    expect([(await lastDrill(world)).result, await world.names(), world.ec2.volumes().length]).toEqual([
      'Failed',
      ['data', 'wal'],
      2,
    ]);
  });
});

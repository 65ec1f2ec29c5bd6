import { describe, expect, it } from 'vitest';
import { loseTable } from '../support/fleet.js';
import { APP, applyPolicy, backups, database, hoursOf, problems, snapshots, volume, WEST } from './support.js';

async function copying(target = {}, names = ['data', 'wal']) {
  const scene = await database({ names, settings: { copyRegions: [WEST] } });
  const policy = { keep: { last: 1 }, copyTo: [{ region: WEST, keep: { last: 2 }, ...target }] };
  await applyPolicy(scene.world, policy);
  return { ...scene, policy, west: scene.world.region(WEST) };
}

describe('copies in another region', () => {
  it('have a retention of their own', async () => {
    const { world, west } = await copying();
    await world.advance('210m');
    expect([hoursOf(snapshots(world)), hoursOf(snapshots(west))]).toEqual([['01-01T03'], ['01-01T02', '01-01T03']]);
    expect([snapshots(west).length, await problems(world)]).toEqual([4, 0]);
  });

  it.each([
    ['is lost', (world) => world.loseReply('CopySnapshot')],
    ['comes after we have tried again', (world) => world.landLate('CopySnapshot', '20m')],
  ])('P1: leak nothing when the reply to CopySnapshot %s', async (_, spoil) => {
    const { world, west } = await copying();
    spoil(world);
    await world.advance('105m');
    const copy = (await backups(world)).find(({ status }) => status.region === WEST);
    expect(
      snapshots(west)
        .map(({ id }) => id)
        .sort(),
    ).toEqual(copy.status.volumes.map(({ snapshotId }) => snapshotId).sort());
  });

  it('that fail raise the alarm, and are cleaned up', async () => {
    const kmsKeyId = `arn:aws:kms:${WEST}:111122223333:key/11111111-2222-4333-8444-555555555555`;
    const { world, west } = await copying({ kmsKeyId }, ['data']);
    west.ec2.setKeyState(kmsKeyId, 'disabled');
    await world.advance('105m');
    expect(world.events('Backup Failed')).toMatchObject([{ region: WEST, reason: 'SnapshotCopyFailed' }]);
    expect([await problems(world), snapshots(west), snapshots(world).length]).toEqual([1, [], 1]);
  });

  it('are found again after the table is lost, and then expire as before', async () => {
    const { world, west, policy, idOf } = await copying({}, ['data']);
    await world.advance('150m');
    const volumeId = await idOf('data');
    loseTable(world);
    await world.advance('15m');
    await world.call('apply', { documents: [volume('data', { volumeId })] });
    await applyPolicy(world, policy);
    await world.advance('45m');
    expect(hoursOf(snapshots(west))).toEqual(['01-01T02', '01-01T03']);
  });

  it('are listed and restored by a deployment there once the first region is gone, and never expired by it', async () => {
    const { world, west, write } = await copying();
    await world.advance('1h');
    await write('second');
    await world.advance('90m');
    world.loseRegion();
    const there = world.deployIn(WEST);
    await there.advance('15m');
    expect((await backups(there)).map(({ status }) => [status.copiedFrom, status.takenAt.slice(11, 16)])).toEqual([
      ['us-east-1', '01:00'],
      ['us-east-1', '02:00'],
    ]);

    await there.call('restoreBackup', { labels: APP, at: '2026-01-01T01:30:00Z' });
    const host = there.launch({ group: 'db' });
    await there.call('apply', { documents: [volume('data'), volume('wal')] });
    await applyPolicy(there, { keep: { last: 1 } });
    await there.advance('4h');
    expect(there.hosts.services(host)).toEqual(['pg']);
    expect(there.hosts.mounts(host).map(({ volumeId }) => west.ec2.volume(volumeId).data.writes)).toEqual([
      ['first'],
      ['first'],
    ]);
    expect((await backups(there)).filter(({ status }) => status.copiedFrom)).toHaveLength(2);
    expect(snapshots(west)).toHaveLength(6);
  });

  it("disappear from the other deployment's list, with no alarm, as they expire", async () => {
    const { world } = await copying();
    const there = world.deployIn(WEST);
    await world.advance('280m');
    expect((await backups(there)).map(({ status }) => status.takenAt.slice(11, 16))).toEqual(['03:00', '04:00']);
    expect([await problems(there), there.events('Backup Failed')]).toEqual([0, []]);
  });
});

import { describe, expect, it } from 'vitest';
import { retained } from '../../functions/core/kinds/backup/tiers.js';
import { HOUR } from '../../functions/core/util/time.js';
import { createWorld, manifest } from '../support/world.js';
import { APP, applyPolicy, backups, database, hoursOf, problems, snapshots, volume } from './support.js';

const status = (world) => world.status('p', 'BackupPolicy');

describe('a schedule', () => {
  it('runs in its time zone, within seconds, with one backup for each host and each detached volume', async () => {
    const { world } = await database();
    const other = world.launch();
    await world.call('apply', {
      documents: [
        volume('far', { attach: { instance: other } }),
        manifest('Volume', 'loose', { size: '1Gi' }, APP),
        manifest('Volume', 'unselected', { size: '1Gi' }),
      ],
    });
    await applyPolicy(world, { schedule: '0 2 * * *', timeZone: 'Europe/Paris' });
    await world.advance('2h');
    expect((await backups(world)).map(({ spec }) => spec.volumes.join()).sort()).toEqual(['data,wal', 'far', 'loose']);
    for (const { startedAt } of snapshots(world))
      expect(startedAt - Date.UTC(2026, 0, 1, 1)).toSatisfy((ms) => ms >= 0 && ms < 10_000);
    expect(await status(world)).toMatchObject({
      phase: 'Ready',
      selected: 4,
      nextRunAt: '2026-01-02T01:00:00.000Z',
      problems: [],
    });
    expect(await problems(world)).toBe(0);
  });

  it('gives each of many volumes exactly one backup', async () => {
    const world = createWorld();
    const hosts = [world.launch(), world.launch()];
    const spec = (index) => ({
      size: '1Gi',
      ...(index % 10 === 0 && { attach: { instance: hosts[(index / 10) % 2] } }),
    });
    await world.call('apply', {
      documents: Array.from({ length: 130 }, (_, index) => manifest('Volume', `v${index}`, spec(index), APP)),
    });
    await applyPolicy(world);
    await world.advance('70m');
    expect(
      snapshots(world)
        .map(({ volumeId }) => volumeId)
        .sort(),
    ).toEqual(
      world.ec2
        .volumes()
        .map(({ id }) => id)
        .sort(),
    );
    expect(await backups(world)).toHaveLength(119);
  });

  it('makes up missed runs once, and raises the alarm meanwhile', async () => {
    const { world } = await database({ names: ['data'] });
    await applyPolicy(world, { keep: { last: 10 } });
    await world.call('pause');
    await world.advance('5h');
    expect(await problems(world)).toBe(1);
    await world.call('resume');
    await world.advance('40m');
    expect(hoursOf(snapshots(world))).toEqual(['01-01T05']);
    expect(snapshots(world)).toHaveLength(1);
    expect(world.events('Backup Late')).toMatchObject([{ policy: 'p', reason: 'BackupLate' }]);
    expect(await problems(world)).toBe(0);
  });

  it('says that it selects nothing, until a volume matches', async () => {
    const world = createWorld();
    await applyPolicy(world);
    await world.advance('20m');
    expect(await status(world)).toMatchObject({
      reason: 'NothingSelected',
      message: expect.stringContaining('app=pg'),
    });
    expect(await problems(world)).toBe(1);
    await world.call('apply', { documents: [manifest('Volume', 'data', { size: '1Gi' }, APP)] });
    await world.advance('25m');
    expect([(await status(world)).phase, await problems(world)]).toEqual(['Ready', 0]);
  });

  it('says that it cannot be met when snapshots take longer than its interval, and piles none up', async () => {
    const { world } = await database({
      names: ['data'],
      model: { latencies: { snapshot: 40 * 60_000 } },
    });
    await applyPolicy(world, { schedule: '*/15 * * * *' });
    await world.advance('42m');
    expect(snapshots(world)).toHaveLength(1);
    expect((await status(world)).reason).toBe('ScheduleNotMet');
  });

  it('reports a name that matches no volume', async () => {
    const { world } = await database();
    await applyPolicy(world, { selector: { names: ['data', 'wall'] } });
    await world.advance('15m');
    expect([(await status(world)).message, await problems(world)]).toEqual([expect.stringContaining('wall'), 1]);
  });

  it.each([{ labels: APP }, { names: ['data', 'wal'] }])(
    'goes on with the other volumes of %j when one row is damaged',
    async (selector) => {
      const { world, idOf } = await database();
      await applyPolicy(world, { selector });
      const { store } = world.deployment;
      await store.write([{ put: { ...store.peek({ kind: 'Volume', name: 'wal' }), body: {} } }]);
      await world.advance('1h');
      expect(snapshots(world).map(({ volumeId }) => volumeId)).toEqual([await idOf('data')]);
      expect((await world.call('status')).lastAudit.stuckRecords).toContain('Volume/wal');
    },
  );

  it('reports a selected volume that is Lost', async () => {
    const world = createWorld();
    await world.call('apply', { documents: [manifest('Volume', 'data', { size: '1Gi' }, APP)] });
    await applyPolicy(world);
    await world.advance('10m');
    world.ec2.deleteVolume(world.ec2.volumes()[0].id);
    await world.advance('70m');
    expect(await status(world)).toMatchObject({
      reason: 'BackupFailed',
      message: expect.stringContaining('data is Lost'),
    });
  });

  it.each([
    [{ schedule: '*/5 * * * *' }, /5 minutes apart/],
    [{ schedule: '0,50 * * * *' }, /10 minutes apart/],
    [{ schedule: '0 2 30 2 *' }, /never comes/],
    [{ schedule: '0 0 2 * * *' }, /five fields/],
    [{ schedule: 'cron(0 2 * * ? *)' }, /EventBridge/],
    [{ schedule: '0 25 * * *' }, /not a cron expression/],
    [{ timeZone: 'Paris' }, /IANA/],
    [{ keep: { daily: 0 } }, /keep nothing/],
    [{ selector: {} }, /exactly one/],
    [{ selector: { labels: {} } }, /at least one label/],
    [{ hooks: { before: 'x.service' } }, /consistency: Filesystem/],
    [{ consistency: 'Filesystem', hooks: { before: 'psql -c checkpoint' } }, /systemd unit/],
    [{ copyTo: [{ region: 'eu-west-1' }] }, /copyRegions/],
    [{ verify: { every: '7d', attach: {} } }, /needs a host/],
  ])('refuses %j', async (spec, message) => {
    const world = createWorld();
    await expect(applyPolicy(world, spec)).rejects.toThrow(message);
    expect(await world.names('BackupPolicy')).toEqual([]);
  });
});

describe('tiers', () => {
  const end = Date.UTC(2026, 2, 31, 23);
  const everySixHours = Array.from({ length: 400 }, (_, index) => ({ at: end - index * 6 * HOUR }));
  const kept = (keep, zone?, entries = everySixHours) =>
    [...retained(entries, keep, zone)].map(({ at }) => new Date(at).toISOString().slice(5, 13));

  it('keep the newest backup of each day, week and month', () => {
    expect(kept({ last: 2, daily: 2, weekly: 2, monthly: 3 })).toEqual([
      '03-31T23',
      '03-31T17',
      '03-30T23',
      '03-29T23',
      '02-28T23',
      '01-31T23',
    ]);
  });

  it("begin a day at the policy's midnight", () => {
    expect(kept({ daily: 2 }, 'Europe/Paris')).toEqual(['03-31T23', '03-31T17']);
  });

  it('R25: count only the days that have a backup', () => {
    expect(kept({ daily: 2 }, 'UTC', [everySixHours[0], everySixHours[200]])).toEqual(['03-31T23', '02-09T23']);
  });
});

import { describe, expect, it } from 'vitest';
import { runAfter, runBy } from '../../functions/core/kinds/backup-policy/schedule.js';
import { createWorld, manifest } from '../support/world.js';
import { APP, applyPolicy, backups, completed, database, problems, snapshots, volume } from './support.js';

const restore = (world, request) => world.call('restoreBackup', request);
const policy = (name, more = {}) =>
  manifest('BackupPolicy', name, { selector: { labels: APP }, schedule: '0 * * * *', keep: { last: 3 }, ...more });
const phases = async (world) => [
  ...new Set(
    (await world.call('list', { kind: 'Volume' })).items.map(({ status }) =>
      status.phase === 'Ready' ? 'Ready' : status.message,
    ),
  ),
];

describe('policies', () => {
  it("that are applied together, and run at one time, keep each other's snapshots", async () => {
    const { world } = await database();
    await world.call('apply', { documents: [policy('p'), policy('q')] });
    await world.advance('90m');
    expect([(await completed(world)).length, snapshots(world).length, await problems(world)]).toEqual([2, 4, 0]);
  });

  it.each(['30 2 * * *', '*/15 * * * *', '0 * * * *'])(
    'run at %s only in the future while the clocks change',
    (schedule) => {
      for (const timeZone of ['Europe/Paris', 'America/New_York'])
        for (const day of ['2026-03-29', '2026-10-25', '2026-03-08', '2026-11-01'])
          for (let at = Date.parse(day) - 3_600_000; at < Date.parse(day) + 8 * 3_600_000; at += 450_000) {
            const where = `${timeZone} ${new Date(at).toISOString()}`;
            expect.soft(runAfter({ schedule, timeZone }, at) - at, where).toBeGreaterThan(0);
            expect.soft(runBy({ schedule, timeZone }, at) - at, where).toBeLessThanOrEqual(0);
          }
    },
  );

  it('go on although the row of another volume is damaged', async () => {
    const { world } = await database();
    await world.ready('other', { size: '1Gi' });
    await applyPolicy(world);
    const { store } = world.deployment;
    await store.write([{ put: { ...store.peek({ kind: 'Volume', name: 'other' }), body: null } }]);
    await world.advance('1h');
    expect(await completed(world)).toHaveLength(1);
  });

  it('back up, drill and restore volumes with long names and 40 tags', async () => {
    const names = ['a'.repeat(200), 'b'.repeat(200)];
    const tags = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`t${index}`, 'x']));
    const { world, writesOn, write } = await database({ names, spec: { tags, mount: undefined } });
    world.launch({ tags: { role: 'drill' } });
    await world.call('apply', {
      documents: [policy('p'.repeat(63), { verify: { every: '1d', attach: { tags: { role: 'drill' } } } })],
    });
    await world.advance('90m');
    expect(world.events('Backup Drill Passed')).toHaveLength(1);
    await write('later');
    await restore(world, { labels: APP, at: 'now' });
    await world.advance('15m');
    expect([await writesOn(names[0]), await phases(world)]).toEqual([['first'], ['Ready']]);
  });
});

describe('the backups of a deleted volume', () => {
  it.each([
    ['with no final snapshot', { keepSnapshotFor: '0s' }, true],
    ['by its ttl', { ttl: '90m' }, false],
  ])('expire when it was deleted %s', async (_, spec, isByHand) => {
    const { world } = await database({ names: ['data'], spec });
    await applyPolicy(world, { keepAfterDelete: '1h' });
    await world.advance('62m');
    expect(await completed(world)).toHaveLength(1);
    if (isByHand) await world.delete('data');
    await world.advance('4h');
    expect([await world.names(), (await backups(world)).map(({ status }) => status.keptBecause)]).toEqual([[], []]);
  });
});

describe('24 volumes of one host', () => {
  it('are drilled in several transactions, which leaves nothing behind', async () => {
    const world = createWorld();
    world.launch({ group: 'db' });
    world.launch({ tags: { role: 'drill' } });
    await world.call('apply', {
      documents: Array.from({ length: 24 }, (_, i) => volume(`v${i}`, { mount: { path: `/v${i}` } })),
    });
    await applyPolicy(world, { verify: { every: '1d', attach: { tags: { role: 'drill' } } } });
    await world.advance('110m');
    expect([world.events('Backup Drill Passed').length, world.ec2.volumes().length]).toEqual([1, 24]);
  });
});

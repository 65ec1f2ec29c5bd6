import { describe, expect, it } from 'vitest';
import type { SeenVolume } from '../../functions/core/ebs/seen.js';
import { TAG } from '../../functions/core/ebs/tags.js';
import { fitsCreate } from '../../functions/core/kinds/tombstone/fit.js';
import type { CreateRequest } from '../../functions/core/reconcile/actions.js';
import { HOUR } from '../../functions/core/util/time.js';
import { hideVolumes } from '../support/ec2-truth.js';
import { backUpTable, ids, unclaimed, useTable } from '../support/fleet.js';
import { createWorld, timeout } from '../support/world.js';

const KEY = 'arn:aws:kms:us-east-1:111122223333:key/6f1e2d3c-0000-4000-8000-5a4b3c2d1e0f';

it('gives each of many like records a volume at once (R1)', async () => {
  const world = createWorld();
  for (let index = 0; index < 12; index++) await world.apply(`data-${index}`, { size: '1Gi', zone: 'us-east-1a' });
  await world.advance('1m');
  expect(ids(world)).toHaveLength(12);
});

it('does not fail a create in doubt because its spec has changed (R1)', async () => {
  const world = createWorld({ events: false });
  world.loseReply('CreateVolume');
  const show = hideVolumes(world);
  await world.apply('data', { size: '10Gi', giveUpAfter: '1m' });
  await world.until(() => ids(world).length > 0);
  await world.apply('data', { size: '10Gi', giveUpAfter: '1m', iops: 500, type: 'io2' });
  await world.advance('4m');
  show();
  await world.advance('10m');
  expect((await world.status('data')).phase).toBe('Ready');
  expect(world.ec2.volumes({ deleted: true })).toMatchObject([{ type: 'io2' }]);
});

it('makes no second volume when the replay of a create in doubt is refused (R1)', async () => {
  const world = createWorld({ events: false });
  world.loseReply('CreateVolume');
  world.refuse('CreateVolume', 'RequestLimitExceeded', 1);
  const show = hideVolumes(world);
  await world.apply('data', { size: '1Gi' });
  await world.advance('4m');
  show();
  await world.advance('2m');
  expect(ids(world)).toEqual([(await world.status('data')).volumeId]);
});

it('makes a new attempt as soon as EC2 says that the last volume was deleted (R1)', async () => {
  const world = createWorld({ events: false });
  world.ec2.setKeyState(KEY, 'disabled');
  await world.apply('data', { size: '1Gi', kmsKeyId: KEY });
  await world.until(() => world.ec2.volumes({ deleted: true }).length > 0);
  await world.advance('5s');
  world.ec2.setKeyState(KEY, 'enabled');
  await world.advance('2m');
  expect(world.ec2.volumes()).toMatchObject([{ state: 'available' }]);
});

it('replays a create in doubt without waiting for the settling time (R9)', async () => {
  const world = createWorld();
  world.onCall('CreateVolume', () => Promise.reject(timeout()));
  await world.apply('data', { size: '1Gi' });
  await world.advance('1m');
  expect(ids(world)).toHaveLength(1);
});

describe('a volume whose name tag was changed, and whose token EC2 has forgotten', () => {
  const forgetful = () => createWorld({ model: { quirks: { tokenLifetimeMs: HOUR } } });

  async function renameAndWait(world) {
    await world.until(() => ids(world).length > 0);
    await world.call('pause');
    const [volumeId] = ids(world);
    world.ec2.tag(volumeId, { [TAG.name]: 'renamed' });
    await world.advance('2h');
    return volumeId;
  }

  async function expectBoundOnResume(world, volumeId) {
    await world.call('resume');
    await world.advance('20m');
    expect(ids(world)).toEqual([volumeId]);
    expect(await world.status('data')).toMatchObject({ phase: 'Ready', volumeId });
  }

  it('is found by its uid after a create in doubt (R2)', async () => {
    const world = forgetful();
    world.loseReply('CreateVolume');
    await world.apply('data', { size: '1Gi' });
    await expectBoundOnResume(world, await renameAndWait(world));
  });

  it('is found by its uid by a table from before the create (R2)', async () => {
    const world = forgetful();
    await world.call('pause');
    await world.apply('data', { size: '1Gi' });
    const backup = backUpTable(world);
    await world.call('resume');
    const volumeId = await renameAndWait(world);
    useTable(world, backup);
    await expectBoundOnResume(world, volumeId);
  });
});

it('reaps the volume of an attempt that lands after a new spec has replaced it (R3)', async () => {
  const world = createWorld();
  world.landLate('CreateVolume', '20m');
  await world.apply('data', { size: '1Gi' });
  await world.advance('1s');
  await world.call('pause');
  await world.apply('data', { size: '2Gi' });
  await world.advance('6m');
  await world.call('resume');
  await world.advance('1h');
  expect(world.ec2.volumes({ deleted: true })).toHaveLength(2);
  expect(ids(world)).toEqual([(await world.status('data')).volumeId]);
});

it.each([
  ['long before a create', '11m', ({ now }) => ({ createdAt: now() - HOUR })],
  ['long after we gave up on a create', '2h', () => ({})],
  ['in another zone than our create', '11m', () => ({ zone: 'us-east-1b' })],
  ['from a snapshot that we did not ask for', '11m', ({ ec2 }) => ({ snapshotId: ec2.takeSnapshot(ec2.seedVolume()) })],
  ['for another attempt', '11m', (_world, tags) => ({ tags: { ...tags, [TAG.attempt]: '2' } })],
  ['for another record of the same name', '11m', (_world, tags) => ({ tags: { ...tags, [TAG.uid]: 'another' } })],
])('keeps a lookalike that was made %s, and creates nothing for it (R4)', async (_how, delay, differ) => {
  const world = createWorld();
  const requests = [];
  world.onCall('CreateVolume', (_proceed, { input }) => {
    requests.push(input);
    throw timeout();
  });
  await world.apply('data', { size: '1Gi', zone: 'us-east-1a' });
  await world.advance('1s');
  await world.delete('data');
  await world.advance(delay);
  const [request] = requests;
  const tags = Object.fromEntries(request.TagSpecifications[0].Tags.map(({ Key, Value }) => [Key, Value]));
  const volumeId = world.ec2.seedVolume({ tags, zone: 'us-east-1a', createdAt: world.now(), ...differ(world, tags) });
  const everMade = () => world.ec2.volumes({ deleted: true }).length;
  const before = everMade();
  await world.advance('1h');
  expect(await unclaimed(world)).toEqual([volumeId]);
  // Had it been taken for ours, the create would have been sent again, with a token that EC2 has never seen.
  expect(everMade()).toBe(before);
});

// Other checks stand before or behind these two: the callers search by uid, and a tombstone spares what is older than it.
it.each([
  ['carries another uid', { tags: { [TAG.uid]: 'another' } }],
  ['is older than the create', { createdAt: 0 }],
])('does not take a volume that %s for what the create made (R4)', (_how, difference) => {
  const request = { tags: { [TAG.uid]: 'ours' }, zone: 'us-east-1a' } as CreateRequest;
  const made = { tags: request.tags, zone: request.zone, createdAt: HOUR } as SeenVolume;
  expect(fitsCreate(made, request, HOUR, 2 * HOUR)).toBe(true);
  expect(fitsCreate({ ...made, ...difference }, request, HOUR, 2 * HOUR)).toBe(false);
});

it('does not call a volume Lost while only the reads of its id fail (R5)', async () => {
  const world = createWorld();
  await world.ready('data', { size: '1Gi' });
  const isById = ({ Filters = [] }) => Filters.some(({ Name }) => Name === 'volume-id');
  world.onCall(
    'DescribeVolumes',
    (proceed, { input }) => (isById(input) ? Promise.reject(timeout()) : proceed()),
    Infinity,
  );
  await world.apply('data', { size: '2Gi' });
  await world.advance('1h');
  expect(world.events('Volume Lost')).toEqual([]);
});

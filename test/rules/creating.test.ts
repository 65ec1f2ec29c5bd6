import { expect, it } from 'vitest';
import { hideVolumes } from '../engine/ec2-truth.js';
import { ids, unclaimed } from '../support/fleet.js';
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

it.each([
  ['long after we gave up on a create', '2h', 'us-east-1a'],
  ['in another zone than our create', '11m', 'us-east-1b'],
])('keeps a lookalike that was made %s (R4)', async (_how, delay, zone) => {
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
  const volumeId = world.ec2.seedVolume({ tags, zone, createdAt: world.now() });
  await world.advance('1h');
  expect(ids(world)).toEqual([volumeId]);
  expect(await unclaimed(world)).toEqual([volumeId]);
});

import { expect, it } from 'vitest';
import { hideVolumes } from '../engine/ec2-truth.js';
import { ids, unclaimed } from '../support/fleet.js';
import { createWorld, timeout } from '../support/world.js';

it('makes a new volume for a name that is used again (R1)', async () => {
  const world = createWorld();
  const spec = { size: '1Gi', zone: 'us-east-1a', keepSnapshotFor: '0' };
  const first = await world.ready('data', spec);
  await world.delete('data');
  await world.advance('1m');
  const second = await world.ready('data', spec);
  const other = await world.ready('other', spec);
  expect(ids(world)).toEqual([second.volumeId, other.volumeId]);
  expect(second.volumeId).not.toBe(first.volumeId);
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

it('keeps a lookalike that was made long after we gave up on a create (R4)', async () => {
  const world = createWorld();
  const requests = [];
  world.onCall('CreateVolume', (_proceed, { input }) => {
    requests.push(input);
    throw timeout();
  });
  await world.apply('data', { size: '1Gi' });
  await world.advance('1s');
  await world.delete('data');
  await world.advance('2h');
  const [request] = requests;
  const tags = Object.fromEntries(request.TagSpecifications[0].Tags.map(({ Key, Value }) => [Key, Value]));
  const volumeId = world.ec2.seedVolume({ tags, zone: request.AvailabilityZone, createdAt: world.now() });
  await world.advance('1h');
  expect(ids(world)).toEqual([volumeId]);
  expect(await unclaimed(world)).toEqual([volumeId]);
});

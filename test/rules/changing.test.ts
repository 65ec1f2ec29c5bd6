import { expect, it } from 'vitest';
import { holders } from '../support/fleet.js';
import { createWorld } from '../support/world.js';

it('does not pull the volume from its next user when our detach lands late (R10)', async () => {
  const world = createWorld();
  const [ours, theirs] = [world.launch(), world.launch()];
  const { volumeId } = await world.ready('data', { size: '1Gi', attach: { instance: ours } });
  world.landLate('DetachVolume', '2m');
  await world.apply('data', { size: '1Gi' });
  await world.advance('10s');
  world.ec2.detach(volumeId);
  await world.advance('10s');
  world.ec2.attach(volumeId, theirs);
  await world.advance('10m');
  expect(holders(world, volumeId)).toEqual([theirs]);
});

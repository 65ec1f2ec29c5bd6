import { expect, it } from 'vitest';
import { createWorld } from '../support/world.js';

it('wakes a record for thirty events that arrive at once, and fails none of them', async () => {
  const world = createWorld({ events: false });
  const { volumeId } = await world.ready('data', { size: '1Gi', tags: { team: 'payments' } });
  await world.advance('6m');
  world.ec2.untag(volumeId, 'team');
  const event = { source: 'aws.ec2', 'detail-type': 'EBS Volume Notification', resources: [volumeId], detail: {} };
  for (let count = 0; count < 30; count++) world.deployment.deliver(event);
  await world.advance('20s');
  expect(world.log.filter(({ message }) => message === 'Crashed')).toEqual([]);
  expect(world.ec2.volume(volumeId).tags.team).toBe('payments');
});

import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../functions/core/util/time.js';
import { watch } from '../support/ec2-truth.js';
import { ids } from '../support/fleet.js';
import { createWorld, manifest, refusal } from '../support/world.js';

const SPEC = { size: '1Gi', giveUpAfter: '1m' };

/** A record gives up only at an error, so it takes one to show how much patience a wait has left it. */
function refuseEachCreateOnce(world) {
  const refused = new Set();
  const handle = (proceed, { input }) => {
    if (refused.has(input.ClientToken)) return proceed();
    refused.add(input.ClientToken);
    throw refusal('VolumeLimitExceeded');
  };
  world.onCall('CreateVolume', handle, Infinity);
}

describe('a create still outlasts an error after waiting longer than giveUpAfter', () => {
  it('for our own pacing (R17)', async () => {
    const world = createWorld({ settings: { buckets: { CreateVolume: { size: 2, refillPerSecond: 0.1 } } } });
    refuseEachCreateOnce(world);
    const documents = Array.from({ length: 20 }, (_, index) => manifest('Volume', `data-${index}`, SPEC));
    await world.call('apply', { documents });
    await world.advance('2m');
    expect(ids(world).length).toBeLessThan(10);
    await world.advance('20m');
    expect(ids(world)).toHaveLength(20);
  });

  it('for write conflicts to end (R17)', async () => {
    const world = createWorld();
    refuseEachCreateOnce(world);
    const { store } = world.deployment;
    const until = world.now() + 3 * MINUTE;
    watch(world, async ({ action, input }, proceed) => {
      const intent = action === 'write' && input[0].find(({ put }) => put?.body.intent)?.put;
      if (intent && world.now() < until) {
        await store.write([{ put: { ...store.peek(intent), revision: `${intent.revision}-rival` } }]);
      }
      return proceed();
    });
    await world.apply('data', SPEC);
    await world.advance('2m');
    expect(ids(world)).toEqual([]);
    await world.advance('10m');
    expect(ids(world)).toHaveLength(1);
  });

  it('for a host (R17)', async () => {
    const world = createWorld();
    refuseEachCreateOnce(world);
    await world.apply('data', { ...SPEC, attach: { tags: { Name: 'db' } } });
    await world.advance('10m');
    expect(ids(world)).toEqual([]);
    const instanceId = world.launch({ tags: { Name: 'db' } });
    await world.advance('10m');
    expect(world.ec2.volumes()).toMatchObject([{ attachments: [{ instanceId }] }]);
  });
});

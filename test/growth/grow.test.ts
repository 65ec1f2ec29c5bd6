import { describe, expect, it } from 'vitest';
import { expectPoolsToAddUp, mutations, usedGiB } from '../support/fleet.js';
import { createWorld } from '../support/world.js';

async function start(spec = {}, pools = {}) {
  const world = createWorld();
  for (const [name, capacity] of Object.entries(pools)) await world.apply(name, { capacity }, 'Pool');
  const { volumeId } = await world.ready('data', { size: '10Gi', ...spec });
  const grow = (request) => world.call('grow', { name: 'data', ...request });
  const sizeAfter = async (duration) => {
    await world.advance(duration);
    expectPoolsToAddUp(world);
    return world.ec2.volume(volumeId).sizeGiB;
  };
  return { world, grow, sizeAfter };
}
const modifications = (world) => mutations(world).filter((action) => action === 'ModifyVolume').length;

describe('growth by a delta', () => {
  it.each([
    [{ by: '5Gi' }, 15],
    [{ by: '25%' }, 13],
    [{ to: '40Gi' }, 40],
  ])('%j gives %i GiB, which the old manifest does not undo', async (request, sizeGiB) => {
    const { world, grow, sizeAfter } = await start();
    expect(await grow(request)).toMatchObject({ sizeGiB, appliesAt: new Date(world.now()).toISOString() });
    await world.apply('data', { size: '10Gi', tags: { edited: 'yes' } });
    expect(await sizeAfter('1m')).toBe(sizeGiB);
  });

  it('counts a request id once, before and after it is applied', async () => {
    const { grow, sizeAfter } = await start();
    const request = { by: '5Gi', requestId: 'job-1' };
    await grow(request);
    await grow(request);
    await sizeAfter('1m');
    await grow({ by: '1Gi' });
    expect(await grow(request)).toMatchObject({ sizeGiB: 15 });
    expect(await sizeAfter('1m')).toBe(16);
  });

  it('counts once when its write was stored and seemed to fail (R12)', async () => {
    const { world, grow, sizeAfter } = await start();
    await world.advance('2m30s');
    world.onCall('write', async (proceed) => {
      await proceed();
      await world.deployment.request({ op: 'retry', name: 'data' });
      return false;
    });
    await grow({ by: '5Gi' });
    expect(await sizeAfter('1m')).toBe(15);
  });

  it('counts each of several concurrent requests', async () => {
    const { world, sizeAfter } = await start();
    const requests = [1, 2, 3, 4].map((gib) => world.deployment.request({ op: 'grow', name: 'data', by: `${gib}Gi` }));
    await world.rig.finish(Promise.all(requests));
    expect(await sizeAfter('1m')).toBe(20);
  });

  it("merges those that wait for EC2's budget into one call, and says when (R11)", async () => {
    const { world, grow, sizeAfter } = await start();
    for (let count = 0; count < 4; count++) {
      await grow({ by: '1Gi' });
      await world.advance('1m');
    }
    await grow({ by: '10Gi' });
    const { sizeGiB, appliesAt } = await grow({ by: '6Gi' });
    expect(sizeGiB).toBe(30);
    await world.rig.runUntil(Date.parse(appliesAt) - 1);
    expect(modifications(world)).toBe(4);
    expect(await sizeAfter('1m')).toBe(30);
    expect(modifications(world)).toBe(5);
  });

  it.each([
    [{ to: '5Gi' }, /ebsctl shrink/],
    [{ by: '64Ti' }, /65,?536/],
    [{ by: '1Gi', from: 'nowhere' }, /no Pool named nowhere/],
  ])('refuses %j', async (request, message) => {
    const { grow, sizeAfter } = await start();
    await expect(grow(request)).rejects.toThrow(message);
    expect(await sizeAfter('1m')).toBe(10);
  });
});

describe('growth from a pool', () => {
  const POOLS = { home: '12Gi', spare: '20Gi' };
  const use = async (world) => [await usedGiB(world, 'home'), await usedGiB(world, 'spare')];

  it('charges each pool its share, and returns both', async () => {
    const { world, grow, sizeAfter } = await start({ pool: 'home' }, POOLS);
    await world.call('pause');
    await grow({ by: '5Gi', from: 'spare' });
    await grow({ by: '2Gi' });
    await world.call('resume');
    expect(await sizeAfter('1m')).toBe(17);
    expect(modifications(world)).toBe(1);
    expect((await world.status('data')).charges).toEqual([
      { pool: 'home', sizeGiB: 12 },
      { pool: 'spare', sizeGiB: 5 },
    ]);
    await expect(world.call('delete', { kind: 'Pool', name: 'spare' })).rejects.toThrow(/5 GiB/);
    await world.delete('data');
    await world.advance('5m');
    expect(await use(world)).toEqual([0, 0]);
  });

  it('waits with a reason when it does not fit, and goes ahead when it does', async () => {
    const { world, grow, sizeAfter } = await start({ pool: 'home' }, POOLS);
    expect((await grow({ by: '5Gi' })).appliesAt).toBeUndefined();
    expect(await sizeAfter('1h')).toBe(10);
    expect((await world.status('data')).reason).toBe('PoolFull');
    await world.apply('home', { capacity: '15Gi' }, 'Pool');
    expect(await sizeAfter('30s')).toBe(15);
  });

  it.each([
    ['called off', { to: '10Gi' }, 10, [10, 0]],
    ['lowered', { to: '12Gi' }, 12, [12, 0]],
    ['sent to another pool', { to: '15Gi', from: 'spare' }, 15, [10, 5]],
  ])('can be %s while it waits', async (_how, request, sizeGiB, used) => {
    const { world, grow, sizeAfter } = await start({ pool: 'home' }, POOLS);
    await grow({ by: '5Gi' });
    await world.advance('1m');
    await grow(request);
    expect(await sizeAfter('1m')).toBe(sizeGiB);
    expect(await use(world)).toEqual(used);
    expect((await world.status('data')).phase).toBe('Ready');
  });

  it('returns its reservation when it fails for good, and the volume stays', async () => {
    const { world, grow, sizeAfter } = await start({ pool: 'home' }, POOLS);
    world.refuse('ModifyVolume', 'InvalidParameterValue', 1);
    await grow({ by: '5Gi', from: 'spare' });
    expect(await sizeAfter('1h')).toBe(10);
    expect(await use(world)).toEqual([10, 0]);
    expect((await world.status('data')).reason).toBe('ModificationRefused');
    await grow({ by: '1Gi' });
    expect(await sizeAfter('1m')).toBe(11);
  });
});

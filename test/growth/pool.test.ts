import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { destroy, expectPoolsToAddUp, ids, OURS, readyWithData, usedGiB } from '../support/fleet.js';
import { createWorld, manifest } from '../support/world.js';

async function withPool(spec, options = {}) {
  const world = createWorld(options);
  await world.apply('fast', spec, 'Pool');
  return world;
}
const member = (size, more = {}) => ({ pool: 'fast', size, ...more });

describe('a pool', () => {
  it('gives defaults and zones at creation only, under what the volume says', async () => {
    const defaults = { size: '20Gi', iops: 4000, tags: { team: 'pay', tier: 'gold' } };
    const world = await withPool({ zones: ['us-east-1c'], defaults });
    const { volumeId } = await world.ready('data', { pool: 'fast', tags: { tier: 'tin' } });
    await world.apply('fast', { defaults: { size: '99Gi', type: 'gp2' } }, 'Pool');
    await world.advance('30m');
    const expected = { zone: 'us-east-1c', sizeGiB: 20, iops: 4000, tags: { team: 'pay', tier: 'tin' } };
    expect(world.ec2.volume(volumeId)).toMatchObject(expected);
  });

  it('that fits 50 gives exactly 50 volumes to 200 concurrent requests, and refills to 50', async () => {
    const world = await withPool({ capacity: '500Gi' });
    const request = (index) =>
      world.deployment.request({ op: 'apply', documents: [manifest('Volume', `v${index}`, member('10Gi'))] });
    const answers = await world.rig.finish(Promise.all(Array.from({ length: 200 }, (_, index) => request(index))));
    expect(answers.filter(({ ok }) => !ok)).toEqual([]);
    await world.advance('3m');
    expect(world.ec2.volumes({ deleted: true })).toHaveLength(50);
    expect(await usedGiB(world, 'fast')).toBe(500);
    const { items } = await world.call('list', { kind: 'Volume' });
    expect(items.filter(({ status }) => status.reason === 'PoolFull')).toHaveLength(150);

    const names = world.ec2
      .volumes()
      .slice(0, 10)
      .map(({ tags }) => tags[TAG.name]);
    await world.call('deleteMany', { kind: 'Volume', names });
    await world.advance('3m');
    expect(ids(world)).toHaveLength(50);
    expect(world.ec2.volumes({ deleted: true })).toHaveLength(60);
    expectPoolsToAddUp(world);
  }, 60_000);

  it('gets capacity back only when EC2 confirms that the volume is gone', async () => {
    const world = await withPool({ capacity: '10Gi' });
    const { volumeId } = await world.ready('first', member('10Gi'));
    await world.apply('second', member('10Gi'));
    const stop = world.refuse('DeleteVolume', 'UnauthorizedOperation');
    await world.delete('first');
    await world.advance('1h');
    expect(ids(world)).toEqual([volumeId]);
    expect(await world.status('second')).toMatchObject({ phase: 'Pending', reason: 'PoolFull' });
    expectPoolsToAddUp(world);

    stop();
    await world.until(() => !world.ec2.volume(volumeId));
    await world.advance('30s');
    expect(world.ec2.volumes()).toMatchObject([{ tags: { [TAG.name]: 'second' } }]);
  });

  it.each([
    ['retained', (world) => world.delete('data')],
    ['released', (world) => world.call('release', { name: 'data' })],
  ])('gets capacity back from a volume that is %s, and no more when that is destroyed', async (_how, leave) => {
    const world = await withPool({ capacity: '30Gi' });
    await world.ready('other', member('5Gi'));
    const { volumeId } = await world.ready('data', member('10Gi', { reclaimPolicy: 'Retain' }));
    await leave(world);
    await world.advance('1m');
    expect(await usedGiB(world, 'fast')).toBe(5);

    world.ec2.tag(volumeId, OURS);
    await destroy(world, volumeId);
    await world.advance('5m');
    expect(world.ec2.volume(volumeId)).toBeUndefined();
    expect(await usedGiB(world, 'fast')).toBe(5);
  });

  it('deletes nothing when lowered, and lets those who wait go ahead when raised', async () => {
    const world = await withPool({ capacity: '10Gi' });
    const { volumeId } = await world.ready('first', member('10Gi'));
    await world.apply('fast', { capacity: '0Gi' }, 'Pool');
    await world.apply('second', member('1Gi'));
    await world.advance('1h');
    expect(ids(world)).toEqual([volumeId]);
    expect((await world.status('first')).phase).toBe('Ready');

    await world.apply('fast', { capacity: '11Gi' }, 'Pool');
    await world.advance('10s');
    expect(ids(world)).toHaveLength(2);
  });

  it("charges a snapshot's size, and growth that someone made by hand", async () => {
    const world = await withPool({ capacity: '100Gi' });
    const { volumeId } = await readyWithData(world, 'data', member('1Gi'));
    expect(await usedGiB(world, 'fast')).toBe(10);
    world.ec2.modify(volumeId, { sizeGiB: 40 });
    await world.advance('11m');
    expect(await usedGiB(world, 'fast')).toBe(40);
  });

  it('holds nothing for a volume whose snapshot does not fit', async () => {
    const world = await withPool({ capacity: '9Gi' });
    const fromSnapshot = world.ec2.takeSnapshot(world.ec2.seedVolume({ sizeGiB: 10 }));
    await world.apply('large', member('5Gi', { fromSnapshot }));
    await world.advance('1m');
    await world.ready('small', member('9Gi'));
    expect((await world.status('large')).reason).toBe('PoolFull');
  });

  it('cannot be deleted while it has members, even waiting ones', async () => {
    const world = await withPool({ capacity: '1Gi' });
    const remove = () => world.call('delete', { kind: 'Pool', name: 'fast' });
    await world.apply('data', member('2Gi'));
    await expect(remove()).rejects.toThrow(/still has members/);
    await world.delete('data');
    await world.advance('1m');
    expect(await remove()).toMatchObject({ change: 'deleted' });
  });

  it.each([
    [{ size: '100Gi' }, { autoGrow: { max: '50Gi' } }, /autoGrow.max is 50Gi, below/],
    [{ size: '1Gi', encrypted: false }, { kmsKeyId: 'alias/pay' }, /encrypted: true/],
    [{ type: 'gp2' }, { size: '10Gi', iops: 4000 }, /gp2/],
    [{}, {}, /size is missing/],
  ])('with the defaults %j refuses %j', async (defaults, spec, message) => {
    const world = await withPool({ defaults });
    await expect(world.apply('data', { pool: 'fast', ...spec })).rejects.toThrow(message);
    expect(await world.names()).toEqual([]);
  });
});

import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { destroy, foreign, handedOver, holders, ids, KEEP, mutations, OURS, unclaimed } from '../support/fleet.js';
import { createWorld } from '../support/world.js';

const ourKeys = (world, volumeId) =>
  Object.keys(world.ec2.volume(volumeId).tags).filter((key) => key.startsWith('ebs-reconciler:'));

describe('release', () => {
  it('removes our tags and forgets the volume, attached as it is', async () => {
    const world = createWorld();
    const instance = world.launch();
    const spec = { size: '5Gi', attach: { instance }, mount: { path: '/data' }, tags: { team: 'pay' }, ttl: '1h' };
    const { volumeId } = await world.ready('data', spec);
    await world.advance('1s');
    const since = world.now();

    await world.call('release', { name: 'data' });
    await world.advance('2h');

    expect(mutations(world, since)).toEqual(['DeleteTags']);
    expect(world.ec2.volume(volumeId).tags).toEqual({ team: 'pay' });
    expect(holders(world, volumeId)).toEqual([instance]);
    expect(await world.names()).toEqual([]);
    expect(await unclaimed(world)).toEqual([]);
  });

  it('undoes an import exactly, and leaves a keep tag', async () => {
    const world = createWorld();
    const volumeId = foreign(world, { tags: { Name: 'db', ...KEEP } });
    const before = world.ec2.volume(volumeId);
    world.ec2.tag(volumeId, OURS);
    await world.ready('old', { volumeId });
    await world.call('release', { name: volumeId });
    await world.advance('1m');
    expect(world.ec2.volume(volumeId)).toEqual(before);
  });

  it('untags an unclaimed volume, which frees its name', async () => {
    const world = createWorld();
    const volumeId = handedOver(world, { tags: { [TAG.name]: 'data', [TAG.uid]: 'earlier' } });
    await world.apply('data', { size: '1Gi' });
    await world.advance('1m');
    await world.call('release', { name: volumeId });
    await world.advance('10m');
    expect(ourKeys(world, volumeId)).toEqual([]);
    expect(await world.names()).toEqual(['data']);
    expect(ids(world)).toHaveLength(2);
  });

  it("leaves another deployment's tags alone", async () => {
    const world = createWorld();
    await world.call('release', { name: foreign(world, { tags: { [TAG.deployment]: 'prod' } }) });
    await world.advance('10m');
    expect(mutations(world)).toEqual([]);
  });

  it('untags a volume whose create was still in doubt (R3)', async () => {
    const world = createWorld();
    world.landLate('CreateVolume', '2m');
    await world.apply('data', { size: '1Gi' });
    await world.advance('1s');
    await world.call('release', { name: 'data' });
    await world.advance('30m');
    expect(ids(world).map((id) => ourKeys(world, id))).toEqual([[]]);
  });

  it('holds the volume while an untagging may still land (R9)', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '1Gi' });
    world.landLate('DeleteTags', '3m');
    await world.call('release', { name: 'data' });
    await world.advance('1m');
    await expect(world.apply('again', { volumeId })).rejects.toThrow(/belongs to the record data/);
    await world.advance('10m');
    expect(await world.names()).toEqual([]);
  });

  it('takes over from a delete that is blocked, and cannot be turned back into one', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '1Gi', zone: 'us-east-1a' });
    world.ec2.attach(volumeId, world.ec2.launch());
    await world.delete('data');
    await world.advance('1m');
    const stop = world.refuse('DeleteTags', 'UnauthorizedOperation');
    await world.call('release', { name: 'data' });
    await expect(world.delete('data')).rejects.toThrow(/being released/);
    stop();
    world.ec2.detach(volumeId);
    await world.advance('30m');
    expect(ourKeys(world, volumeId)).toEqual([]);
  });

  it('is refused for a volume in the trash', async () => {
    const world = createWorld();
    const volumeId = handedOver(world);
    await destroy(world, volumeId, { grace: '1d' });
    await expect(world.call('release', { name: volumeId })).rejects.toThrow(/ebsctl restore/);
  });
});

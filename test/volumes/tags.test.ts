import { expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { ourChanges } from '../support/ec2-truth.js';
import { createWorld } from '../support/world.js';

async function tagged(tags) {
  const world = createWorld();
  const { volumeId } = await world.ready('data', { size: '1Gi', tags });
  const plainTags = () =>
    Object.fromEntries(
      Object.entries(world.ec2.volume(volumeId).tags).filter(([key]) => !key.startsWith('ebs-reconciler:')),
    );
  return { world, volumeId, plainTags };
}

it('tags a volume in the call that creates it', async () => {
  const { world, volumeId } = await tagged({ team: 'a*?\\', empty: '' });
  const { uid } = (await world.get('data')).metadata;
  await world.advance('25m');
  expect(world.ec2.volume(volumeId).tags).toMatchObject({
    team: 'a*?\\',
    empty: '',
    [TAG.deployment]: 'default',
    [TAG.name]: 'data',
    [TAG.uid]: uid,
  });
  expect(ourChanges(world)).toHaveLength(1);
});

it("follows the spec's tags, and leaves other people's", async () => {
  const { world, volumeId, plainTags } = await tagged({ team: 'a', old: 'x' });
  world.ec2.tag(volumeId, { backup: 'daily' });
  await world.ready('data', { size: '1Gi', tags: { team: 'b', fresh: 'y' } });
  expect(plainTags()).toEqual({ team: 'b', fresh: 'y', backup: 'daily' });
  await world.ready('data', { size: '1Gi' });
  expect(plainTags()).toEqual({ backup: 'daily' });
});

it('puts back a tag that someone changed or removed', async () => {
  const { world, volumeId, plainTags } = await tagged({ team: 'a', env: 'prod' });
  world.ec2.tag(volumeId, { team: 'b' });
  world.ec2.untag(volumeId, 'env', TAG.uid);
  await world.advance('11m');
  expect(plainTags()).toEqual({ team: 'a', env: 'prod' });
  expect(world.ec2.volume(volumeId).tags).toHaveProperty([TAG.uid]);
});

it('removes a tag whose write had lost its reply', async () => {
  const { world, plainTags } = await tagged({});
  world.loseReply('CreateTags');
  await world.apply('data', { size: '1Gi', tags: { team: 'a' } });
  await world.until(() => plainTags().team);
  await world.apply('data', { size: '1Gi' });
  await world.advance('7m');
  expect(plainTags()).toEqual({});
});

it('removes a tag whose write lands after the spec has dropped it (R9)', async () => {
  const { world, plainTags } = await tagged({});
  world.landLate('CreateTags', '3m');
  await world.apply('data', { size: '1Gi', tags: { team: 'a' } });
  await world.advance('1s');
  await world.apply('data', { size: '1Gi' });
  await world.advance('30m');
  expect(plainTags()).toEqual({});
});

it("changes nothing once the deployment's tag is gone, and says how to hand it back", async () => {
  const { world, volumeId } = await tagged({});
  world.ec2.untag(volumeId, TAG.deployment);
  await world.apply('data', { size: '2Gi', tags: { team: 'a' } });
  await world.advance('1h');
  expect(ourChanges(world)).toHaveLength(1);
  expect(await world.status('data')).toMatchObject({
    reason: 'NeedsHandOver',
    message: expect.stringContaining('create-tags'),
  });
});

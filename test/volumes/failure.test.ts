import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { expectPoolsToAddUp, handedOver, holders, ids, mutations, usedGiB } from '../support/fleet.js';
import { createWorld, refusal } from '../support/world.js';

async function start(spec = {}, options = {}) {
  const world = createWorld(options);
  await world.apply('fast', { capacity: '10Gi' }, 'Pool');
  return { world, spec: { pool: 'fast', size: '10Gi', ...spec } };
}
const phase = async (world, name = 'data') => (await world.status(name)).phase;

describe('a volume that was never Ready', () => {
  it('fails at once on a permanent error, and the next in line gets its capacity', async () => {
    const { world, spec } = await start({ zone: 'us-east-1a' });
    world.refuse('CreateVolume', 'VolumeTypeNotAvailableInZone', 1);
    await world.apply('data', spec);
    await world.apply('next', spec);
    await world.advance('15s');
    const message = expect.stringContaining('VolumeTypeNotAvailableInZone');
    expect(world.events('Volume Failed')).toMatchObject([{ name: 'data', message }]);
    expect(world.ec2.volumes()).toMatchObject([{ tags: { [TAG.name]: 'next' } }]);
  });

  it('fails after giveUpAfter of errors, and gives back its volume and capacity', async () => {
    const { world, spec } = await start({ giveUpAfter: '10m' });
    world.refuse('AttachVolume', 'AttachmentLimitExceeded');
    await world.apply('data', { ...spec, attach: { instance: world.launch() } });
    await world.advance('9m');
    expect(await phase(world)).toBe('Pending');
    expect(await usedGiB(world, 'fast')).toBe(10);
    await world.advance('10m');
    expect(await world.status('data')).toMatchObject({ phase: 'Failed', reason: 'AttachmentLimit' });
    expect(ids(world)).toEqual([]);
    expect(await usedGiB(world, 'fast')).toBe(0);
    expect(world.events('Volume Failed')).toHaveLength(1);
  });

  it('undoes its attachment', async () => {
    const { world, spec } = await start({ mount: { path: '/data' } });
    world.refuse('SendCommand', 'InvalidParameters', 1);
    await world.apply('data', { ...spec, attach: { instance: world.launch() } });
    await world.advance('30m');
    expect(mutations(world)).toContain('AttachVolume');
    expect(await phase(world)).toBe('Failed');
    expect(ids(world)).toEqual([]);
  });

  it('names a key that it may not use, and leaks nothing', async () => {
    const { world, spec } = await start({ kmsKeyId: 'alias/pay' });
    world.ec2.setKeyState('alias/pay', 'disabled');
    await world.apply('data', spec);
    await world.advance('40m');
    expect(await world.status('data')).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining('alias/pay'),
    });
    expect(ids(world)).toEqual([]);
    expect(await usedGiB(world, 'fast')).toBe(0);
  });

  it.each([
    ['retry', (world) => world.call('retry', { name: 'data' })],
    ['a changed spec', (world, spec) => world.apply('data', { ...spec, size: '9Gi' })],
  ])('starts over on %s, and not on an identical apply', async (_what, again) => {
    const { world, spec: base } = await start();
    const instance = world.launch();
    const spec = { ...base, attach: { instance } };
    world.refuse('AttachVolume', 'InvalidParameterCombination', 1);
    await world.apply('data', spec);
    await world.advance('10m');
    await world.apply('data', spec);
    await world.advance('30m');
    expect(ids(world)).toEqual([]);

    await again(world, spec);
    await world.advance('1m');
    expect(world.ec2.volumes()).toMatchObject([{ attachments: [{ instanceId: instance }] }]);
    expectPoolsToAddUp(world);
  });

  it('leaks nothing when it is retried in the middle of its rollback', async () => {
    const { world, spec } = await start();
    world.refuse('AttachVolume', 'InvalidParameterCombination', 1);
    await world.apply('data', { ...spec, attach: { instance: world.launch() } });
    await world.until(() => world.ec2.snapshots().length > 0);
    await world.call('retry', { name: 'data' });
    await world.advance('15m');
    expect(await world.status('data')).toMatchObject({ phase: 'Ready', volumeId: ids(world).join() });
    expect(await usedGiB(world, 'fast')).toBe(10);
  });

  it.each([
    ['a host', { attach: { tags: { Name: 'db' } } }, (world) => world.launch({ tags: { Name: 'db' } })],
    ['its pool', { size: '20Gi' }, (world) => world.apply('fast', {}, 'Pool')],
  ])('waits for %s as long as it takes', async (_what, more, relieve) => {
    const { world, spec } = await start({ giveUpAfter: '1m', ...more });
    await world.apply('data', spec);
    await world.advance('1h');
    await relieve(world);
    await world.advance('6m');
    expect(await phase(world)).toBe('Ready');
  });

  it.each([
    ['CreateVolume', 'RequestLimitExceeded'],
    ['SendCommand', 'InvalidInstanceId'],
  ])('outlasts %s being answered with %s (R17)', async (action, code) => {
    const { world, spec } = await start({ giveUpAfter: '1m', mount: { path: '/data' } });
    const stop = world.refuse(action, code);
    await world.apply('data', { ...spec, attach: { instance: world.launch() } });
    await world.advance('10m');
    stop();
    await world.advance('6m');
    expect(await phase(world)).toBe('Ready');
  });

  it('is kept if it was imported, whatever its reclaimPolicy (R17)', async () => {
    const { world, spec } = await start({ reclaimPolicy: 'Delete' });
    const volumeId = handedOver(world);
    world.refuse('AttachVolume', 'InvalidParameterCombination');
    await world.apply('data', { ...spec, volumeId, attach: { instance: world.launch() } });
    await world.advance('1h');
    expect(await phase(world)).toBe('Failed');
    expect(ids(world)).toEqual([volumeId]);
    expect(await usedGiB(world, 'fast')).toBe(0);
  });

  it('is not pulled from someone else who attached it (R10)', async () => {
    const { world, spec } = await start();
    const other = world.ec2.launch();
    world.onCall('AttachVolume', (_proceed, { input }) => {
      world.ec2.attach(input.VolumeId, other);
      throw refusal('InvalidParameterCombination');
    });
    await world.apply('data', { ...spec, attach: { instance: world.launch() } });
    await world.advance('1h');
    expect(await phase(world)).toBe('Failed');
    expect(holders(world, ids(world)[0])).toEqual([other]);
  });
});

it('never rolls back a volume that has been Ready', async () => {
  const { world, spec } = await start({ giveUpAfter: '1m' });
  const { volumeId } = await world.ready('data', { ...spec, zone: 'us-east-1a' });
  world.refuse('AttachVolume', 'InvalidParameterCombination');
  await world.apply('data', { ...spec, attach: { instance: world.launch() } });
  await world.advance('2h');
  expect(await world.status('data')).toMatchObject({ phase: 'Updating', reason: 'CallFailed' });
  expect(ids(world)).toEqual([volumeId]);
});

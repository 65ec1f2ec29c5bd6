import { describe, expect, it } from 'vitest';
import { hostTag } from '../../functions/core/ebs/tags.js';
import { holders, ourChanges } from '../support/ec2-truth.js';
import { createWorld, manifest } from '../support/world.js';

const on = (instance, more = {}) => ({ size: '1Gi', attach: { instance, ...more } });

async function attached(options = {}, policy = {}) {
  const world = createWorld(options);
  const host = world.launch();
  const { volumeId } = await world.ready('data', on(host, policy));
  return { world, host, volumeId };
}

/** EC2 takes the detach, and the guest does not let go. */
async function stuck(policy?) {
  const made = await attached({}, policy);
  made.world.hosts.setHung(made.host, true);
  return made;
}

const forced = (world) => ourChanges(world, 'DetachVolume').filter(({ input }) => input.Force);

describe('attaching', () => {
  it("creates the volume in its host's zone, and does not let it die with the host", async () => {
    const world = createWorld();
    const host = world.launch({ zone: 'us-east-1c' });
    const { volumeId, device } = await world.ready('data', on(host));
    expect(world.ec2.volume(volumeId)).toMatchObject({
      zone: 'us-east-1c',
      attachments: [{ instanceId: host, device }],
    });

    world.ec2.terminate(host);
    await world.advance('1h');
    expect(world.ec2.volume(volumeId).state).toBe('available');
    expect((await world.status('data')).reason).toBe('HostGone');
  });

  it('gives twenty volumes on one host a device each', async () => {
    const world = createWorld();
    const host = world.launch();
    await world.call('apply', {
      documents: Array.from({ length: 20 }, (_, n) => manifest('Volume', `v${n}`, on(host))),
    });
    await world.advance('1m');
    expect(world.ec2.volumes().map(({ id }) => holders(world, id))).toEqual(Array(20).fill([host]));
  });

  it('waits for a host to opt in', async () => {
    const world = createWorld();
    const host = world.ec2.launch();
    await world.apply('data', on(host));
    await world.advance('1h');
    expect(ourChanges(world, 'AttachVolume')).toEqual([]);
    expect((await world.status('data')).reason).toBe('HostNotOptedIn');

    world.ec2.tag(host, { [hostTag('default')]: '' });
    await world.advance('6m');
    expect(holders(world, world.ec2.volumes()[0].id)).toEqual([host]);
  });

  it('changes nothing for a host in another zone than the one declared', async () => {
    const world = createWorld();
    await world.apply('data', { ...on(world.launch()), zone: 'us-east-1b' });
    await world.advance('1h');
    expect((await world.status('data')).reason).toBe('ZoneMismatch');
    expect(ourChanges(world)).toEqual([]);
  });

  it('detaches an attach that sticks, and tries another device name', async () => {
    const world = createWorld();
    world.cloud.injectOnce('stuckAttach');
    await world.apply('data', on(world.launch()));
    await world.advance('5m');
    const [first, second] = ourChanges(world, 'AttachVolume').map(({ input }) => input.Device);
    expect(second).not.toBe(first);
    expect(world.ec2.volumes()).toMatchObject([{ attachments: [{ device: second, state: 'attached' }] }]);
  });

  it('names a full host, retries slowly, and attaches once a slot is free', async () => {
    const world = createWorld({ model: { attachmentSlots: 2 } });
    const [host, other] = [world.launch(), world.ec2.seedVolume()];
    world.ec2.attach(other, host);
    const { volumeId } = await world.ready('data', { size: '1Gi', zone: 'us-east-1a' });
    await world.call('attach', { name: 'data', instance: host });
    await world.advance('1h');
    expect((await world.status('data')).reason).toBe('AttachmentLimit');
    expect(world.cloud.counts.calls.AttachVolume).toBeLessThan(25);

    world.ec2.detach(other);
    await world.advance('6m');
    expect(holders(world, volumeId)).toEqual([host]);
  });

  it.each([true, false])('attaches again what someone detached, with events: %s', async (events) => {
    const { world, host, volumeId } = await attached({ events });
    await world.advance('1m');
    world.ec2.detach(volumeId);
    await world.advance('12m');
    expect(holders(world, volumeId)).toEqual([host]);
  });

  it('deletes a scratch volume whose host ends before the attach', async () => {
    const world = createWorld();
    const host = world.launch();
    await world.apply('data', on(host, { onHostGone: 'Delete' }));
    await world.until(() => world.ec2.volumes().length > 0);
    world.ec2.terminate(host);
    await world.advance('10m');
    expect([world.ec2.volumes(), await world.names()]).toEqual([[], []]);
  });

  it('keeps a scratch volume whose host only stops', async () => {
    const { world, host, volumeId } = await attached({}, { onHostGone: 'Delete' });
    world.ec2.stop(host);
    await world.advance('2h');
    expect(holders(world, volumeId)).toEqual([host]);
  });
});

describe('moving to another host', () => {
  it('goes there and back', async () => {
    const { world, host, volumeId } = await attached();
    for (const instance of [world.launch(), host]) {
      await world.call('attach', { name: 'data', instance });
      await world.advance('30s');
      expect(holders(world, volumeId)).toEqual([instance]);
    }
  });

  it.each([
    ['does not exist', () => 'i-0123456789abcdef0'],
    ['is in another zone', (world) => world.launch({ zone: 'us-east-1b' })],
    ['has not opted in', (world) => world.ec2.launch()],
  ])('leaves the volume where it is if the new host %s', async (_, pick) => {
    const { world, host, volumeId } = await attached();
    await world.apply('data', on(pick(world)));
    await world.advance('1h');
    expect(holders(world, volumeId)).toEqual([host]);
    expect((await world.status('data')).phase).toBe('Updating');
  });

  it('does not attach again while a detach in doubt may land (R9)', async () => {
    const { world, host, volumeId } = await attached();
    world.landLate('DetachVolume', '3m');
    await world.call('detach', { name: 'data' });
    await world.advance('1s');
    await world.call('attach', { name: 'data', instance: host });
    for (let seconds = 0; seconds < 240; seconds += 10) {
      await world.advance('10s');
      expect((await world.status('data')).phase).toBe('Updating');
    }
    expect(ourChanges(world, 'AttachVolume')).toHaveLength(1);
    await world.advance('3m');
    expect(holders(world, volumeId)).toEqual([host]);
  });

  it('does not call a volume detached while an attach in doubt may land (R9)', async () => {
    const world = createWorld({ events: false });
    const { volumeId } = await world.ready('data', { size: '1Gi', zone: 'us-east-1a' });
    world.landLate('AttachVolume', '3m');
    await world.call('attach', { name: 'data', instance: world.launch() });
    await world.advance('1s');
    await world.apply('data', { size: '1Gi', zone: 'us-east-1a' });
    await world.advance('4m');
    expect((await world.status('data')).phase).toBe('Updating');
    await world.advance('3m');
    expect(ourChanges(world, 'AttachVolume')).toHaveLength(1);
    expect(holders(world, volumeId)).toEqual([]);
  });
});

describe("someone else's attachment", () => {
  it('is told from ours whose reply was lost (R10)', async () => {
    const world = createWorld();
    world.loseReply('AttachVolume');
    const { volumeId } = await world.ready('data', on(world.launch()));
    const next = world.launch();
    await world.apply('data', on(next));
    await world.advance('7m');
    expect(holders(world, volumeId)).toEqual([next]);
  });

  it('blocks us until a person consents (R10)', async () => {
    const world = createWorld();
    const [theirs, ours] = [world.launch(), world.launch()];
    const { volumeId } = await world.ready('data', { size: '1Gi', zone: 'us-east-1a' });
    world.ec2.attach(volumeId, theirs);
    await world.apply('data', on(ours, { forceDetachAfter: '1m' }));
    await world.advance('3h');
    expect(holders(world, volumeId)).toEqual([theirs]);
    expect(await world.status('data')).toMatchObject({
      reason: 'ForeignAttachment',
      message: expect.stringContaining(theirs),
    });

    await world.call('detach', { name: 'data' });
    await world.advance('1m');
    expect(holders(world, volumeId)).toEqual([ours]);
  });

  it('is left alone on a volume that wants no host, whatever was consented to earlier (R10)', async () => {
    const { world, host, volumeId } = await attached();
    await world.call('detach', { name: 'data', force: true });
    await world.advance('1m');
    expect(holders(world, volumeId)).toEqual([]);
    world.ec2.attach(volumeId, host);
    await world.advance('1h');
    expect(holders(world, volumeId)).toEqual([host]);
  });

  it('is not taken for ours when it follows ours on the same host and device (R10)', async () => {
    const { world, host, volumeId } = await attached();
    const { device } = await world.status('data');
    await world.call('detach', { name: 'data' });
    await world.until(() => holders(world, volumeId).length === 0);
    world.ec2.attach(volumeId, host, { device });
    await world.delete('data');
    await world.advance('1h');
    expect(holders(world, volumeId)).toEqual([host]);
  });
});

describe('a detach that sticks', () => {
  it('is forced only by consent (R10)', async () => {
    const { world, host, volumeId } = await stuck();
    await world.call('detach', { name: 'data' });
    await world.advance('6h');
    expect([forced(world), holders(world, volumeId)]).toEqual([[], [host]]);
    expect(await world.status('data')).toMatchObject({
      reason: 'DetachStuck',
      message: expect.stringContaining('--force'),
    });

    await world.call('detach', { name: 'data', force: true });
    await world.advance('2m');
    expect(holders(world, volumeId)).toEqual([]);
  });

  it('is not forced by a delete with --detach (R10)', async () => {
    const { world, host, volumeId } = await stuck();
    await world.delete('data', { detach: true });
    await world.advance('6h');
    expect([forced(world), holders(world, volumeId)]).toEqual([[], [host]]);
  });

  it('is forced after forceDetachAfter, and no sooner', async () => {
    const { world, host, volumeId } = await stuck({ forceDetachAfter: '10m' });
    const next = world.launch();
    await world.call('attach', { name: 'data', instance: next });
    await world.advance('9m50s');
    expect([forced(world), holders(world, volumeId)]).toEqual([[], [host]]);
    await world.advance('2m');
    expect(holders(world, volumeId)).toEqual([next]);
  });

  it('is not forced by a consent that was for an earlier attachment (R10)', async () => {
    const { world, host, volumeId } = await stuck();
    await world.call('detach', { name: 'data', force: true });
    await world.advance('3m');
    await world.ready('data', on(host));
    await world.apply('data', { size: '1Gi' });
    await world.advance('1h');
    expect([forced(world).length, holders(world, volumeId)]).toEqual([1, [host]]);
  });
});

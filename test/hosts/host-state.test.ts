import { describe, expect, it } from 'vitest';
import { done, expectInService, holders, MOUNT, pulled, served } from '../support/served.js';
import { createWorld, refusal } from '../support/world.js';

const inJournal = (world, name) => world.cloud.journal.filter(({ action }) => action === name);
const history = async (world) => (await world.status('data')).history.map(({ reason }) => reason);
const forced = (world) => done(world, 'DetachVolume').filter(({ input }) => input.Force);

/** `data` is in service on `host`, which it names by id. */
async function onInstance(more = {}, policy = {}) {
  const world = createWorld();
  const [host, other] = [world.launch(), world.launch()];
  const spec = { size: '10Gi', attach: { instance: host, ...policy }, mount: MOUNT, ...more };
  const { volumeId } = await world.ready('data', spec);
  world.hosts.write(volumeId, { id: 'first' });
  const moveToOther = () => world.apply('data', { ...spec, attach: { ...spec.attach, instance: other } });
  return { world, host, other, spec, volumeId, moveToOther };
}

describe('a hibernated host', () => {
  it('keeps its disk until it runs again and has unmounted', async () => {
    const { world, host, other, volumeId, moveToOther } = await onInstance();
    world.ec2.hibernate(host);
    await moveToOther();
    await world.advance('2h');
    expect(holders(world, volumeId)).toEqual([host]);
    expect(await world.status('data')).toMatchObject({
      reason: 'HostNotReady',
      message: expect.stringMatching(/is hibernated.*ebsctl detach data --force/),
    });

    world.ec2.start(host);
    await world.advance('10m');
    await expectInService(world);
    expect([holders(world, volumeId), pulled(world)]).toEqual([[other], []]);
  });

  it("keeps a disk that its owner mounted, through the volume's deletion", async () => {
    const { world, host, volumeId } = await onInstance({ mount: undefined });
    world.hosts.mount(volumeId, '/own');
    world.ec2.hibernate(host);
    await world.delete('data');
    await world.advance('2h');
    expect([holders(world, volumeId), pulled(world)]).toEqual([[host], []]);
  });

  it.each(['forceDetachAfter', 'the advised command'])('D7: gives way to %s, with a check', async (how) => {
    const policy = how === 'forceDetachAfter' ? { forceDetachAfter: '10m' } : {};
    const { world, host, other, volumeId, moveToOther } = await onInstance({}, policy);
    world.ec2.hibernate(host);
    await moveToOther();
    await world.advance('9m');
    expect(holders(world, volumeId)).toEqual([host]);
    if (how !== 'forceDetachAfter') await world.call('detach', { name: 'data', force: true });
    await world.advance('10m');
    await expectInService(world);
    expect([holders(world, volumeId), done(world, 'CheckFilesystem').length]).toEqual([[other], 1]);
  });

  it('gets no new volume until it runs again', async () => {
    const world = createWorld();
    const host = world.launch();
    world.ec2.hibernate(host);
    await world.apply('data', { size: '10Gi', attach: { instance: host }, mount: MOUNT });
    await world.advance('1h');
    expect(inJournal(world, 'AttachedWhileHibernated')).toEqual([]);
    expect((await world.status('data')).message).toContain('hibernated');
    world.ec2.start(host);
    await world.advance('10m');
    await expectInService(world, []);
  });

  it('does not get back a volume that someone detached from it', async () => {
    const { world, host, volumeId } = await onInstance();
    world.ec2.hibernate(host);
    world.ec2.detach(volumeId);
    await world.advance('1h');
    expect(holders(world, volumeId)).toEqual([]);
  });

  it('takes no volume away from the host where it serves', async () => {
    const { world, host, other, moveToOther } = await onInstance();
    world.ec2.hibernate(other);
    await moveToOther();
    await world.advance('1h');
    expect(world.hosts.services(host)).toEqual(['db']);
  });

  it('serves again after it resumes', async () => {
    const { world, host } = await served();
    world.ec2.hibernate(host);
    await world.advance('2h');
    expect((await world.status('data')).reason).toBe('HostStopped');
    world.ec2.start(host);
    await world.advance('10m');
    await expectInService(world);
  });
});

describe('a mount that checks the filesystem, sent to an agent that does not answer', () => {
  async function sentToHungHost() {
    const setup = await onInstance({}, { forceDetachAfter: '1m' });
    const { world, host, other, moveToOther } = setup;
    world.hosts.setHung(host, true);
    world.hosts.setHung(other, true);
    await moveToOther();
    return setup;
  }

  it('is reported within minutes', async () => {
    const { world } = await sentToHungHost();
    await world.advance('15m');
    expect((await world.status('data')).reason).toBe('AgentUnreachable');
  });

  it('is sent again by retry, even if SSM says that it began', async () => {
    const { world, other } = await sentToHungHost();
    const startedAt = new Date(world.now()).toISOString();
    const stop = world.onCall(
      'GetCommandInvocation',
      async (proceed) => ({ ...(await proceed()), ExecutionStartDateTime: startedAt }),
      Infinity,
    );
    await world.advance('1h');
    expect((await world.status('data')).reason).toBe('Mounting');
    const before = done(world, 'SendCommand').length;
    await world.call('retry', { name: 'data' });
    await world.advance('10s');
    expect(done(world, 'SendCommand').slice(before)).toMatchObject([{ input: { InstanceIds: [other] } }]);
    stop();
  });
});

describe('D1: a DetachVolume that EC2 does not take', () => {
  const unavailable = () => Promise.reject(refusal('Unavailable', 'The server is overloaded.', 503));
  const throttled = () => Promise.reject(refusal('RequestLimitExceeded', 'Slow down.', 503));

  it('is named as the cause all along', async () => {
    const { world, moveToOther } = await onInstance();
    world.onCall('DetachVolume', unavailable, Infinity);
    await moveToOther();
    await world.advance('2m');
    for (let looks = 0; looks < 60; looks++) {
      await world.advance('47s');
      expect((await world.status('data')).message).toMatch(/DetachVolume.*Unavailable/);
    }
    expect((await world.call('status')).lastAudit.stuck).toBe(1);
  });

  it.each([
    ['unavailable', unavailable],
    ['throttling', throttled],
  ])('is not followed by a forced one after an hour of EC2 being %s', async (_, reply) => {
    const { world, moveToOther } = await onInstance({}, { forceDetachAfter: '10m' });
    const stop = world.onCall('DetachVolume', reply, Infinity);
    await moveToOther();
    await world.advance('1h');
    stop();
    await world.advance('20m');
    await expectInService(world);
    expect(forced(world)).toEqual([]);
  });

  it.each(['answered', 'unanswered'])('starts the time to force once EC2 has taken one, %s', async (how) => {
    const { world, host, other, volumeId, moveToOther } = await onInstance(
      { mount: undefined },
      { forceDetachAfter: '10m' },
    );
    world.hosts.setHung(host, true);
    const stop = world.onCall('DetachVolume', unavailable, Infinity);
    await moveToOther();
    await world.advance('1h');
    stop();
    if (how === 'unanswered') world.loseReply('DetachVolume');
    await world.until(() => done(world, 'DetachVolume').length > 0);
    await world.advance('9m');
    expect(forced(world)).toEqual([]);
    await world.advance('12m');
    expect(holders(world, volumeId)).toEqual([other]);
  });

  it('has a sibling in AttachVolume, which is named too', async () => {
    const world = createWorld();
    const spec = { size: '10Gi', zone: 'us-east-1a' };
    await world.ready('data', spec);
    world.onCall('AttachVolume', unavailable, Infinity);
    await world.apply('data', { ...spec, attach: { instance: world.launch() } });
    await world.advance('1m');
    for (let looks = 0; looks < 60; looks++) {
      await world.advance('7s');
      expect((await world.status('data')).message).toMatch(/AttachVolume.*Unavailable/);
    }
  });
});

describe('D6: a detach that someone forces in the console', () => {
  it.each([
    ['is left to us', () => {}],
    ['is undone by hand', ({ world, volumeId, host }, device) => world.ec2.attach(volumeId, host, { device })],
    ['comes before a change of host', ({ moveToOther }) => moveToOther()],
  ])('is in the history, and the filesystem is checked, when it %s', async (_, then) => {
    const setup = await onInstance();
    const { world, volumeId } = setup;
    await world.advance('15m');
    const [{ device }] = world.ec2.volume(volumeId).attachments;
    world.ec2.detach(volumeId, { force: true });
    await then(setup, device);
    await world.advance('20m');
    await expectInService(world);
    expect(world.ec2.volume(volumeId).data.filesystem.condition).toBe('clean');
    expect((await history(world)).filter((reason) => reason === 'DetachedWhileMounted')).toHaveLength(1);
  });

  it('is not suspected when the host terminates', async () => {
    const { world, host } = await served();
    await world.advance('15m');
    world.ec2.terminate(host);
    world.launch({ group: 'db' });
    await world.advance('20m');
    await expectInService(world);
    expect(await history(world)).not.toContain('DetachedWhileMounted');
  });
});

describe('R20: a host that DescribeInstances leaves out', () => {
  const hideHosts = (world) => world.onCall('DescribeInstances', async () => ({ Reservations: [] }), Infinity);

  it.each([{ onHostGone: 'Delete' }, {}])('is not gone while our volume is attached to it, with %j', async (policy) => {
    const { world, host, volumeId } = await served({ attach: { autoScalingGroup: 'db', ...policy } });
    const stop = hideHosts(world);
    await world.advance('1h');
    expect([holders(world, volumeId), world.hosts.services(host)]).toEqual([[host], ['db']]);
    stop();
    await world.advance('15m');
    await expectInService(world);
    expect(done(world, 'DetachVolume')).toEqual([]);
  });

  it('is gone once the volume has left it too', async () => {
    const { world, host, volumeId } = await served({ attach: { autoScalingGroup: 'db', onHostGone: 'Delete' } });
    hideHosts(world);
    await world.advance('20m');
    world.ec2.terminate(host);
    await world.advance('1h');
    expect(world.ec2.volume(volumeId)).toBeUndefined();
  });

  it('does not lose its volume to an id that is mistyped meanwhile', async () => {
    const { world, host, spec } = await onInstance();
    hideHosts(world);
    await world.apply('data', { ...spec, attach: { instance: 'i-0123456789abcdef0' } });
    await world.advance('1h');
    expect(world.hosts.services(host)).toEqual(['db']);
  });
});

describe('D7: `detach --force`, where a message advises it', () => {
  it('frees an attach that hangs, and keeps the host in the spec', async () => {
    const world = createWorld();
    const host = world.launch();
    await world.ready('data', { size: '10Gi', zone: 'us-east-1a' });
    world.cloud.injectOnce('stuckAttach');
    world.hosts.setHung(host, true);
    await world.apply('data', { size: '10Gi', zone: 'us-east-1a', attach: { instance: host } });
    await world.advance('5m');
    const { message, volumeId } = await world.status('data');
    expect(message).toContain('ebsctl detach data --force');
    await world.call('detach', { name: 'data', force: true });
    await world.advance('10m');
    expect(world.ec2.volume(volumeId).attachments).toMatchObject([{ instanceId: host, state: 'attached' }]);
  });

  it('lets the volume go on to its next host, whatever the old host refused with', async () => {
    const { world, host, other, volumeId, moveToOther } = await onInstance();
    world.hosts.refuse(host, 'unmount', 'ToolMissing');
    await moveToOther();
    await world.advance('5m');
    expect((await world.status('data')).message).toContain('ebsctl detach data --force');
    await world.call('detach', { name: 'data', force: true });
    await world.advance('10m');
    expect(holders(world, volumeId)).toEqual([other]);
  });
});

import { describe, expect, it } from 'vitest';
import { mounted } from '../support/specs.js';
import { createWorld, timeout } from '../support/world.js';

const database = (instance, more = {}) => ({
  ...mounted(instance),
  mount: { path: '/data', services: ['db'], ...more },
  keepSnapshotFor: '0',
  giveUpAfter: '1m',
});

/** Runs until the first mount has started the service, which then writes. */
async function serving(world, instance) {
  await world.apply('data', database(instance));
  await world.until(() => world.hosts.services(instance).length > 0);
  const [{ id }] = world.ec2.volumes();
  world.hosts.write(id, { id: 'row' });
  return id;
}

describe('a new volume whose mount may have run is not rolled back (R17)', () => {
  it('when an edit that the host refuses replaces a mount whose result is unread', async () => {
    const world = createWorld();
    const instance = world.launch();
    const unread = world.refuse('GetCommandInvocation', 'ThrottlingException');
    const volumeId = await serving(world, instance);
    await world.advance('1m');
    world.hosts.refuse(instance, 'mount', 'WrongFilesystem');
    await world.apply('data', database(instance, { options: ['noatime'] }));
    unread();
    await world.advance('20m');

    expect(world.ec2.volume(volumeId)?.data.writes).toEqual(['row']);
    expect((await world.status('data')).reason).toBe('WrongFilesystem');
  });

  it('when every command lands and its reply is lost', async () => {
    const world = createWorld();
    const instance = world.launch();
    const loseReply = async (proceed) => {
      await proceed();
      throw timeout();
    };
    const lost = world.onCall('SendCommand', loseReply, Infinity);
    const volumeId = await serving(world, instance);
    await world.advance('20m');
    lost();
    await world.advance('20m');

    expect(world.ec2.volume(volumeId)?.data.writes).toEqual(['row']);
    expect((await world.status('data')).phase).toBe('Ready');
  });

  it("when it is sent again for a shared service's sake, and that gets no answer", async () => {
    const world = createWorld();
    const instance = world.launch();
    const volumeId = await serving(world, instance);
    await world.call('pause', { name: 'data' });
    await world.ready('logs', database(instance, { path: '/logs' }));
    await world.delete('logs');
    await world.advance('1m');
    const unanswered = world.onCall('SendCommand', () => Promise.reject(timeout()), Infinity);
    await world.call('resume', { name: 'data' });
    await world.advance('20m');
    unanswered();
    await world.advance('20m');

    expect(world.ec2.volume(volumeId)?.data.writes).toEqual(['row']);
    expect((await world.status('data')).phase).toBe('Ready');
  });

  it('refuses to turn a record into an import while its create is under way, which would leave a volume behind', async () => {
    const world = createWorld();
    const volumeId = world.ec2.seedVolume({ zone: 'us-east-1a', tags: { 'ebs-reconciler:deployment': 'default' } });
    await world.advance('6m');
    world.onCall('CreateVolume', async (proceed) => {
      await proceed();
      return new Promise(() => {});
    });
    await world.apply('data', { size: '4Gi', zone: 'us-east-1a' });
    await world.until(() => world.ec2.volumes().length > 1);

    await expect(world.apply('data', { volumeId })).rejects.toThrow(/is creating a volume/);
    await world.advance('15m');
    expect((await world.status('data')).volumeId).toBe(world.ec2.volumes()[1].id);
  });
});

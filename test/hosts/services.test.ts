import { describe, expect, it } from 'vitest';
import { mounted } from '../support/specs.js';
import { createWorld, manifest, refusal } from '../support/world.js';

const serving = (instance, path) => ({ ...mounted(instance), mount: { path, services: ['db'] } });

describe('bugs that the simulator found in services that share volumes', () => {
  it('starts a service again when one of its two volumes is deleted off its stopped host', async () => {
    const world = createWorld();
    const instance = world.launch();
    for (const name of ['data', 'logs']) await world.apply(name, serving(instance, `/${name}`));
    await world.until(() => world.hosts.services(instance).length > 0);
    await world.advance('1m');
    world.ec2.stop(instance);
    await world.delete('logs');
    await world.advance('10m');
    expect(world.ec2.volumes()).toHaveLength(1);
    world.ec2.start(instance);
    await world.advance('15m');

    expect(world.hosts.services(instance)).toEqual(['db']);
  });

  it('is not Ready when a volume that was being forced off takes a shared service down later', async () => {
    const world = createWorld({ model: { latencies: { forcedDetach: 30_000 } } });
    const instance = world.launch();
    const { volumeId } = await world.ready('logs', serving(instance, '/logs'));
    world.hosts.holdOpen(volumeId, 'tail');
    await world.delete('logs', { detach: true, force: true });
    await world.until(() => world.ec2.volume(volumeId).attachments[0].state === 'detaching');
    await world.ready('data', serving(instance, '/data'));
    await world.advance('15m');

    expect(world.hosts.services(instance)).toEqual([]);
    expect(await world.status('data')).toMatchObject({
      reason: 'ServiceFailed',
      message: expect.stringContaining('/logs'),
    });
  });

  describe('volumes with one selector and one service', () => {
    const sharing = (path, attach = { tags: { role: 'db' } }) => ({
      size: '4Gi',
      attach,
      mount: { path, services: ['db'] },
    });

    async function onTheNewerHost() {
      const world = createWorld();
      const older = world.launch({ tags: { role: 'db' } });
      await world.advance('1m');
      const newer = world.launch({ tags: { role: 'db' } });
      await world.ready('data', sharing('/data', { instance: newer }));
      return { world, older, newer };
    }

    it('go to the host that one of them has, though it is not the oldest', async () => {
      const { world, newer } = await onTheNewerHost();
      await world.ready('data', sharing('/data'));
      await world.ready('logs', sharing('/logs'));

      expect([world.hosts.mounts(newer).length, world.hosts.services(newer)]).toEqual([2, ['db']]);
    });

    it('say so if they are on two hosts all the same, and start it on neither', async () => {
      const { world, older, newer } = await onTheNewerHost();
      await world.ready('logs', sharing('/logs'));
      await world.apply('data', sharing('/data'));
      await world.advance('15m');
      for (const host of [older, newer]) world.ec2.reboot(host);
      await world.advance('1m');

      expect([...world.hosts.services(older), ...world.hosts.services(newer)]).toEqual([]);
      expect(await world.status('logs')).toMatchObject({
        reason: 'ServiceFailed',
        message: expect.stringContaining(newer),
      });
    });
  });

  describe('a volume that comes and goes between two audits', () => {
    async function visited(services, laterMount, refusal?) {
      const world = createWorld();
      const instance = world.launch();
      await world.ready('data', serving(instance, '/data'));
      // So that the first volume never hears of the second.
      await world.call('pause', { name: 'data' });
      await world.ready('logs', { ...mounted(instance), mount: { path: '/logs', services } });
      world.hosts.refuse(instance, 'mount', refusal);
      if (laterMount) await world.apply('logs', { ...mounted(instance), mount: laterMount });
      await world.advance('10s');
      await world.delete('logs');
      await world.until(() => world.hosts.mounts(instance).length === 1);
      await world.advance('1m');
      world.hosts.refuse(instance, 'mount');
      await world.call('resume', { name: 'data' });
      return { world, instance };
    }

    it.each([
      ['as it came', undefined],
      ['after an edit that the host refused', { path: '/logs' }, 'WrongFilesystem'],
      ['after an edit of its path and services', { path: '/wal' }],
    ])('does not leave a service that it shared stopped, %s', async (_, laterMount, refusal?) => {
      const { world, instance } = await visited(['db'], laterMount, refusal);
      await world.advance('15m');
      expect(world.hosts.services(instance)).toEqual(['db']);
    });

    it("does not start another volume's service that a person has stopped", async () => {
      const { world, instance } = await visited(['web']);
      world.hosts.host(instance).runningServices.clear();
      await world.advance('15m');
      expect(world.hosts.services(instance)).toEqual([]);
    });
  });

  it('keeps a service down while a shrink switches a volume that names its host in another way (R14)', async () => {
    const world = createWorld();
    const instance = world.launch({ tags: { role: 'db' } });
    const logs = { size: '20Gi', attach: { tags: { role: 'db' } }, mount: { path: '/logs', services: ['db'] } };
    const known = [
      (await world.ready('logs', logs)).volumeId,
      (await world.ready('data', serving(instance, '/data'))).volumeId,
    ];
    await world.advance('15m');
    const delaySuccessor = (proceed, { input: { Parameters } }) => {
      if (Parameters.operation[0] === 'mount' && !known.includes(Parameters.volumeId[0]))
        throw refusal('ThrottlingException');
      return proceed();
    };
    const delayed = world.onCall('SendCommand', delaySuccessor, Infinity);
    await world.call('shrink', { name: 'logs', to: '10Gi' });
    await world.advance('25m');

    expect([world.hosts.mounts(instance).map(({ path }) => path), world.hosts.services(instance)]).toEqual([
      ['/data'],
      [],
    ]);
    delayed();
    await world.advance('5m');
    expect(world.hosts.services(instance)).toEqual(['db']);
  });

  it.each([1, 2, 3, 4, 5, 6])(
    'restarts a service when one apply edits a volume and unmounts another, seed %i',
    async (seed) => {
      const world = createWorld({ seed });
      const instance = world.launch();
      await world.ready('logs', serving(instance, '/logs'));
      await world.ready('data', serving(instance, '/data'));
      await world.advance('15m');
      const documents = [
        manifest('Volume', 'data', { ...serving(instance, '/data'), tags: { team: 'x' } }),
        manifest('Volume', 'logs', { size: '4Gi', attach: { instance } }),
      ];
      await world.call('apply', { documents });
      await world.advance('15m');

      expect([world.hosts.mounts(instance).length, world.hosts.services(instance)]).toEqual([1, ['db']]);
    },
  );

  it("restarts a service that another volume stopped between a mount's command and its result", async () => {
    const world = createWorld();
    const instance = world.launch();
    await world.apply('data', serving(instance, '/data'));
    await world.until(() => world.hosts.services(instance).length > 0);
    await world.call('pause', { name: 'data' });
    await world.ready('logs', serving(instance, '/logs'));
    await world.delete('logs');
    await world.advance('1m');
    await world.call('resume', { name: 'data' });
    await world.advance('15m');

    expect(world.hosts.services(instance)).toEqual(['db']);
  });

  it('restarts the service of a mount that was stored without its services', async () => {
    const world = createWorld();
    const instance = world.launch();
    await world.ready('data', serving(instance, '/data'));
    const { store } = world.deployment;
    const item = structuredClone(store.items('Volume')[0]);
    delete item.body.disk.mount.services;
    await store.write([{ put: item }]);
    await world.advance('15m');
    await world.call('pause', { name: 'data' });
    await world.ready('logs', serving(instance, '/logs'));
    await world.delete('logs');
    await world.advance('2m');
    await world.call('resume', { name: 'data' });
    await world.advance('15m');

    expect(world.hosts.services(instance)).toEqual(['db']);
  });

  it('does not make a service wait for the new path of a volume that no longer lists it', async () => {
    const world = createWorld();
    const instance = world.launch();
    for (const name of ['data', 'logs']) await world.ready(name, serving(instance, `/${name}`));
    world.hosts.host(instance).occupiedPaths.add('/wal');
    await world.apply('logs', { ...mounted(instance), mount: { path: '/wal' } });
    await world.advance('15m');
    world.ec2.reboot(instance);
    await world.advance('2m');

    expect((await world.status('logs')).reason).toBe('MountPointInUse');
    expect(world.hosts.services(instance)).toEqual(['db']);
  });

  it('does not make a service wait for a volume of another target that has never been there', async () => {
    const world = createWorld();
    const instance = world.launch({ tags: { role: 'db' } });
    await world.ready('data', {
      size: '4Gi',
      attach: { tags: { role: 'db' } },
      mount: { path: '/data', services: ['db'] },
    });
    world.refuse('CreateVolume', 'RequestLimitExceeded');
    await world.apply('logs', serving(instance, '/logs'));
    await world.advance('15m');
    world.ec2.reboot(instance);
    await world.advance('2m');

    expect(world.hosts.services(instance)).toEqual(['db']);
  });

  it('keeps a service down during the move of a volume whose first mount was never confirmed', async () => {
    const world = createWorld();
    const instance = world.launch({ tags: { role: 'db' } });
    world.launch({ zone: 'us-east-1b' });
    await world.apply('logs', {
      size: '4Gi',
      attach: { tags: { role: 'db' } },
      mount: { path: '/logs', services: ['db'] },
    });
    await world.until(() => world.hosts.services(instance).length > 0);
    await world.call('move', { name: 'logs', zone: 'us-east-1b' });
    await world.until(() => world.ec2.volumes()[0].state === 'available');
    await world.ready('data', serving(instance, '/data'));

    expect([(await world.status('logs')).zone, world.hosts.services(instance)]).toEqual(['us-east-1a', []]);
  });
});

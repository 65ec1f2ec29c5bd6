import { describe, expect, it } from 'vitest';
import { backUpTable } from '../support/fleet.js';
import { mounted } from '../support/specs.js';
import { createWorld, timeout } from '../support/world.js';

describe('bugs that the simulator found in a restored table', () => {
  it('mounts again what was unmounted after the backup of a restored table', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', mounted(world.launch()));
    await world.advance('1m');
    const backup = backUpTable(world);
    world.hosts.unmount(volumeId);
    world.deployment.store = backup;
    await world.call('resume');
    await world.advance('15m');

    expect(world.hosts.mountOf(volumeId)?.path).toBe('/data');
  });

  it("undoes a shrink when a restored table's ttl ends, though the delete itself waits to be confirmed", async () => {
    const world = createWorld();
    const instance = world.launch();
    const spec = { ...mounted(instance), mount: { path: '/data', services: ['db'] }, ttl: '10m' };
    const { volumeId } = await world.ready('data', spec);
    world.hosts.write(volumeId, { id: 'row' });
    world.deployment.store = backUpTable(world);
    await world.call('resume');
    await world.advance('6m');
    await world.call('shrink', { name: 'data', to: '2Gi' });
    await world.until(() => world.hosts.services(instance).length === 0);
    world.hosts.setHung(instance, true);
    await world.advance('5m');
    world.hosts.setHung(instance, false);
    await world.advance('20m');

    expect((await world.status('data')).reason).toBe('NeedsConfirmation');
    expect(world.ec2.volumes().map(({ id, data }) => [id, data.writes])).toEqual([[volumeId, ['row']]]);
    await world.call('restore', { name: 'data' });
    await world.advance('2m');
    expect([world.hosts.services(instance), world.hosts.write(volumeId).ok]).toEqual([['db'], true]);
  });

  it('unmounts before a detach what was mounted after the backup of a restored table (R15)', async () => {
    const world = createWorld({ model: { quirks: { detachWhileMounted: 'pulled' } } });
    await world.apply('data', mounted(world.launch()));
    await world.until(() => world.ec2.volumes()[0]?.attachments.length > 0);
    await world.rig.runUntil(world.now() + 100);
    const backup = backUpTable(world);
    await world.advance('1m');
    const [{ id }] = world.ec2.volumes();
    expect(world.hosts.mountOf(id)?.path).toBe('/data');
    world.deployment.store = backup;
    await world.call('detach', { name: 'data' });
    await world.call('resume');
    await world.advance('10m');

    const { state, data } = world.ec2.volume(id);
    expect([state, data.filesystem.condition]).toEqual(['available', 'clean']);
  });

  it('never reaps the volume of a create that only a restored table has in doubt (R15)', async () => {
    const world = createWorld();
    let backup = world.deployment.store;
    world.onCall('CreateVolume', (proceed) => {
      backup = backUpTable(world);
      return proceed();
    });
    const { volumeId } = await world.ready('data', { size: '4Gi' });
    world.ec2.seedVolume({ snapshotId: world.ec2.takeSnapshot(volumeId), tags: world.ec2.volume(volumeId).tags });
    await world.advance('10m');
    world.deployment.store = backup;
    await world.call('resume');
    await world.delete('data');
    await world.advance('1h');

    expect([await world.names(), world.ec2.volumes().length]).toEqual([[], 2]);
  });

  it('chooses a host again when the volume that it finds is in another zone', async () => {
    const world = createWorld();
    await world.apply('data', { size: '4Gi', attach: { tags: { role: 'db' } } });
    await world.advance('1m');
    const backup = backUpTable(world);
    const older = world.launch({ zone: 'us-east-1a' });
    await world.advance('1m');
    const newer = world.launch({ zone: 'us-east-1b', tags: { role: 'db' } });
    await world.advance('10m');
    world.ec2.tag(older, { role: 'db' });
    world.deployment.store = backup;
    await world.call('resume');
    await world.advance('15m');

    expect(await world.status('data')).toMatchObject({ phase: 'Ready', zone: 'us-east-1b' });
    expect(world.ec2.volumes().map(({ attachments }) => attachments[0]?.instanceId)).toEqual([newer]);
  });

  it('is not Ready with a copy that has its uid and another key (R22)', async () => {
    const world = createWorld();
    const kmsKeyId = 'arn:aws:kms:us-east-1:111122223333:key/11111111-2222-4333-8444-555555555555';
    const spec = { size: '4Gi', zone: 'us-east-1a' };
    const snapshotId = world.ec2.takeSnapshot(world.ec2.seedVolume({ sizeGiB: 4 }));
    world.onCall('CreateVolume', (_proceed, { input }) => {
      const tags = Object.fromEntries(input.TagSpecifications[0].Tags.map(({ Key, Value }) => [Key, Value]));
      world.ec2.seedVolume({ tags, zone: spec.zone, snapshotId });
      throw timeout();
    });
    world.refuse('CreateVolume', 'InsufficientVolumeCapacity');
    await world.apply('data', { ...spec, kmsKeyId });
    await world.advance('20m');

    expect(await world.status('data')).toMatchObject({
      reason: 'SpecNotPossible',
      volumeId: world.ec2.volumes()[1].id,
    });
    await world.ready('data', spec);
  });
});

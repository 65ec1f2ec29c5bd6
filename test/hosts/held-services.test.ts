import { describe, expect, it } from 'vitest';
import { loseTable } from '../support/fleet.js';
import { expectInService, MOUNT, served, untilStatus, volumeIds } from '../support/served.js';
import { createWorld } from '../support/world.js';

const SEED = { ...MOUNT, owner: 'db', existingFiles: 'Seed' };

/** The host has files at the mount point, and its service runs on them. */
function runOnRootDisk(world, id, file = 'cluster') {
  const host = world.hosts.host(id);
  host.occupiedPaths.add('/data');
  host.rootFiles.set('/data', { writes: [file] });
  host.enabledServices.add('db');
  host.runningServices.add('db');
  return host;
}

describe('a volume that a host keeps its services stopped for', () => {
  it('is not rolled back once it is seeded, though the mount itself fails (R23)', async () => {
    const world = createWorld();
    const host = runOnRootDisk(world, world.launch({ group: 'db' }));
    // The units are written after the seed, and just before the mount.
    const writeUnits = host.units.set.bind(host.units);
    host.units.set = (volumeId, unit) => {
      world.hosts.damage(volumeId, 'damaged');
      return writeUnits(volumeId, unit);
    };
    await world.apply('data', { size: '10Gi', attach: { autoScalingGroup: 'db' }, mount: SEED, giveUpAfter: '5m' });
    await world.advance('40m');
    expect((await world.status('data')).reason).toBe('MountFailed');
    expect(volumeIds(world)).toHaveLength(1);

    delete host.units.set;
    world.hosts.damage(volumeIds(world)[0], 'clean');
    await world.call('retry', { name: 'data' });
    await world.advance('1m');
    await expectInService(world, ['cluster']);
  });

  it('keeps them stopped when it is imported into a new table (R23)', async () => {
    const { world, host, spec, volumeId } = await served();
    world.ec2.terminate(host);
    const next = world.launch({ group: 'db' });
    runOnRootDisk(world, next);
    await untilStatus(world, 'data', ({ reason }) => reason === 'MountPointInUse');

    loseTable(world);
    await world.call('resume');
    await world.apply('data', { ...spec, volumeId, giveUpAfter: '5m' });
    await world.advance('30m');
    world.ec2.reboot(next);
    await world.advance('5m');
    expect(world.hosts.services(next)).toEqual([]);
  });
});

it("waits for a new root volume's setup before it moves the image's files aside", async () => {
  const { world, host: id } = await served({ mount: SEED });
  await world.advance('40m');
  world.hosts.replaceRootVolume(id);
  const host = runOnRootDisk(world, id, 'half installed');
  host.isCloudInitRunning = true;
  await world.advance('12m');
  expect((await world.status('data')).reason).toBe('HostSetupPending');

  host.isCloudInitRunning = false;
  await world.advance('6m');
  await expectInService(world);
});

it('does not say that a service ran on the root disk, when it ran on the volume that a restore replaces', async () => {
  const { world, host, volumeId } = await served();
  world.hosts.refuse(host, 'unmount', 'HostLocked');
  await world.call('restore', { name: 'data', snapshot: world.ec2.takeSnapshot(volumeId) });
  await untilStatus(world, 'data', ({ reason }) => reason === 'MountPointInUse');
  world.hosts.refuse(host, 'unmount');
  await world.advance('10m');
  await expectInService(world);
  expect((await world.status('data')).history.map(({ reason }) => reason)).not.toContain('RanOnRootDisk');
});

import { describe, expect, it } from 'vitest';
import { done, expectInService, MOUNT, mountedAt, served, untilStatus, writesOn } from '../support/served.js';
import { createWorld } from '../support/world.js';

const SEED = { ...MOUNT, owner: 'db', existingFiles: 'Seed' };
const inGroup = (mount, more = {}) => ({ size: '10Gi', attach: { autoScalingGroup: 'db' }, mount, ...more });
const untilReason = (world, wanted) => untilStatus(world, 'data', ({ reason }) => reason === wanted, 600);
const history = async (world, wanted) =>
  (await world.status('data')).history.filter(({ reason }) => reason === wanted).map(({ message }) => message);

/** A host whose image has the package: its files are at the mount point, and its service runs on them. */
function launchImage(world, file = 'cluster') {
  const id = world.launch({ group: 'db' });
  const host = world.hosts.host(id);
  host.occupiedPaths.add('/data');
  host.rootFiles.set('/data', { writes: [file] });
  host.enabledServices.add('db');
  host.runningServices.add('db');
  return id;
}

describe('existingFiles: Seed', () => {
  it("fills a new volume from the first host, and only moves a replacement's files aside", async () => {
    const world = createWorld();
    const first = launchImage(world);
    const { volumeId } = await world.ready('data', inGroup(SEED));
    world.hosts.write(volumeId, { id: 'row' });
    world.ec2.terminate(first);
    const second = launchImage(world, 'empty cluster');
    await world.advance('10m');

    await expectInService(world, ['cluster', 'row']);
    const aside = `/data.before-${volumeId}`;
    expect(world.hosts.host(second).rootFiles.get(aside).writes).toEqual(['empty cluster']);
    expect(await history(world, 'FilesMovedAside')).toContain(
      `${second}: The host's own files were moved to ${aside}.`,
    );
  });

  it('says once where the files went, though the first report was lost', async () => {
    const world = createWorld();
    launchImage(world);
    world.cloud.injectOnce('lostCommandResult');
    await world.apply('data', inGroup(SEED));
    await world.advance('10m');
    await world.call('retry', { name: 'data' });
    await world.advance('1m');

    await expectInService(world, ['cluster']);
    expect(await history(world, 'FilesMovedAside')).toHaveLength(1);
  });

  it('leaves a mounted volume as it is when the spec gains it', async () => {
    const { world, spec } = await served();
    await world.ready('data', { ...spec, mount: { ...MOUNT, existingFiles: 'Seed' } });
    await expectInService(world);
    expect([done(world, 'Mount').length, done(world, 'Seed').length]).toEqual([1, 0]);
  });

  it('fails a new volume that the files do not fit in, and seeds a larger one', async () => {
    const world = createWorld();
    const host = launchImage(world);
    world.hosts.host(host).rootFiles.get('/data').bytes = 12 * 2 ** 30;
    await world.apply('data', inGroup(SEED));
    await world.advance('10m');
    expect(await world.status('data')).toMatchObject({ phase: 'Failed', reason: 'SeedFailed' });
    expect(world.hosts.services(host)).toEqual(['db']);

    await world.apply('data', inGroup(SEED, { size: '20Gi' }));
    await world.advance('10m');
    await expectInService(world, ['cluster']);
  });
});

describe('a refused mount', () => {
  it("stops and guards a replacement's service, and says that it ran on the root disk (R23)", async () => {
    const { world, host } = await served();
    world.ec2.terminate(host);
    const next = launchImage(world);
    await untilReason(world, 'MountPointInUse');
    expect(world.hosts.services(next)).toEqual([]);
    world.ec2.reboot(next);
    await world.advance('10m');
    expect(world.hosts.services(next)).toEqual([]);
    expect(await history(world, 'RanOnRootDisk')).toEqual([expect.stringContaining(`${next}: db had been running`)]);

    world.hosts.host(next).occupiedPaths.clear();
    await world.advance('6m');
    await expectInService(world);
  });

  it('leaves the service alone if the volume was Ready, but never mounted (R23)', async () => {
    const world = createWorld();
    const host = launchImage(world);
    await world.ready('data', inGroup(undefined));
    await world.apply('data', inGroup(MOUNT));

    expect((await untilReason(world, 'MountPointInUse')).message).toContain('left running');
    expect(world.hosts.services(host)).toEqual(['db']);
  });
});

describe('a host that is not ready for the volume', () => {
  async function withoutPackage() {
    const world = createWorld();
    const host = world.hosts.host(world.launch({ group: 'db' }));
    host.missingUsers.add('db');
    host.missingServices.add('db');
    await world.apply('data', inGroup(SEED, { giveUpAfter: '5m' }));
    await world.advance('25m');
    expect(await world.status('data')).toMatchObject({ phase: 'Pending', reason: 'HostSetupPending' });
    return { world, host };
  }

  it('is waited for beyond giveUpAfter, with no alarm, and the package is then seeded (R17)', async () => {
    const { world, host } = await withoutPackage();
    host.missingUsers.clear();
    host.missingServices.clear();
    host.occupiedPaths.add('/data');
    host.rootFiles.set('/data', { writes: ['cluster'] });
    await world.advance('2m');
    await expectInService(world, ['cluster']);
    expect(world.events('Volume Blocked')).toEqual([]);
  });

  it('is not waited for for ever', async () => {
    const { world } = await withoutPackage();
    await world.advance('20m');
    expect(await world.status('data')).toMatchObject({ phase: 'Failed', reason: 'MountFailed' });
  });

  it('is named as too old, and the volume waits for a newer one', async () => {
    const world = createWorld();
    const old = world.launch({ group: 'db' });
    world.hosts.refuse(old, 'mount', 'HostTooOld');
    await world.apply('data', inGroup(MOUNT, { giveUpAfter: '5m' }));
    await world.advance('10m');
    expect(await world.status('data')).toMatchObject({ phase: 'Pending', reason: 'HostTooOld' });
  });

  it.each([true, false])(
    'has another uid for the owner, which matters only if the service fails: %s',
    async (fails) => {
      const { world, host } = await served({ mount: SEED });
      world.ec2.terminate(host);
      const next = world.hosts.host(world.launch({ group: 'db' }));
      next.uids.set('db', 999);
      if (fails) next.brokenServices.add('db');
      await world.advance('10m');

      const { phase, reason, message } = await world.status('data');
      expect([phase, reason]).toEqual(fails ? ['Updating', 'WrongOwner'] : ['Ready', undefined]);
      expect(fails ? message : (await history(world, 'OtherOwner'))[0]).toContain('chown -hR --from=1500 999 /data');
    },
  );
});

describe('a blank encrypted volume, which reads as noise', () => {
  it.each(['heard', 'lost'])('is formatted on the next host after a refusal that was %s', async (refusal) => {
    const world = createWorld();
    const first = launchImage(world);
    if (refusal === 'lost') world.cloud.injectOnce('lostCommandResult');
    await world.apply('data', inGroup(MOUNT));
    await world.advance('1m');
    world.ec2.terminate(first);
    world.launch({ group: 'db' });
    await world.advance('10m');

    expect(world.ec2.volume(await expectInService(world, [])).encrypted).toBe(true);
  });

  it('is not formatted again after a mount that was never heard of, though every signature has gone', async () => {
    const world = createWorld();
    const first = world.launch({ group: 'db' });
    world.cloud.injectOnce('lostCommandResult');
    await world.apply('data', inGroup(MOUNT));
    await world.until(() => mountedAt(world, first));
    const volumeId = mountedAt(world, first);
    world.hosts.write(volumeId, { id: 'first' });
    world.hosts.damage(volumeId, 'erased');
    world.ec2.terminate(first);
    world.launch({ group: 'db' });

    await untilReason(world, 'NoFilesystem');
    expect(writesOn(world, volumeId)).toEqual(['first']);
  });
});

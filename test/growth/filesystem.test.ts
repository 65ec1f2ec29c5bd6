import { describe, expect, it } from 'vitest';
import { done, expectInService, filesystemGiB, GIB, MOUNT, served } from '../support/served.js';
import { createWorld } from '../support/world.js';

const tags = { 'ebs-reconciler:deployment': 'default' };

describe('growing the filesystem', () => {
  it.each(['ext4', 'xfs'])('grows %s online while EC2 is still optimizing, and shows its size', async (fsType) => {
    const { world, spec, volumeId } = await served({ mount: { ...MOUNT, fsType } }, { usedGiB: 80 });
    const { filesystem } = await world.ready('data', { ...spec, size: '200Gi' });
    expect(world.ec2.modification(volumeId).state).toBe('optimizing');
    expect(filesystemGiB(world, volumeId)).toBe(200);
    expect(filesystem).toMatchObject({ sizeBytes: world.hosts.use(volumeId).sizeBytes, usedBytes: 80 * GIB });
    expect(done(world, 'Unmount')).toEqual([]);
    await expectInService(world);
  });

  it.each(['early', 'late'])('grows when EC2 shows the new size %s', async (newSizeShows) => {
    const { world, spec, volumeId } = await served({}, { world: createWorld({ model: { quirks: { newSizeShows } } }) });
    await world.ready('data', { ...spec, size: '200Gi' });
    expect(filesystemGiB(world, volumeId)).toBe(200);
  });

  it('grows a filesystem that was restored into a larger volume', async () => {
    const world = createWorld();
    const fromSnapshot = world.ec2.takeSnapshot(world.ec2.seedVolume({ sizeGiB: 10, writes: ['old'], filesystem: {} }));
    await world.ready('data', { size: '20Gi', fromSnapshot, attach: { instance: world.launch() }, mount: MOUNT });
    expect(filesystemGiB(world, await expectInService(world, ['old']))).toBe(20);
  });

  it('follows a growth that someone else made', async () => {
    const { world, volumeId } = await served();
    world.ec2.modify(volumeId, { sizeGiB: 150 });
    await world.advance('11m');
    expect(filesystemGiB(world, volumeId)).toBe(150);
  });

  it('catches up with a growth made while it was detached', async () => {
    const { world, spec, volumeId } = await served();
    await world.ready('data', { size: '150Gi' });
    await world.ready('data', spec);
    expect(filesystemGiB(world, volumeId)).toBe(150);
  });

  it('is not Ready until the filesystem has grown, when the host is stopped', async () => {
    const { world, host, spec, volumeId } = await served();
    world.ec2.stop(host);
    await world.apply('data', { ...spec, size: '150Gi' });
    await world.advance('20m');
    expect(await world.status('data')).toMatchObject({ phase: 'Updating', reason: 'HostStopped', sizeGiB: 150 });
    world.ec2.start(host);
    await world.advance('1m');
    expect(filesystemGiB(world, volumeId)).toBe(150);
  });

  it('says why the filesystem did not grow, and tries again', async () => {
    const { world, host, spec, volumeId } = await served();
    world.hosts.refuse(host, 'grow', 'ToolMissing');
    await world.apply('data', { ...spec, size: '150Gi' });
    await world.advance('30m');
    expect(await world.status('data')).toMatchObject({ phase: 'Updating', reason: 'ToolMissing' });
    world.hosts.refuse(host, 'grow');
    await world.advance('6m');
    expect(filesystemGiB(world, volumeId)).toBe(150);
  });

  it('mounts again what someone unmounted, in order to grow it', async () => {
    const { world, spec, volumeId } = await served();
    world.hosts.unmount(volumeId);
    await world.ready('data', { ...spec, size: '150Gi' });
    expect(filesystemGiB(world, await expectInService(world))).toBe(150);
  });

  it('grows an imported root volume', async () => {
    const world = createWorld();
    const [{ volumeId }] = world.ec2.instance(world.launch()).attachments;
    world.ec2.tag(volumeId, tags);
    await world.ready('root', { volumeId, size: '30Gi' });
    expect(filesystemGiB(world, volumeId)).toBe(30);
  });

  const importMounted = async (layout, size) => {
    const world = createWorld();
    const volumeId = world.ec2.seedVolume({ sizeGiB: 10, tags, layout, writes: ['old'], filesystem: {} });
    world.ec2.attach(volumeId, world.launch());
    world.hosts.mount(volumeId, '/srv/old');
    return { world, volumeId, status: await world.ready('data', { volumeId, size }) };
  };

  it.each(['whole', 'gpt', 'mbr'])('grows an imported volume that someone else mounted (%s)', async (layout) => {
    const { world, volumeId } = await importMounted(layout, '30Gi');
    expect(filesystemGiB(world, volumeId)).toBe(30);
    expect(world.hosts.mountOf(volumeId).path).toBe('/srv/old');
  });

  it.each([
    ['lvm', '30Gi', 'LVM'],
    ['luks', '30Gi', 'LUKS'],
    ['mbr', '3Ti', '2 TiB'],
  ])('leaves %s alone at %s, says why, and asks no more', async (layout, size, cause) => {
    const { world, volumeId, status } = await importMounted(layout, size);
    expect(status).toMatchObject({ reason: 'UnsupportedLayout', message: expect.stringContaining(cause) });
    const commands = done(world, 'SendCommand').length;
    await world.advance('1h');
    expect([filesystemGiB(world, volumeId), done(world, 'SendCommand').length]).toEqual([10, commands]);
  });

  it('runs nothing on the host of a raw volume', async () => {
    const world = createWorld();
    const attach = { instance: world.launch() };
    await world.ready('data', { size: '10Gi', attach });
    await world.ready('data', { size: '20Gi', attach });
    expect(done(world, 'SendCommand')).toEqual([]);
  });
});

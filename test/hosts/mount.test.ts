import { describe, expect, it } from 'vitest';
import { done, expectInService, holders, MOUNT, mountedAt, pulled, served, writesOn } from '../support/served.js';
import { createWorld, manifest } from '../support/world.js';

const onHost = (instance, more = {}) => ({ size: '10Gi', attach: { instance }, mount: MOUNT, ...more });
const handedOver = { 'ebs-reconciler:deployment': 'default' };

describe('mounting', () => {
  it.each([undefined, 'ext4', 'xfs'])('formats a new volume as %s, with its owner and options', async (fsType) => {
    const { world, volumeId } = await served({ mount: { ...MOUNT, fsType, owner: 'postgres', options: ['noatime'] } });
    await expectInService(world);
    expect(world.ec2.volume(volumeId).data.filesystem).toMatchObject({ type: fsType ?? 'ext4', owner: 'postgres' });
    expect(world.hosts.mountOf(volumeId).options).toEqual(['noatime']);
    expect((await world.status('data')).filesystem).toMatchObject({ fsType: fsType ?? 'ext4', usedBytes: 0 });
  });

  it('sends no command but the hourly check once it is mounted (P5)', async () => {
    const { world } = await served();
    const before = world.cloud.journal.length;
    await world.advance('1h');
    const since = world.cloud.journal.slice(before);
    expect(since.filter(({ input }) => input.Parameters?.operation[0] !== 'sample')).toEqual([]);
  });

  it('comes back after a reboot with no help from the agent', async () => {
    const { world, host } = await served();
    world.hosts.setAgentRunning(host, false);
    world.ec2.reboot(host);
    await world.advance('1m');
    await expectInService(world);
  });

  it('follows a changed path, with the same data', async () => {
    const { world, host, spec, volumeId } = await served();
    await world.ready('data', { ...spec, mount: { ...MOUNT, path: '/srv/data' } });
    expect(world.hosts.mounts(host)).toMatchObject([{ volumeId, path: '/srv/data' }]);
    expect(writesOn(world, volumeId)).toEqual(['first']);
  });

  it('unmounts, and stays attached, when the mount leaves the spec', async () => {
    const { world, host, spec, volumeId } = await served();
    await world.ready('data', { ...spec, mount: undefined });
    expect([world.hosts.mounts(), world.hosts.services(host), holders(world, volumeId)]).toEqual([[], [], [host]]);
  });

  it('refuses a mount point that holds files, until they are moved away', async () => {
    const world = createWorld();
    const host = world.launch();
    world.hosts.host(host).occupiedPaths.add('/data');
    await world.apply('data', onHost(host));
    await world.advance('2m');
    expect(await world.status('data')).toMatchObject({ phase: 'Pending', reason: 'MountPointInUse' });
    expect(world.hosts.mounts()).toEqual([]);

    world.hosts.host(host).occupiedPaths.clear();
    await world.advance('6m');
    await expectInService(world, []);
  });

  it.each(['data', '/data/../etc', '/', '/etc', '/data;reboot'])('refuses %s as a mount point', async (path) => {
    const world = createWorld();
    const spec = onHost(world.launch(), { mount: { path } });
    await expect(world.apply('data', spec)).rejects.toMatchObject({ code: 'Invalid' });
    expect(await world.names()).toEqual([]);
  });

  it('runs nothing on a host that has opted out, and says how to opt in', async () => {
    const { world, host, spec, volumeId } = await served();
    world.ec2.untag(host, 'ebs-reconciler:host:default');
    await world.apply('data', { ...spec, mount: undefined });
    await world.advance('5m');
    expect(await world.status('data')).toMatchObject({
      reason: 'HostNotOptedIn',
      message: expect.stringMatching('create-tags'),
    });
    expect(mountedAt(world, host)).toBe(volumeId);
  });

  it.each(['lostCommand', 'lostCommandResult', 'lateCommand', 'doubledCommand'])('gets over a %s', async (fault) => {
    const world = createWorld();
    world.cloud.injectOnce(fault);
    await world.apply('data', onHost(world.launch()));
    await world.until(() => world.hosts.mounts().length > 0);
    world.hosts.write(world.hosts.mounts()[0].volumeId, { id: 'first' });
    await world.advance('30m');
    await expectInService(world);
    expect(done(world, 'Format')).toHaveLength(1);
  });

  it('does not let a late mount undo the unmount that followed it (R13)', async () => {
    const world = createWorld({ model: { latencies: { lateCommand: 60_000 } } });
    world.cloud.injectOnce('doubledCommand');
    const { spec } = await served({}, { world });
    await world.ready('data', { ...spec, mount: undefined });
    await world.advance('5m');
    expect(world.hosts.mounts()).toEqual([]);
  });
});

describe('formatting', () => {
  const imported = async (seed, mount = MOUNT) => {
    const world = createWorld();
    const volumeId = world.ec2.seedVolume({ sizeGiB: 10, tags: handedOver, ...seed });
    const host = world.launch();
    await world.apply('data', { volumeId, attach: { instance: host }, mount });
    return { world, volumeId, host };
  };

  it('mounts an imported filesystem as it is', async () => {
    const { world } = await imported({ writes: ['old'], filesystem: { type: 'xfs' } });
    await world.advance('1m');
    await expectInService(world, ['old']);
  });

  it.each([
    ['is blank', {}, 'NoFilesystem'],
    ['holds raw data', { writes: ['old'] }, 'NoFilesystem'],
    ['has lost its superblock', { writes: ['old'], filesystem: { condition: 'unsigned' } }, 'FilesystemDamaged'],
    ['has another filesystem', { writes: ['old'], filesystem: { type: 'btrfs' } }, 'WrongFilesystem'],
    ['holds LUKS', { writes: ['old'], layout: 'luks' }, 'UnsupportedLayout'],
  ])('never formats or deletes an imported volume that %s', async (_, seed, reason) => {
    const { world, volumeId } = await imported(seed);
    await world.advance('1h');
    expect((await world.status('data')).reason).toBe(reason);
    expect(done(world, 'Format')).toEqual([]);
    expect(writesOn(world, volumeId)).toEqual(seed.writes ?? []);
  });

  it.each(['MountFailed', 'ProbeFailed'])('does not take %s for a reason to format', async (refusal) => {
    const { world, host } = await imported({ writes: ['old'], filesystem: {} });
    world.hosts.refuse(host, 'mount', refusal);
    await world.advance('5m');
    expect((await world.status('data')).reason).toBe(refusal);
    world.hosts.refuse(host, 'mount');
    await world.advance('6m');
    await expectInService(world, ['old']);
  });

  it('never formats a volume made from a snapshot', async () => {
    const world = createWorld();
    const fromSnapshot = world.ec2.takeSnapshot(world.ec2.seedVolume({ sizeGiB: 10 }));
    await world.apply('data', onHost(world.launch(), { fromSnapshot }));
    await world.advance('1m');
    expect((await world.status('data')).reason).toBe('NoFilesystem');
    expect(done(world, 'Format')).toEqual([]);
  });

  it('does not format its own volume again on a new host, though every signature has gone', async () => {
    const { world, host, volumeId } = await served();
    world.hosts.damage(volumeId, 'erased');
    world.ec2.terminate(host);
    world.launch({ group: 'db' });
    await world.advance('1h');
    expect(await world.status('data')).toMatchObject({ phase: 'Updating', reason: 'NoFilesystem' });
    expect(writesOn(world, volumeId)).toEqual(['first']);
  });

  it('does not reformat for a changed fsType', async () => {
    const { world, spec, volumeId } = await served();
    await expect(world.apply('data', { ...spec, mount: { ...MOUNT, fsType: 'xfs' } })).rejects.toThrow('has ext4');
    await world.advance('1h');
    expect(writesOn(world, volumeId)).toEqual(['first']);
  });

  it.each([true, false])('formats a volume that was first used raw only if it is empty (written: %s)', async (raw) => {
    const world = createWorld();
    const host = world.launch();
    const { volumeId } = await world.ready('data', onHost(host, { mount: undefined, encrypted: false }));
    if (raw) world.hosts.write(volumeId, { id: 'raw' });
    await world.apply('data', onHost(host, { encrypted: false }));
    await world.advance('1h');
    expect(writesOn(world, volumeId)).toEqual(raw ? ['raw'] : []);
    expect(mountedAt(world, host)).toBe(raw ? undefined : volumeId);
  });

  it('keeps a volume that was mounted and written to, though its service never started', async () => {
    const world = createWorld();
    const host = world.launch();
    world.hosts.host(host).brokenServices.add('db');
    await world.apply('data', onHost(host, { keepSnapshotFor: '0' }));
    await world.until(() => mountedAt(world, host));
    const volumeId = mountedAt(world, host);
    world.hosts.write(volumeId, { id: 'first' });
    await world.advance('1h');
    expect((await world.status('data')).reason).toBe('ServiceFailed');
    expect(world.ec2.volume(volumeId)?.data.writes).toEqual(['first']);
  });
});

describe('services', () => {
  const twoMounts = async () => {
    const world = createWorld();
    const host = world.launch();
    world.hosts.host(host).occupiedPaths.add('/wal');
    const wal = onHost(host, { mount: { path: '/wal', services: ['db'] } });
    await world.call('apply', {
      documents: [manifest('Volume', 'data', onHost(host)), manifest('Volume', 'wal', wal)],
    });
    await world.advance('1m');
    return { world, host };
  };

  it('start only after all their mounts, after a reboot too', async () => {
    const { world, host } = await twoMounts();
    expect(mountedAt(world, host)).toBeDefined();
    expect(world.hosts.services(host)).toEqual([]);
    world.ec2.reboot(host);
    await world.advance('1m');
    expect(world.hosts.services(host)).toEqual([]);

    world.hosts.host(host).occupiedPaths.clear();
    await world.advance('6m');
    expect(world.hosts.services(host)).toEqual(['db']);
  });

  it('start again when one of their mounts has moved to another path', async () => {
    const { world, host } = await twoMounts();
    world.hosts.host(host).occupiedPaths.clear();
    await world.advance('2m');
    await world.ready('wal', onHost(host, { mount: { path: '/srv/wal', services: ['db'] } }));
    await world.advance('10s');
    expect(world.hosts.services(host)).toEqual(['db']);
  });

  it('stop waiting for a volume that is deleted', async () => {
    const { world, host } = await twoMounts();
    await world.delete('wal');
    await world.advance('15m');
    await expectInService(world, []);
    expect(world.hosts.services(host)).toEqual(['db']);
  });
});

describe('unmounting before a detach', () => {
  const leavings = {
    detach: (world) => world.call('detach', { name: 'data' }),
    delete: (world) => world.delete('data'),
    'attach elsewhere': (world) => world.call('attach', { name: 'data', instance: world.launch() }),
  };
  const pulling = () => createWorld({ model: { quirks: { detachWhileMounted: 'pulled' } } });

  it.each(Object.keys(leavings))('waits for a busy mount and names the process, on %s (R10)', async (way) => {
    const { world, host, volumeId } = await served({}, { world: pulling() });
    world.hosts.holdOpen(volumeId, 'backup');
    await leavings[way](world);
    await world.advance('1h');
    expect(await world.status('data')).toMatchObject({ reason: 'MountBusy', message: expect.stringMatching('backup') });
    expect(done(world, 'DetachVolume')).toEqual([]);

    world.hosts.letGo(volumeId);
    await world.until(() => !holders(world, volumeId).includes(host), '6m');
    expect([world.hosts.services(host), pulled(world)]).toEqual([[], []]);
  });

  it.each(Object.keys(leavings))('never detaches behind an unreachable agent, on %s (R10)', async (way) => {
    const { world, host, volumeId } = await served({}, { world: pulling() });
    world.hosts.setAgentRunning(host, false);
    await leavings[way](world);
    await world.advance('2h');
    expect((await world.status('data')).reason).toBe('AgentUnreachable');
    expect(mountedAt(world, host)).toBe(volumeId);

    world.hosts.setAgentRunning(host, true);
    await world.until(() => !holders(world, volumeId).includes(host), '2m');
    expect(pulled(world)).toEqual([]);
  });

  it('detaches a busy mount by force when a person asks for that', async () => {
    const { world, volumeId } = await served();
    world.hosts.holdOpen(volumeId, 'backup');
    await world.call('detach', { name: 'data', force: true });
    await world.advance('3m');
    expect(holders(world, volumeId)).toEqual([]);
  });

  it('takes a volume off a stopped host, which then starts no service on an empty directory', async () => {
    const { world, host, volumeId } = await served();
    world.ec2.stop(host);
    await world.call('detach', { name: 'data' });
    await world.advance('2m');
    expect(holders(world, volumeId)).toEqual([]);
    world.ec2.start(host);
    await world.advance('5m');
    expect(world.hosts.services(host)).toEqual([]);
  });

  it('waits out an agent that is slow to start, without giving up (R17)', async () => {
    const world = createWorld();
    const host = world.launch();
    world.hosts.setAgentRunning(host, false);
    await world.apply('data', onHost(host, { giveUpAfter: '5m' }));
    await world.advance('1h');
    expect(await world.status('data')).toMatchObject({ phase: 'Pending', reason: 'AgentUnreachable' });
    world.hosts.setAgentRunning(host, true);
    await world.advance('2m');
    await expectInService(world, []);
  });
});

it('hears how a filesystem check ended, though it ran for an hour', async () => {
  const { world, host, volumeId } = await served({ attach: { autoScalingGroup: 'db', forceDetachAfter: '1m' } });
  world.hosts.setHung(host, true);
  world.ec2.setLifecycleState(host, 'Terminating:Wait');
  const next = world.launch({ group: 'db' });
  world.hosts.refuse(next, 'mount', 'FilesystemDamaged');
  const endsAt = new Map();
  const slowly = (proceed, { input }) => {
    if (input.InstanceId !== next) return proceed();
    if (!endsAt.has(input.CommandId)) endsAt.set(input.CommandId, world.now() + 3_600_000);
    return world.now() < endsAt.get(input.CommandId)
      ? { Status: 'InProgress', ExecutionStartDateTime: '2026-01-01T00:00:00Z' }
      : proceed();
  };
  world.onCall('GetCommandInvocation', slowly, Infinity);
  await world.advance('80m');
  expect(holders(world, volumeId)).toEqual([next]);
  expect(world.events('Volume Blocked').map(({ reason }) => reason)).toContain('FilesystemDamaged');
});

import { describe, expect, it } from 'vitest';
import { toParameters } from '../../functions/core/host/parameters.js';
import { HOUR, MINUTE, SECOND } from '../../functions/core/util/time.js';
import { GIB } from '../../sandbox/model/records.js';
import { codeOf, setUp } from './support.js';

const MOUNT = {
  operation: 'mount',
  path: '/data',
  options: [],
  services: ['db'],
  alsoNeeds: [],
  format: 'ifUnsigned',
  check: false,
};

function onHost(seed = {}, options = {}) {
  const world = setUp(options);
  const host = world.ec2.launch();
  const add = (fields) => {
    const id = world.ec2.seedVolume({ sizeGiB: 10, ...fields });
    world.ec2.attach(id, host);
    return id;
  };
  const volumeId = add(seed);
  const whole = (request) => ({ volumeId, device: '/dev/sdf', ...request });
  const fence = (given) => ({ sequence: 1, deadline: world.now() + MINUTE, ...given });
  const run = (request, given) => world.hosts.run(host, whole(request), fence(given))[0];
  const send = (request, given) => {
    const input = { DocumentName: 'host', InstanceIds: [host], Parameters: toParameters(whole(request), fence(given)) };
    const { CommandId } = world.cloud.call('ssm', 'SendCommand', input, { actor: 'worker' }).Command;
    return () => world.cloud.call('ssm', 'GetCommandInvocation', { CommandId, InstanceId: host });
  };
  const writes = (id = volumeId) => world.ec2.volume(id).data.writes;
  return { ...world, host, volumeId, add, run, send, writes, services: () => world.hosts.services(host) };
}

describe('mounting', () => {
  it.each([
    [{}, 'never', 'NoFilesystem'],
    [{}, 'ifZeroed', 'NoFilesystem'],
    [{ filesystem: { condition: 'unsigned' } }, 'ifUnsigned', 'FilesystemDamaged'],
    [{ filesystem: { condition: 'damaged' } }, 'ifUnsigned', 'MountFailed'],
    [{ filesystem: { type: 'btrfs' } }, 'ifUnsigned', 'WrongFilesystem'],
    [{ layout: 'luks' }, 'ifUnsigned', 'UnsupportedLayout'],
    [{ layout: 'gpt' }, 'ifUnsigned', 'WrongFilesystem'],
    [{ filesystem: {} }, 'ifUnsigned', undefined],
  ])('keeps the data of %j under format %s, and answers %s', (seed, format, reason) => {
    const { run, writes } = onHost({ writes: ['w'], ...seed });
    expect(run({ ...MOUNT, format }).reason).toBe(reason);
    expect(writes()).toEqual(['w']);
  });

  it('wipes raw data when told that no signature is enough, and the journal says who asked', () => {
    const { send, advance, writes, cloud } = onHost({ writes: ['w'] });
    send(MOUNT);
    advance(MINUTE);
    expect(writes()).toEqual([]);
    expect(cloud.journal.find(({ action }) => action === 'Format')).toMatchObject({
      actor: 'worker',
      input: { wiped: ['w'] },
    });
  });

  it('starts a service only with all of its mounts, after a reboot too', () => {
    const { run, add, services, ec2, hosts, host } = onHost();
    const logs = add();
    run({ ...MOUNT, alsoNeeds: [{ service: 'db', path: '/logs' }], member: { set: 'pg', ordinal: 2 } });
    expect(services()).toEqual([]);
    run({ ...MOUNT, volumeId: logs, path: '/logs' });
    ec2.reboot(host);
    expect([services(), hosts.ordinals(host)]).toEqual([['db'], { pg: 2 }]);

    ec2.stop(host);
    ec2.detach(logs);
    ec2.start(host);
    expect([services(), hosts.mounts().length]).toEqual([[], 1]);
    run({ operation: 'unmount' });
    expect(hosts.ordinals(host)).toEqual({});
  });

  it('names the process that keeps a mount busy', () => {
    const { run, hosts, volumeId } = onHost();
    run(MOUNT);
    hosts.holdOpen(volumeId, 'backup');
    expect(run({ operation: 'unmount' })).toMatchObject({
      reason: 'MountBusy',
      message: expect.stringContaining('backup'),
    });
    hosts.letGo(volumeId);
    run({ operation: 'unmount' });
    expect(hosts.mounts()).toEqual([]);
  });

  it('fills up, and has room again only once the filesystem has grown', () => {
    const { run, hosts, ec2, volumeId } = onHost();
    run(MOUNT);
    expect(hosts.fill(volumeId, { usedBytes: 99 * GIB }).availableBytes).toBe(0);
    expect(run({ operation: 'grow', sizeGiB: 20 }).reason).toBe('SizeNotVisible');
    ec2.modify(volumeId, { sizeGiB: 20 });
    expect(hosts.write(volumeId, { bytes: 1 }).reason).toBe('Full');
    run({ operation: 'grow', sizeGiB: 20 });
    expect(hosts.write(volumeId, { bytes: GIB }).ok).toBe(true);
  });
});

describe('commands', () => {
  it.each([
    [1, 0],
    [2, 1],
  ])('fences a doubled mount of sequence %i after an unmount of sequence 2', (sequence, mounts) => {
    const { cloud, send, run, advance, hosts, now } = onHost({}, { latencies: { lateCommand: MINUTE } });
    cloud.injectOnce('doubledCommand');
    send(MOUNT, { sequence, deadline: now() + HOUR });
    advance(5 * SECOND);
    run({ operation: 'unmount' }, { sequence: 2 });
    advance(HOUR);
    expect(hosts.mounts()).toHaveLength(mounts);
  });

  it('holds a command for a stopped host, which then refuses it as late', () => {
    const { ec2, host, send, advance, hosts } = onHost();
    ec2.stop(host);
    const result = send(MOUNT);
    advance(10 * MINUTE);
    expect(result()).toMatchObject({ Status: 'InProgress', ExecutionStartDateTime: '' });
    ec2.start(host);
    expect(result().StandardOutputContent).toContain('StaleCommand');
    expect(hosts.mounts()).toEqual([]);
  });

  it.each([
    ['lostCommand', 0],
    ['lostCommandResult', 1],
  ])('times out after a %s', (fault, mounts) => {
    const { cloud, send, advance, hosts, events } = onHost();
    cloud.injectOnce(fault);
    const result = send(MOUNT);
    advance(HOUR);
    expect([result().Status, events.at(-1).detail.status, hosts.mounts().length]).toEqual([
      'TimedOut',
      'TimedOut',
      mounts,
    ]);
  });

  it('refuses a host whose agent is stopped', () => {
    const { hosts, host, send } = onHost();
    hosts.setAgentRunning(host, false);
    expect(codeOf(() => send(MOUNT))).toBe('InvalidInstanceId');
  });
});

describe('shrinking', () => {
  function copying(usedBytes = 2 * GIB) {
    const world = onHost({ writes: ['old'], filesystem: { usedBytes } });
    const successorId = world.add({ sizeGiB: 4 });
    world.run(MOUNT);
    const step = (operation) => world.run({ operation, successorId, successorDevice: '/dev/sdg' });
    const finish = (operation) => {
      step(operation);
      world.advance(MINUTE);
      return step(operation);
    };
    return { ...world, successorId, step, finish, first: step('copy') };
  }

  it('copies while the service runs, and carries every write over', () => {
    const { step, finish, advance, hosts, volumeId, successorId, run, writes, services, ec2, host } = copying();
    advance(9 * SECOND);
    expect(step('copy')).toMatchObject({ stage: 'copying', percent: 51 });
    expect(finish('copy').stage).toBe('copied');
    hosts.write(volumeId, { id: 'late' });
    expect(services()).toEqual(['db']);

    expect(finish('cutover').stage).toBe('verified');
    expect([services(), hosts.write(volumeId).reason]).toEqual([[], 'ReadOnly']);
    run({ operation: 'unmount' });
    run({ ...MOUNT, volumeId: successorId, format: 'never' });
    ec2.reboot(host);
    expect(hosts.mounts()).toMatchObject([{ volumeId: successorId, path: '/data' }]);
    expect([services(), writes(successorId)]).toEqual([['db'], ['old', 'late']]);
  });

  it('comes back from a reboot disarmed, and must copy again', () => {
    const { finish, step, ec2, host, hosts, services } = copying();
    finish('copy');
    ec2.reboot(host);
    expect([hosts.mounts(), services(), step('cutover').reason]).toEqual([[], [], 'Rebooted']);
    expect([finish('copy').stage, services()]).toEqual(['copied', ['db']]);
  });

  it.each([
    ['VerifyFailed', ({ cloud }) => cloud.injectOnce('corruptCopy')],
    ['VerifyFailed', ({ hosts, successorId }) => hosts.write(successorId)],
    ['StillWriting', ({ hosts, volumeId }) => hosts.holdOpen(volumeId, 'cron')],
    ['DoesNotFit', ({ hosts, volumeId }) => hosts.fill(volumeId, { usedBytes: 5 * GIB })],
  ])('stops the cutover with %s, after which the source goes back in service', (reason, interfere) => {
    const world = copying();
    world.finish('copy');
    interfere(world);
    expect(world.finish('cutover').reason).toBe(reason);
    world.step('abort');
    world.run(MOUNT);
    expect(world.hosts.mounts()).toMatchObject([{ volumeId: world.volumeId, readOnly: false }]);
    expect([world.services(), world.writes()]).toEqual([['db'], ['old']]);
  });

  it('refuses to begin when the data does not fit', () => {
    expect(copying(4 * GIB).first.reason).toBe('DoesNotFit');
  });
});

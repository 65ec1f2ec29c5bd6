import { describe, expect, it } from 'vitest';
import {
  done,
  expectInService,
  GIB,
  holders,
  keepWriting,
  killWorkerAt,
  MOUNT,
  mountedAt,
  pulled,
  served,
  untilStage,
  untilStatus,
  volumeIds,
  writesOn,
} from '../support/served.js';
import { createWorld } from '../support/world.js';

const STAGES = ['preparing', 'copying', 'cutover', 'switching'];
const shrink = (world, more = { to: '20Gi' }) => world.call('shrink', { name: 'data', ...more });
const ended = async (world) =>
  (await untilStatus(world, 'data', ({ migration, phase }) => !migration && phase === 'Ready')).lastMigration;

/** The original serves again, through a reboot too, and the successor is gone without a trace. */
async function expectUndone(world, volumeId, writes?) {
  await world.advance('7m');
  world.ec2.reboot(world.hosts.mountOf(volumeId).instanceId);
  await world.advance('20s');
  expect(await expectInService(world, writes)).toBe(volumeId);
  expect([volumeIds(world), world.ec2.snapshots()]).toEqual([[volumeId], []]);
}

describe('a shrink', () => {
  it.each([true, false])('keeps every write, and trashes the original (events: %s)', async (events) => {
    const { world, volumeId } = await served({ tags: { team: 'db' } }, { world: createWorld({ events }) });
    const writer = keepWriting(world, 5000);
    expect(await shrink(world, { by: '80Gi' })).toMatchObject({ sizeGiB: 20, freedGiB: 80, services: ['db'] });
    expect((await ended(world)).result).toBe('Done');
    writer.stop();
    const successor = world.ec2.volume(await expectInService(world, writer.acknowledged));
    expect(successor).toMatchObject({ sizeGiB: 20, encrypted: true, tags: { team: 'db' } });

    await world.advance('23h');
    expect([holders(world, volumeId), await world.names('Trash')]).toEqual([[], [volumeId]]);
    await world.advance('65m');
    expect([volumeIds(world), world.ec2.snapshots().length, pulled(world)]).toEqual([[successor.id], 1, []]);
  });

  it.each([true, false])('copies for hours, shows progress, and stops briefly (events: %s)', async (events) => {
    const { world, host } = await served({ size: '2Ti' }, { usedGiB: 600, world: createWorld({ events }) });
    await shrink(world, { to: '1000Gi' });
    await world.advance('70m');
    for (let looks = 0; looks < 70; looks++) {
      const { migration, message } = await world.status('data');
      expect([migration.stage, message]).toEqual(['copying', expect.stringMatching(/copying, 8\d%/)]);
      await world.advance('1s');
    }
    await world.until(() => world.hosts.services(host).length === 0, '20m');
    // The model's cutover of this much data takes 199 s.
    await world.until(() => world.hosts.services(host).length > 0, '225s');
    await ended(world);
    expect(world.ec2.volume(await expectInService(world)).sizeGiB).toBe(1000);
  });

  it('shows the saving on a dry run, and changes nothing', async () => {
    const { world, volumeId } = await served();
    expect((await shrink(world, { to: '20Gi', dryRun: true })).monthlySavingUsd).toBeCloseTo(80 * 0.08);
    await world.advance('5m');
    expect(volumeIds(world)).toEqual([volumeId]);
  });

  it('is never started by a smaller size in the manifest', async () => {
    const { world, spec, volumeId } = await served();
    expect((await world.apply('data', { ...spec, size: '20Gi' })).warnings[0].message).toContain('ebsctl shrink');
    await world.advance('15m');
    expect(volumeIds(world)).toEqual([volumeId]);
  });

  it('is not undone by the old manifest, until its size changes', async () => {
    const { world, spec } = await served();
    await shrink(world);
    await ended(world);
    expect((await world.apply('data', spec)).warnings[0].message).toContain('ignored');
    expect((await world.ready('data', { ...spec, iops: 4000 })).sizeGiB).toBe(20);
    await world.advance('1m');
    expect((await world.ready('data', { ...spec, size: '30Gi' })).sizeGiB).toBe(30);
  });

  it('ignores no declared size that it stays above', async () => {
    const { world } = await served({ size: '10Gi' });
    await world.call('grow', { name: 'data', to: '100Gi' });
    await world.advance('1m');
    await shrink(world);
    await ended(world);
    await world.advance('11m');
    const { sizeGiB, warnings } = await world.status('data');
    expect([sizeGiB, warnings]).toEqual([20, undefined]);
  });

  it('counts a repeated request once (R12)', async () => {
    const { world } = await served();
    for (let times = 0; times < 2; times++) {
      await shrink(world, { by: '30Gi', requestId: 'once' });
      await ended(world);
    }
    expect(world.ec2.volume(await expectInService(world)).sizeGiB).toBe(70);
  });

  it('goes ahead in a full pool, and gives back the last charge first', async () => {
    const world = createWorld();
    await world.apply('main', { capacity: '100Gi' }, 'Pool');
    await world.apply('extra', { capacity: '50Gi' }, 'Pool');
    await served({ pool: 'main' }, { world });
    await world.call('grow', { name: 'data', by: '50Gi', from: 'extra' });
    await world.advance('1m');
    await world.apply('waiting', { size: '10Gi', pool: 'main' });
    await shrink(world, { to: '90Gi' });
    await ended(world);
    await world.advance('1m');
    expect((await world.status('extra', 'Pool')).usedGiB).toBe(0);
    expect((await world.status('waiting')).phase).toBe('Ready');
    expect((await world.status('main', 'Pool')).usedGiB).toBe(100);
  });

  it('leaves an original that restore takes back under another name', async () => {
    const { world, volumeId } = await served();
    await shrink(world);
    await ended(world);
    await world.call('restore', { name: volumeId, as: 'before' });
    await world.advance('25h');
    expect([writesOn(world, volumeId), holders(world, volumeId)]).toEqual([['first'], []]);
    await expectInService(world);
  });
});

describe('the checks before a shrink', () => {
  it.each([
    ['the data does not fit', {}, { usedBytes: 17 * GIB }, 'needs 22 GiB'],
    ['the inodes do not fit', {}, { usedInodes: 1_200_000 }, 'inodes'],
    ['the type has a larger minimum', { type: 'st1', size: '200Gi' }, {}, '125'],
    ['the IOPS need a larger volume', { iops: 16_000 }, {}, 'iops'],
    ['autoGrow would undo it', { autoGrow: { at: '50%', max: '1Ti' } }, { usedBytes: 11 * GIB }, 'autoGrow'],
  ])('change nothing when %s', async (_, more, use, cause) => {
    const { world, volumeId } = await served(more);
    world.hosts.fill(volumeId, use);
    await expect(shrink(world)).rejects.toThrow(new RegExp(cause, 'i'));
    await world.advance('1m');
    expect([await expectInService(world)]).toEqual(volumeIds(world));
  });

  it('refuse a root volume, one with no mount, a larger size and a silent agent', async () => {
    const { world, host } = await served();
    await expect(shrink(world, { to: '100Gi' })).rejects.toThrow('1 to 99');
    await world.ready('raw', { size: '10Gi', attach: { instance: host } });
    await expect(shrink(world, { name: 'raw', to: '5Gi' })).rejects.toThrow('spec.mount');
    const [{ volumeId }] = world.ec2.instance(host).attachments;
    world.ec2.tag(volumeId, { 'ebs-reconciler:deployment': 'default' });
    await world.ready('root', { volumeId });
    await expect(shrink(world, { name: 'root', to: '5Gi' })).rejects.toThrow('root volume');
    world.hosts.setAgentRunning(host, false);
    await expect(shrink(world)).rejects.toThrow('SSM agent');
  });
});

describe('a shrink that does not switch', () => {
  it.each(STAGES)('puts the original back when cancelled while %s', async (stage) => {
    const { world, volumeId } = await served();
    const writer = keepWriting(world, 3000);
    await shrink(world);
    await untilStage(world, stage);
    await world.call('cancel', { name: 'data' });
    expect((await ended(world)).result).toBe('Cancelled');
    writer.stop();
    await expectUndone(world, volumeId, writer.acknowledged);
  });

  const troubles = {
    VerifyFailed: ({ world }) => world.cloud.injectOnce('corruptCopy'),
    'open for writing by backup': ({ world, volumeId }) => world.hosts.holdOpen(volumeId, 'backup'),
    'in use by less': ({ world, volumeId }) => world.hosts.holdOpen(volumeId, 'less', { isWriting: false }),
    DoesNotFit: ({ world, volumeId }) => world.hosts.fill(volumeId, { usedBytes: 30 * GIB }),
    ToolMissing: ({ world, host }) => world.hosts.refuse(host, 'copy', 'ToolMissing'),
    VolumeLimitExceeded: ({ world }) => world.refuse('CreateVolume', 'VolumeLimitExceeded'),
    AttachmentLimitExceeded: ({ world }) => world.refuse('AttachVolume', 'AttachmentLimitExceeded'),
  };
  it.each(Object.keys(troubles))('puts the original back, and says why: %s', async (cause) => {
    const scene = await served({ giveUpAfter: '1m' });
    const { world, volumeId } = scene;
    await shrink(world);
    troubles[cause](scene);
    expect(await ended(world)).toMatchObject({ result: 'Failed', message: expect.stringContaining(cause) });
    expect(world.events('Volume Blocked').at(-1).reason).toBe('MigrationFailed');
    await expectUndone(world, volumeId);
  });

  it('keeps a write made after the verification, though the source is read-only again', async () => {
    const { world, volumeId, host } = await served();
    await shrink(world);
    await world.until(() => JSON.stringify(done(world, 'SendCommand').at(-1).input).includes('unmount'));
    world.hosts.remount(volumeId, { readOnly: false });
    world.hosts.write(volumeId, { id: 'late' });
    await world.advance('20s');
    if (world.hosts.host(host).jobs.has(volumeId)) world.hosts.remount(volumeId, { readOnly: true });
    expect((await ended(world)).result).toBe('Failed');
    await expectUndone(world, volumeId, ['first', 'late']);
  });

  it('can be asked for again', async () => {
    const { world } = await served();
    world.cloud.injectOnce('corruptCopy');
    for (const result of ['Failed', 'Done']) {
      await shrink(world);
      expect((await ended(world)).result).toBe(result);
    }
    await expectInService(world);
  });
});

describe('trouble on the host during a shrink', () => {
  it.each([
    ['preparing', ''],
    ['copying', ''],
    ['cutover', ' (R14)'],
    ['switching', ''],
  ])('a reboot while %s loses no write%s', async (stage) => {
    const { world, host, volumeId } = await served();
    const writer = keepWriting(world);
    await shrink(world);
    await untilStage(world, stage);
    await world.advance('1s');
    world.ec2.reboot(host);
    expect((await ended(world)).result).toBe('Done');
    expect(await expectInService(world, writer.acknowledged)).not.toBe(volumeId);
  });

  it.each(STAGES)('a termination while %s gives the original to the next host', async (stage) => {
    const { world, host, volumeId } = await served();
    const writer = keepWriting(world, 3000);
    await shrink(world);
    await untilStage(world, stage);
    world.ec2.terminate(host);
    world.launch({ group: 'db' });
    expect((await ended(world)).result).toBe('Failed');
    writer.stop();
    await expectUndone(world, volumeId, writer.acknowledged);
  });

  it('a stop ends it, and the original serves after the start', async () => {
    const { world, host, volumeId } = await served();
    await shrink(world);
    await untilStage(world, 'cutover');
    world.ec2.stop(host);
    await world.advance('5m');
    world.ec2.start(host);
    await ended(world);
    await expectUndone(world, volumeId);
  });

  it.each([false, true])('a host that leaves the group gives up the original (hung: %s)', async (hung) => {
    const attach = { autoScalingGroup: 'db', forceDetachAfter: '5m' };
    const { world, host, volumeId } = await served({ size: '1Ti', attach }, { usedGiB: 300 });
    await shrink(world, { to: '500Gi' });
    await world.advance('1m');
    const next = world.launch({ group: 'db' });
    world.hosts.setHung(host, hung);
    world.ec2.setLifecycleState(host, 'Terminating:Wait');
    await world.advance(hung ? '6m' : '30s');
    expect(mountedAt(world, next)).toBe(volumeId);
    await expectUndone(world, volumeId);
  });

  it('a forced delete gets both volumes off a hung host', async () => {
    const { world, host } = await served({}, { usedGiB: 10 });
    await shrink(world);
    await world.advance('30s');
    world.hosts.setHung(host, true);
    await world.delete('data', { detach: true, force: true });
    await world.advance('15m');
    expect(volumeIds(world)).toEqual([]);
  });
});

describe('a request during a shrink', () => {
  it('is refused if it is an edit, a growth or another migration', async () => {
    const { world, spec, host } = await served();
    await shrink(world);
    const requests = [
      () => world.apply('data', { ...spec, mount: { ...MOUNT, path: '/other' } }),
      () => world.call('grow', { name: 'data', by: '1Gi' }),
      () => world.call('move', { name: 'data', zone: 'us-east-1b' }),
      () => world.call('attach', { name: 'data', instance: host }),
      () => world.call('release', { name: 'data' }),
      () => shrink(world, { to: '10Gi' }),
    ];
    for (const request of requests) await expect(request()).rejects.toThrow('ebsctl shrink data --cancel');
    expect((await world.apply('data', spec)).items[0].change).toBe('unchanged');
    await ended(world);
    expect(world.ec2.volume(await expectInService(world)).sizeGiB).toBe(20);
    await expect(world.call('cancel', { name: 'data' })).rejects.toThrow('no shrink');
  });

  it.each(STAGES)('to delete, while %s, leaves only a snapshot of the original', async (stage) => {
    const { world, volumeId } = await served();
    await shrink(world);
    await untilStage(world, stage);
    await world.delete('data');
    await world.advance('10m');
    expect([volumeIds(world), await world.names(), pulled(world)]).toEqual([[], [], []]);
    expect(world.ec2.snapshots()).toMatchObject([{ volumeId, data: { writes: ['first'] } }]);
  });
});

it('a shrink ends whole, whichever call the worker is killed after', async () => {
  let call = 0;
  for (let killed = true; killed; call++) {
    const { world, volumeId } = await served({}, { usedGiB: 0 });
    const writer = keepWriting(world, 3000);
    await shrink(world);
    const wasKilled = killWorkerAt(world, call);
    await world.until(() => done(world, 'Mount').length > 1 && holders(world, volumeId).length === 0);
    killed = wasKilled();
    expect((await ended(world)).result).toBe('Done');
    expect(volumeIds(world)).toEqual([volumeId, await expectInService(world, writer.acknowledged)]);
  }
  expect(call).toBeGreaterThan(20);
});

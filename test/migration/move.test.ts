import { describe, expect, it } from 'vitest';
import {
  done,
  expectInService,
  filesystemGiB,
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

const zone = 'us-east-1b';
const STAGES = ['snapshotting', 'detaching', 'finalSnapshot', 'creating'];
const move = (world, more = {}) => world.call('move', { name: 'data', zone, ...more });
const ended = async (world) =>
  (await untilStatus(world, 'data', ({ migration, phase }) => !migration && phase === 'Ready')).lastMigration;

async function moving(more = {}, world = createWorld()) {
  const scene = await served(more, { world });
  const next = world.launch({ group: 'db', zone });
  await move(world);
  return { ...scene, next };
}

describe('a move', () => {
  it.each([true, false])('takes every write to the new zone, and leaks nothing (events: %s)', async (events) => {
    const { world, host, next, volumeId } = await moving({ keepSnapshotFor: '1h' }, createWorld({ events }));
    const writer = keepWriting(world);
    await world.until(() => world.hosts.services(host).length === 0);
    expect(world.ec2.snapshots()).toMatchObject([{ state: 'completed' }]);
    expect((await ended(world)).result).toBe('Done');
    writer.stop();
    const successorId = await expectInService(world, writer.acknowledged);
    expect([mountedAt(world, next), await world.names('Trash')]).toEqual([successorId, [volumeId]]);

    await world.advance('26h');
    expect([volumeIds(world), world.ec2.snapshots(), pulled(world)]).toEqual([[successorId], [], []]);
  });

  it('keeps the type, performance, key and tags, in a full pool', async () => {
    const world = createWorld();
    await world.apply('main', { capacity: '100Gi' }, 'Pool');
    const { volumeId } = await moving(
      { pool: 'main', type: 'io2', iops: 5000, kmsKeyId: 'alias/db', tags: { team: 'db' } },
      world,
    );
    await ended(world);
    const { type, iops, sizeGiB, kmsKeyId, tags } = world.ec2.volume(volumeId);
    expect(world.ec2.volume(await expectInService(world))).toMatchObject({ type, iops, sizeGiB, kmsKeyId, zone });
    expect(world.ec2.volume(await expectInService(world)).tags['ebs-reconciler:uid']).toBe(tags['ebs-reconciler:uid']);
    expect((await world.status('main', 'Pool')).usedGiB).toBe(100);
  });

  it('needs one snapshot for a detached volume, and then refuses the old zone in a manifest', async () => {
    const world = createWorld();
    const spec = { size: '10Gi', zone: 'us-east-1a' };
    await world.ready('data', spec);
    await move(world);
    await ended(world);
    expect(world.ec2.snapshots()).toHaveLength(1);
    await expect(world.apply('data', spec)).rejects.toThrow(`is in ${zone}`);
    expect((await world.apply('data', { ...spec, zone })).items[0].change).toBe('unchanged');
  });

  it('switches with no host in the new zone, and attaches when one comes', async () => {
    const { world } = await served();
    await move(world);
    await world.advance('10m');
    expect(await world.status('data')).toMatchObject({ zone, reason: 'ZoneMismatch' });
    world.launch({ group: 'db', zone });
    await world.advance('30s');
    await expectInService(world);
  });

  it('carries over the right to format a volume that no host has had', async () => {
    const world = createWorld();
    const host = world.launch({ group: 'db', zone });
    await world.apply('data', { size: '10Gi', zone: 'us-east-1a', attach: { autoScalingGroup: 'db' }, mount: MOUNT });
    await world.advance('1m');
    expect((await world.status('data')).message).toContain(`ebsctl move data --zone ${zone}`);
    await move(world);
    await world.advance('10m');
    expect(await world.status('data')).toMatchObject({ phase: 'Ready', instanceId: host });
    await expectInService(world, []);
  });

  it('carries over no right to format what someone wrote to the raw device', async () => {
    const world = createWorld();
    world.launch({ group: 'db' });
    world.launch({ group: 'db', zone });
    const spec = { size: '10Gi', attach: { autoScalingGroup: 'db' } };
    const { volumeId } = await world.ready('data', { ...spec, zone: 'us-east-1a' });
    expect(world.hosts.write(volumeId, { id: 'raw' }).ok).toBe(true);
    await move(world);
    await ended(world);
    await world.apply('data', { ...spec, zone, mount: MOUNT });
    await world.advance('10m');
    const status = await world.status('data');
    expect([status.reason, writesOn(world, status.volumeId)]).toEqual(['NoFilesystem', ['raw']]);
  });

  it("carries over other people's tags, and never removes them", async () => {
    const { world, volumeId } = await served();
    world.launch({ group: 'db', zone });
    world.ec2.tag(volumeId, { backup: 'daily' });
    await move(world);
    await world.advance('30m');
    const successorId = await expectInService(world);
    expect(successorId).not.toBe(volumeId);
    expect(world.ec2.volume(successorId).tags.backup).toBe('daily');
  });

  it('makes a growth that waited for the budget on the new volume', async () => {
    const { world, spec } = await served();
    for (const iops of [3100, 3200, 3300, 3400]) await world.ready('data', { ...spec, iops });
    await world.call('grow', { name: 'data', to: '150Gi' });
    world.launch({ group: 'db', zone });
    await move(world);
    await ended(world);
    expect(filesystemGiB(world, await expectInService(world))).toBe(150);
  });

  it('refuses its own zone, an unknown one and a root volume, and a dry run changes nothing', async () => {
    const { world, host } = await served();
    await expect(move(world, { zone: 'us-east-1a' })).rejects.toThrow('already');
    await expect(move(world, { zone: 'us-east-1z' })).rejects.toThrow('not available');
    const [{ volumeId }] = world.ec2.instance(host).attachments;
    world.ec2.tag(volumeId, { 'ebs-reconciler:deployment': 'default' });
    await world.ready('root', { volumeId });
    await expect(move(world, { name: 'root' })).rejects.toThrow('root volume');
    await move(world, { dryRun: true });
    await world.advance('5m');
    expect(world.ec2.snapshots()).toEqual([]);
  });

  it('refuses an edit, a growth or a shrink meanwhile, and takes the same move again', async () => {
    const { world, spec } = await moving();
    await move(world);
    await expect(world.apply('data', { ...spec, size: '200Gi' })).rejects.toThrow('ebsctl move data --cancel');
    for (const op of ['grow', 'shrink'])
      await expect(world.call(op, { name: 'data', by: '1Gi' })).rejects.toMatchObject({ code: 'Conflict' });
    await ended(world);
    expect(filesystemGiB(world, await expectInService(world))).toBe(100);
  });

  it.each(STAGES)('goes on when the host reboots or terminates while %s', async (stage) => {
    for (const trouble of ['reboot', 'terminate']) {
      const { world, host, next } = await moving();
      const writer = keepWriting(world, 3000);
      await untilStage(world, stage);
      world.ec2[trouble](host);
      await ended(world);
      expect(await expectInService(world, writer.acknowledged)).toBe(mountedAt(world, next));
    }
  });

  it('takes another snapshot when the last one fails', async () => {
    const { world } = await moving();
    await untilStage(world, 'detaching');
    world.cloud.injectOnce('failedSnapshot');
    expect((await ended(world)).result).toBe('Done');
    await expectInService(world);
  });

  it('ends whole, whichever call the worker is killed after', async () => {
    let call = 0;
    for (let killed = true; killed; call++) {
      const quick = createWorld({ model: { latencies: { snapshot: 1000, snapshotPerUsedGiB: 0 } } });
      const { world, next, volumeId } = await moving({}, quick);
      const wasKilled = killWorkerAt(world, call);
      const writer = keepWriting(world, 3000);
      await world.until(() => mountedAt(world, next));
      killed = wasKilled();
      await ended(world);
      expect(volumeIds(world)).toEqual([volumeId, await expectInService(world, writer.acknowledged)]);
    }
    expect(call).toBeGreaterThan(20);
  });
});

describe('a move that does not switch', () => {
  it.each(STAGES)('puts the original back when cancelled while %s', async (stage) => {
    const { world, volumeId } = await moving();
    await untilStage(world, stage);
    await world.call('cancel', { name: 'data' });
    expect((await ended(world)).result).toBe('Cancelled');
    await world.advance(stage === 'creating' ? '26h' : '7m');
    expect([await expectInService(world)]).toEqual([volumeId]);
    expect(volumeIds(world)).toEqual([volumeId]);
    if (stage === 'creating') expect(world.ec2.snapshots()).toEqual([]);
  });

  it.each(STAGES)('leaves no volume, and a final snapshot, when deleted while %s', async (stage) => {
    const { world, volumeId } = await moving();
    await untilStage(world, stage);
    world.hosts.write(volumeId, { id: 'last' });
    const writes = writesOn(world, volumeId);
    await world.delete('data');
    await world.advance('10m');
    expect(volumeIds(world)).toEqual([]);
    const { snapshotId } = await world.status(volumeId, 'Trash');
    expect(world.ec2.snapshot(snapshotId).data.writes).toEqual(writes);
  });

  it.each(['CreateVolume', 'CreateSnapshot'])('puts the original back when %s keeps failing', async (action) => {
    const { world, volumeId } = await moving({ giveUpAfter: '2m' });
    await untilStage(world, 'detaching');
    world.refuse(action, 'ResourceLimitExceeded');
    expect(await ended(world)).toMatchObject({ result: 'Failed', message: expect.stringContaining('ResourceLimit') });
    expect(await expectInService(world)).toBe(volumeId);
  });

  it('waits for a busy mount, and pulls nothing (R10)', async () => {
    const { world, volumeId } = await moving();
    world.hosts.holdOpen(volumeId, 'backup');
    await world.advance('20m');
    expect([(await world.status('data')).reason, done(world, 'DetachVolume')]).toEqual(['MountBusy', []]);
  });

  it('waits for an attachment that is not ours (R10)', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '10Gi', zone: 'us-east-1a' });
    world.ec2.attach(volumeId, world.launch());
    await move(world);
    await world.advance('20m');
    expect([(await world.status('data')).reason, volumeIds(world)]).toEqual(['ForeignAttachment', [volumeId]]);
  });

  it.each([
    ['finalSnapshot', '70s'],
    ['finalSnapshot', '0s'],
    ['creating', '0s'],
  ])('never serves a snapshot that misses a write made while %s, attached for %s (R6)', async (stage, held) => {
    const { world, host, volumeId } = await moving({}, createWorld({ model: { cloudTrail: true } }));
    await untilStage(world, stage);
    if (stage === 'finalSnapshot') await world.until(() => world.ec2.snapshots().length === 2);
    world.ec2.attach(volumeId, host);
    world.hosts.write(volumeId, { id: 'late' });
    await world.advance(held);
    world.ec2.detach(volumeId);
    await ended(world);
    await expectInService(world, ['first', 'late']);
  });
});

describe('when the old zone does not answer', () => {
  it('says so, and restore brings a snapshot up elsewhere and keeps the original', async () => {
    const { world, host, next, volumeId } = await moving();
    await world.until(() => world.ec2.snapshots()[0]);
    world.hosts.write(volumeId, { id: 'after the snapshot' });
    world.hosts.setHung(host, true);
    await world.advance('10m');
    const [{ id: snapshot }] = world.ec2.snapshots();
    expect((await world.status('data')).message).toContain(`ebsctl restore data --snapshot ${snapshot} --zone ${zone}`);

    await world.call('cancel', { name: 'data' });
    await world.advance('5s');
    await world.call('restore', { name: 'data', snapshot, zone });
    await world.advance('1m');
    expect(writesOn(world, mountedAt(world, next))).toEqual(['first']);
    expect([world.hosts.services(next), (await world.status('data')).phase]).toEqual([['db'], 'Ready']);

    world.hosts.setHung(host, false);
    await world.advance('25h');
    expect([holders(world, volumeId), writesOn(world, volumeId)]).toEqual([[], ['first', 'after the snapshot']]);
  });
});

describe('restoring a live record', () => {
  it('swaps in the snapshot on the same host, and keeps the original', async () => {
    const { world, volumeId } = await served();
    const snapshot = world.ec2.takeSnapshot(volumeId);
    world.hosts.write(volumeId, { id: 'mistake' });
    await world.call('restore', { name: 'data', snapshot });
    await ended(world);
    await world.advance('15m');
    expect(await expectInService(world)).not.toBe(volumeId);
    expect([holders(world, volumeId), writesOn(world, volumeId)]).toEqual([[], ['first', 'mistake']]);
    expect(await world.names('Trash')).toEqual([]);
  });

  it('grows the filesystem of a snapshot from before a growth', async () => {
    const { world, spec, volumeId } = await served();
    const snapshot = world.ec2.takeSnapshot(volumeId);
    await world.ready('data', { ...spec, size: '150Gi' });
    world.launch({ group: 'db', zone });
    await world.call('restore', { name: 'data', snapshot, zone });
    await world.advance('1m');
    expect(filesystemGiB(world, await expectInService(world))).toBe(150);
  });

  it('changes nothing without a snapshot, or when cancelled', async () => {
    const { world, volumeId } = await served();
    await expect(world.call('restore', { name: 'data', zone })).rejects.toThrow('--snapshot');
    await world.call('restore', { name: 'data', snapshot: world.ec2.takeSnapshot(volumeId), zone });
    await world.until(() => volumeIds(world).length > 1);
    await world.call('cancel', { name: 'data' });
    await world.advance('7m');
    expect([await expectInService(world)]).toEqual(volumeIds(world));
    expect(done(world, 'Unmount')).toEqual([]);
  });
});

import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { MINUTE } from '../../functions/core/util/time.js';
import { MemoryStore } from '../../sandbox/memory-store.js';
import { attachBriefly, holders, ourChanges } from '../support/ec2-truth.js';
import { createWorld } from '../support/world.js';

async function created(spec = {}, options = {}) {
  const world = createWorld(options);
  const { volumeId } = await world.ready('data', { size: '3Gi', zone: 'us-east-1a', ...spec });
  return { world, volumeId };
}

/** Stops while the final snapshot is pending. */
async function snapshotting(options = {}) {
  const { world, volumeId } = await created({}, options);
  await world.delete('data');
  await world.until(() => world.ec2.snapshots().length > 0);
  await world.advance('5s');
  return { world, volumeId };
}

function expectDeletedAfterSnapshotSince(world, volumeId, since) {
  const { state, deletedAt } = world.ec2.volume(volumeId, { deleted: true });
  const snapshot = world.ec2.snapshots().findLast((each) => each.volumeId === volumeId);
  expect([state, snapshot.state]).toEqual(['deleted', 'completed']);
  expect(snapshot.startedAt).toBeGreaterThanOrEqual(since);
  expect(snapshot.endsAt).toBeLessThanOrEqual(deletedAt);
}

describe('a volume in use', () => {
  it('is detached by us if we attached it, with every event lost and stale reads', async () => {
    const world = createWorld({ events: false, model: { faults: { staleRead: 0.5 }, maxLagMs: 20_000 } });
    const { volumeId } = await world.ready('data', { size: '3Gi', attach: { instance: world.launch() } });
    await world.delete('data');
    await world.advance('10m');
    expectDeletedAfterSnapshotSince(world, volumeId, ourChanges(world, 'DetachVolume')[0].at);
  });

  it('is waited for, with capped backoff, until its user lets go (R10)', async () => {
    const { world, volumeId } = await created({}, { events: false });
    const host = world.launch();
    world.ec2.attach(volumeId, host);
    await world.delete('data');
    await world.advance('1d');
    expect(holders(world, volumeId)).toEqual([host]);
    expect(await world.status('data')).toMatchObject({ phase: 'Deleting', message: expect.stringContaining(host) });

    world.ec2.detach(volumeId);
    const freedAt = world.now();
    await world.advance('8m');
    expectDeletedAfterSnapshotSince(world, volumeId, freedAt);
  });

  it('is taken from its user by consent, but not from a later one (R10)', async () => {
    const { world, volumeId } = await created();
    world.ec2.attach(volumeId, world.launch());
    await world.delete('data', { detach: true });
    await world.advance('30s');
    expect(holders(world, volumeId)).toEqual([]);

    const later = world.launch();
    world.ec2.attach(volumeId, later);
    await world.advance('2h');
    expect(holders(world, volumeId)).toEqual([later]);
  });

  it('is tried again after VolumeInUse, with a new snapshot (R6)', async () => {
    const { world, volumeId } = await created();
    world.onCall('DeleteVolume', (proceed) => {
      world.ec2.attach(volumeId, world.launch());
      return proceed();
    });
    await world.delete('data');
    await world.advance('1h');
    world.ec2.detach(volumeId);
    const freedAt = world.now();
    await world.advance('10m');
    expectDeletedAfterSnapshotSince(world, volumeId, freedAt);
  });
});

describe('the final snapshot', () => {
  it('completes before the volume goes, however long it takes (R6)', async () => {
    const { world, volumeId } = await snapshotting({ model: { latencies: { snapshot: 180 * MINUTE } } });
    await world.advance('179m');
    expect(world.ec2.volume(volumeId)).toBeDefined();
    await world.advance('5m');
    expectDeletedAfterSnapshotSince(world, volumeId, 0);
    expect(world.ec2.snapshots()).toHaveLength(1);
  });

  it('is skipped only for keepSnapshotFor: 0 (R6)', async () => {
    const { world } = await created({ keepSnapshotFor: 0 });
    await world.delete('data');
    await world.advance('30s');
    expect([world.ec2.volumes(), world.ec2.snapshots(), await world.names()]).toEqual([[], [], []]);
  });

  it.each([
    ['is refused', (world) => world.refuse('CreateSnapshot', 'SnapshotLimitExceeded')],
    ['keeps failing', (world) => Object.assign(world.cloud.config.faults, { failedSnapshot: 1 })],
  ])('keeps the volume while it %s (R6)', async (_, spoil) => {
    const { world, volumeId } = await created();
    spoil(world);
    await world.delete('data');
    await world.advance('3h');
    expect(world.ec2.volume(volumeId).state).toBe('available');
    expect(world.events('Volume Blocked')).toMatchObject([{ name: 'data' }]);
  });

  it('is taken again after a failure, though EC2 allows a hard disk only one that is unfinished', async () => {
    const { world, volumeId } = await created({ type: 'st1', size: '125Gi' });
    world.cloud.injectOnce('failedSnapshot');
    await world.delete('data');
    await world.advance('10m');
    expectDeletedAfterSnapshotSince(world, volumeId, 0);
  });

  it('is taken again after an attachment that we saw (R6)', async () => {
    const { world, volumeId } = await snapshotting({ events: false });
    world.ec2.attach(volumeId, world.launch());
    await world.advance('30s');
    world.ec2.detach(volumeId);
    const freedAt = world.now();
    await world.advance('15m');
    expectDeletedAfterSnapshotSince(world, volumeId, freedAt);
  });

  it('is taken again after an attachment that only CloudTrail saw (R6)', async () => {
    const { world, volumeId } = await snapshotting({ model: { cloudTrail: true } });
    attachBriefly(world, volumeId);
    const freedAt = world.now();
    await world.advance('15m');
    expectDeletedAfterSnapshotSince(world, volumeId, freedAt);
  });

  it('is found again after a lost reply', async () => {
    const { world, volumeId } = await created();
    world.loseReply('CreateSnapshot');
    await world.delete('data');
    await world.advance('5m');
    expectDeletedAfterSnapshotSince(world, volumeId, 0);
    expect(world.ec2.snapshots()).toHaveLength(1);
  });

  it('is not confused with a voided one when the reply to its retake is lost (R6)', async () => {
    const { world, volumeId } = await snapshotting();
    world.ec2.attach(volumeId, world.launch());
    await world.advance('10m');
    world.landLate('CreateSnapshot', '2m');
    world.ec2.detach(volumeId);
    const freedAt = world.now();
    await world.advance('15m');
    expectDeletedAfterSnapshotSince(world, volumeId, freedAt);
  });

  it('is taken again if someone deletes it before the volume goes (R6)', async () => {
    const { world, volumeId } = await created();
    const allow = world.refuse('DeleteVolume', 'UnauthorizedOperation');
    await world.delete('data');
    await world.advance('10m');
    world.ec2.deleteSnapshot(world.ec2.snapshots()[0].id);
    allow();
    await world.advance('20m');
    expectDeletedAfterSnapshotSince(world, volumeId, 0);
  });
});

describe('expiry', () => {
  it("takes the disposal's snapshots, voided ones too, and nobody's backup (R7)", async () => {
    const { world, volumeId } = await created({ keepSnapshotFor: '3h' });
    const backup = world.ec2.takeSnapshot(volumeId, world.ec2.volume(volumeId).tags);
    await world.advance('1m');
    await world.delete('data');
    await world.advance('10s');
    world.ec2.attach(volumeId, world.launch());
    await world.advance('1m');
    world.ec2.detach(volumeId);
    await world.advance('2h55m');
    expect(world.ec2.snapshots()).toHaveLength(3);
    const copy = world.ec2.takeSnapshot(world.ec2.seedVolume(), world.ec2.snapshots().at(-1).tags);

    await world.advance('3h');
    expect(world.ec2.snapshots().map(({ id }) => id)).toEqual([backup, copy]);
    expect(await world.names('Trash')).toEqual([]);
  });

  it('spares a snapshot with the keep tag', async () => {
    const { world } = await created({ keepSnapshotFor: '1h' });
    await world.delete('data');
    await world.advance('5m');
    world.ec2.tag(world.ec2.snapshots()[0].id, { [TAG.keep]: '' });
    await world.advance('4h');
    expect(world.ec2.snapshots()).toHaveLength(1);
  });

  it('comes no sooner, and still comes, when the table is lost (R7)', async () => {
    const { world } = await created({ keepSnapshotFor: '3h' });
    await world.delete('data');
    await world.advance('5m');
    world.deployment.store = new MemoryStore({ tableId: 'another' });
    await world.advance('2h55m');
    expect(world.ec2.snapshots()).toHaveLength(1);
    await world.advance('75m');
    expect(world.ec2.snapshots()).toEqual([]);
  });
});

describe('a change of mind', () => {
  it('keeps the very volume until its delete is sent', async () => {
    const { world, volumeId } = await snapshotting();
    await world.call('restore', { name: 'data' });
    await world.advance('1h');
    expect(await world.status('data')).toMatchObject({ phase: 'Ready', volumeId });
    expect(world.ec2.volumes()).toMatchObject([{ id: volumeId }]);
  });

  it('cannot stop a delete in doubt, and gets the data from the snapshot (R8)', async () => {
    const { world, volumeId } = await created({ tags: { team: 'a' }, iops: 3000, throughput: 200 });
    world.landLate('DeleteVolume', '1s');
    await world.delete('data');
    await world.until(() => world.log.some(({ message }) => message === 'DeleteVolume'));
    expect(world.ec2.volume(volumeId).state).toBe('available');
    await expect(world.call('restore', { name: 'data' })).rejects.toMatchObject({ retryable: true });

    await world.advance('6m');
    await world.call('restore', { name: 'data' });
    await world.advance('1m');
    expect(world.ec2.volumes()).toMatchObject([
      { snapshotId: world.ec2.snapshots()[0].id, throughput: 200, tags: { team: 'a' } },
    ]);
  });
});

describe('a volume is not deleted', () => {
  it('while it is protected, nor by its ttl', async () => {
    const { world, volumeId } = await created({ protected: true, ttl: '1h' });
    await expect(world.delete('data', { detach: true, force: true })).rejects.toMatchObject({ code: 'Protected' });
    expect((await world.call('destroy', { volumeIds: [volumeId] })).items).toMatchObject([{ change: 'refused' }]);
    await world.advance('2h');
    expect(world.ec2.volume(volumeId)).toBeDefined();
  });

  it('under Retain: it is detached, and keeps our tags', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', {
      size: '1Gi',
      reclaimPolicy: 'Retain',
      attach: { instance: world.launch() },
    });
    await world.delete('data');
    await world.advance('3h');
    expect(world.ec2.volume(volumeId)).toMatchObject({ state: 'available', tags: { [TAG.name]: 'data' } });
    expect([await world.names(), world.ec2.snapshots()]).toEqual([[], []]);
  });

  it('while it has the keep tag, though that came after the snapshot began (R16)', async () => {
    const { world, volumeId } = await snapshotting();
    world.ec2.tag(volumeId, { [TAG.keep]: '' });
    await world.advance('3h');
    expect(world.ec2.volume(volumeId)).toBeDefined();
    expect((await world.status('data')).reason).toBe('KeepTag');

    world.ec2.untag(volumeId, TAG.keep);
    await world.advance('10m');
    expect(world.ec2.volumes()).toEqual([]);
  });

  it('once someone has taken our tag off it', async () => {
    const { world, volumeId } = await snapshotting();
    world.ec2.untag(volumeId, TAG.deployment);
    await world.advance('3h');
    expect(world.ec2.volume(volumeId)).toBeDefined();
  });

  it.each([[{}], [{ name: 'data' }]])('during a pause of %j', async (scope) => {
    const { world, volumeId } = await snapshotting();
    await world.call('pause', scope);
    await world.advance('3h');
    expect(world.ec2.volume(volumeId)).toBeDefined();

    const resumedAt = world.now();
    await world.call('resume', scope);
    await world.advance('5m');
    expect(world.ec2.volumes()).toEqual([]);
    if (!scope.name) expectDeletedAfterSnapshotSince(world, volumeId, resumedAt);
  });

  it('by a delete that was meant for an earlier record of its name', async () => {
    const { world } = await created();
    const { uid } = (await world.get('data')).metadata;
    await world.delete('data', { uid });
    await expect(world.apply('data', { size: '1Gi' })).rejects.toMatchObject({ code: 'Conflict', retryable: true });
    await world.advance('5m');
    const { volumeId } = await world.ready('data', { size: '1Gi' });

    expect(await world.delete('data', { uid })).toMatchObject({ change: 'absent' });
    await world.advance('1h');
    expect(world.ec2.volumes()).toMatchObject([{ id: volumeId }]);
  });
});

it('keeps an impaired volume that cannot be snapshotted, and says how to let it go', async () => {
  const world = createWorld();
  const { volumeId } = await world.ready('data', { size: '1Gi' });
  const impair = (volume) => (volume.State === 'available' ? { ...volume, State: 'error' } : volume);
  world.onCall('DescribeVolumes', async (proceed) => ({ Volumes: (await proceed()).Volumes.map(impair) }), Infinity);
  world.refuse('CreateSnapshot', 'IncorrectState');
  await world.delete('data');
  await world.advance('10m');
  expect(world.ec2.volumes()).toHaveLength(1);
  expect((await world.status('data')).message).toContain(`ebsctl destroy ${volumeId} --keep-snapshot-for 0`);

  await world.call('destroy', { volumeIds: [volumeId], keepSnapshotFor: '0' });
  await world.advance('10m');
  expect([world.ec2.volumes(), await world.names()]).toEqual([[], []]);
});

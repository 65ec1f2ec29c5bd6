import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { DATA, destroy, loseTable, readyWithData } from '../support/fleet.js';
import { expectInService, served, untilStage, untilStatus, volumeIds, writesOn } from '../support/served.js';
import { createWorld } from '../support/world.js';

const zone = 'us-east-1b';
const MINUTE = 60_000;

async function moving(spec = {}, world = createWorld()) {
  const scene = await served(spec, { world });
  world.launch({ group: 'db', zone });
  await world.call('move', { name: 'data', zone });
  return scene;
}

async function shrinking(spec = {}) {
  const scene = await served(spec);
  await scene.world.call('shrink', { name: 'data', to: '20Gi' });
  return scene;
}

/** As a cleanup script would. */
function deleteByHand(world, volumeId) {
  if (world.ec2.volume(volumeId).attachments.length > 0) world.ec2.detach(volumeId, { force: true });
  world.ec2.deleteVolume(volumeId);
}

const copies = (world, write = 'first') =>
  [...world.ec2.volumes(), ...world.ec2.snapshots()].filter(({ data }) => data.writes.includes(write));

/** Runs the first `ebsctl restore` that the message advises. */
function follow(world, message) {
  const [, name, flags] = message.match(/ebsctl restore ([\w-]+)((?: --undo| --\w+ [\w-]+)*)/);
  const options = [...flags.matchAll(/--(\w+)(?: (?!--)([\w-]+))?/g)].map(([, key, value]) => [key, value ?? true]);
  return world.call('restore', { name, ...Object.fromEntries(options) });
}

async function expectAdviceToBringItBack(world) {
  const { phase, message } = await world.status('data');
  expect(phase).toBe('Lost');
  await follow(world, message);
  await world.advance('15m');
  await expectInService(world);
}

describe('A1, R18: someone deletes the original during a move', () => {
  it.each(['final snapshot has begun', 'copy exists'])('serves the copy once the %s', async (point) => {
    const { world, volumeId } = await moving({ tags: { team: 'db' }, keepSnapshotFor: '1d' });
    world.ec2.tag(volumeId, { backup: 'daily' });
    await world.until(() => (point === 'copy exists' ? volumeIds(world) : world.ec2.snapshots()).length === 2);
    deleteByHand(world, volumeId);
    await world.advance('20m');
    const copy = world.ec2.volume(await expectInService(world));
    expect(copy).toMatchObject({ zone, tags: { team: 'db', backup: 'daily' } });
    await world.advance('25h');
    expect([volumeIds(world), world.ec2.snapshots()]).toEqual([[copy.id], []]);
  });

  it.each(['snapshotting', 'detaching'])('keeps the first snapshot while Lost, from %s', async (stage) => {
    const { world, volumeId } = await moving();
    await world.until(() => world.ec2.snapshots().length === 1);
    await untilStage(world, stage);
    deleteByHand(world, volumeId);
    await world.advance('3d');
    await expectAdviceToBringItBack(world);
  });

  it('keeps the snapshots when the copy cannot be created', async () => {
    const { world, volumeId } = await moving({ giveUpAfter: '2m' });
    const allow = world.refuse('CreateVolume', 'ResourceLimitExceeded');
    await untilStage(world, 'creating');
    deleteByHand(world, volumeId);
    await world.advance('3d');
    allow();
    await expectAdviceToBringItBack(world);
  });

  it('serves the copy in spite of a cancel, which has no original to go back to', async () => {
    const { world, volumeId } = await moving();
    await world.until(() => volumeIds(world).length === 2);
    deleteByHand(world, volumeId);
    await world.call('cancel', { name: 'data' });
    await world.advance('20m');
    await expectInService(world);
  });

  it.each([
    ['Retain', 1],
    ['Delete', 0],
  ])('R19: a delete then treats the copy as it would the original, under %s', async (reclaimPolicy, left) => {
    const { world, volumeId } = await moving({ reclaimPolicy, keepSnapshotFor: '4d' });
    await world.until(() => volumeIds(world).length === 2);
    deleteByHand(world, volumeId);
    await world.delete('data');
    await world.advance('90h');
    expect([await world.names(), volumeIds(world).length]).toEqual([[], left]);
    expect(copies(world)).not.toEqual([]);
  });

  it.each([
    ['Retain', 1],
    ['Delete', 0],
  ])('R19: deleting the Lost record keeps its last snapshot as %s promises', async (reclaimPolicy, left) => {
    const { world, volumeId } = await moving({ reclaimPolicy, keepSnapshotFor: '3d' });
    await untilStage(world, 'detaching');
    deleteByHand(world, volumeId);
    await world.delete('data');
    await world.advance('70h');
    expect([await world.names(), copies(world).length]).toEqual([[], 1]);
    await world.advance('50h');
    expect(copies(world)).toHaveLength(left);
  });

  it('keeps the snapshots of a move that was cancelled before the original went', async () => {
    const { world, volumeId } = await moving();
    await untilStage(world, 'finalSnapshot');
    await world.call('cancel', { name: 'data' });
    await world.advance('20h');
    deleteByHand(world, volumeId);
    await world.advance('2d');
    await expectAdviceToBringItBack(world);
  });
});

describe('A1, R18: someone deletes the original during a shrink', () => {
  it('serves the copy once it is verified', async () => {
    const { world, volumeId } = await shrinking();
    await untilStage(world, 'switching');
    deleteByHand(world, volumeId);
    await world.advance('27h');
    expect(world.ec2.volume(await expectInService(world)).sizeGiB).toBe(20);
  });

  it.each(['goes on', 'is cancelled'])('keeps an unverified copy, and serves it only if asked (%s)', async (end) => {
    const { world, volumeId } = await shrinking();
    await untilStage(world, 'cutover');
    deleteByHand(world, volumeId);
    if (end === 'is cancelled') await world.call('cancel', { name: 'data' });
    await world.advance('27h');
    const [copy] = copies(world);
    const { phase, message } = await world.status('data');
    expect([phase, (await world.status(copy.id, 'Trash')).reason]).toEqual(['Lost', 'LastCopy']);

    const { volume } = await follow(world, message);
    await world.advance('1h');
    expect(await world.status(volume.metadata.name)).toMatchObject({ phase: 'Ready', volumeId: copy.id });
    expect(writesOn(world, copy.id)).toEqual(['first']);
  });

  it.each(['delete', 'destroy'])('lets the unverified copy go after a %s, with a final snapshot', async (request) => {
    const { world, volumeId } = await shrinking();
    await untilStage(world, 'cutover');
    deleteByHand(world, volumeId);
    await world.advance('1h');
    await (request === 'delete' ? world.delete('data') : destroy(world, volumeIds(world)[0]));
    await world.advance('1h');
    expect([volumeIds(world), copies(world).length]).toEqual([[], 1]);
  });

  it('R19: leaves the unverified copy of a retained volume when the record is deleted', async () => {
    const { world, volumeId } = await shrinking({ reclaimPolicy: 'Retain' });
    await untilStage(world, 'cutover');
    deleteByHand(world, volumeId);
    await world.delete('data');
    await world.advance('27h');
    expect([await world.names(), copies(world).map(({ id }) => id)]).toEqual([[], volumeIds(world)]);
    expect(volumeIds(world)).toHaveLength(1);
  });
});

describe('R18: someone deletes the new volume after a switch', () => {
  it('keeps the original, and switches back to it when asked', async () => {
    const { world, volumeId } = await moving({ keepSnapshotFor: '0' });
    await world.advance('1h');
    deleteByHand(world, await expectInService(world));
    await world.advance('2d');
    await expectAdviceToBringItBack(world);
    expect(volumeIds(world)).toEqual([volumeId]);
  });

  it("keeps the original's final snapshot", async () => {
    const { world, volumeId } = await moving({ keepSnapshotFor: '2h' });
    await world.advance('25h');
    expect(world.ec2.volume(volumeId)).toBeUndefined();
    deleteByHand(world, await expectInService(world));
    await world.advance('1d');
    await expectAdviceToBringItBack(world);
  });
});

describe('R18: a snapshot that is needed', () => {
  async function stuckMove() {
    const scene = await moving();
    await scene.world.until(() => scene.world.ec2.snapshots()[0]);
    scene.world.refuse('DetachVolume', 'OperationNotPermitted');
    await scene.world.advance('26h');
    return { ...scene, message: (await scene.world.status('data')).message };
  }

  it.each(['0s', '20h'])('A8: is there %s after the cancel that its move advised', async (later) => {
    const { world, message } = await stuckMove();
    await world.call('cancel', { name: 'data' });
    if (later !== '0s') await world.advance(later);
    await follow(world, message);
    await world.advance('15m');
    const { phase, volumeId } = await world.status('data');
    expect([phase, world.ec2.volume(volumeId).zone, writesOn(world, volumeId)]).toEqual(['Ready', zone, ['first']]);
  });

  it('A8: has its expiry tag moved forward, so that a lost table does not expire it at once', async () => {
    const { world } = await stuckMove();
    expect(Date.parse(world.ec2.snapshots()[0].tags[TAG.expiresAt])).toBeGreaterThan(world.now() + 20 * 60 * MINUTE);
    loseTable(world);
    await world.advance('12h');
    expect(world.ec2.snapshots()).toHaveLength(1);
    await world.advance('2d');
    expect(world.ec2.snapshots()).toEqual([]);
  });

  async function deletedFromFullPool() {
    const world = createWorld();
    await world.apply('small', { capacity: '10Gi' }, 'Pool');
    const { volumeId } = await readyWithData(world, 'data', { pool: 'small', keepSnapshotFor: '1h' });
    await world.delete('data');
    await world.advance('5m');
    await world.apply('small', { capacity: '0Gi' }, 'Pool');
    return { world, volumeId };
  }

  async function expectRestoredOnceThereIsRoom(world, name) {
    await world.advance('27h');
    await world.apply('small', { capacity: '10Gi' }, 'Pool');
    await world.advance('10m');
    expect(writesOn(world, (await world.status(name)).volumeId)).toEqual(DATA);
    await world.advance('2h');
    expect(world.ec2.snapshots()).toEqual([]);
  }

  it('A9: stays for the first of two restores when the second is deleted', async () => {
    const { world, volumeId } = await deletedFromFullPool();
    for (const as of ['a', 'b']) await world.call('restore', { name: volumeId, as });
    await world.delete('b');
    await expectRestoredOnceThereIsRoom(world, 'a');
  });

  it('A9: stays for a manifest that names it in fromSnapshot', async () => {
    const { world } = await deletedFromFullPool();
    await world.apply('a', { pool: 'small', fromSnapshot: world.ec2.snapshots()[0].id });
    await expectRestoredOnceThereIsRoom(world, 'a');
  });
});

describe('A10: after a gap in watching', () => {
  it.each(['finalSnapshot', 'creating'])('a move that was paused at %s takes another snapshot', async (stage) => {
    const { world, host, volumeId } = await moving({}, createWorld({ events: false }));
    await world.until(() => (stage === 'creating' ? volumeIds(world) : world.ec2.snapshots()).length === 2);
    await world.call('pause', { name: 'data' });
    world.ec2.attach(volumeId, host);
    world.hosts.write(volumeId, { id: 'late' });
    await world.advance('3h');
    world.ec2.detach(volumeId);
    await world.call('resume', { name: 'data' });
    await untilStatus(world, 'data', ({ migration, phase }) => !migration && phase === 'Ready');
    const copyId = await expectInService(world, ['first', 'late']);
    await world.advance('15m');
    expect(volumeIds(world)).toEqual([volumeId, copyId]);
  });

  it('a shrink does not switch if its original has left the host', async () => {
    const { world, volumeId } = await shrinking();
    await untilStage(world, 'switching');
    await world.call('pause', { name: 'data' });
    world.deliversEvents = false;
    world.ec2.detach(volumeId, { force: true });
    world.ec2.attach(volumeId, world.launch());
    world.hosts.write(volumeId, { id: 'late' });
    await world.advance('3h');
    world.ec2.detach(volumeId);
    await world.call('resume', { name: 'data' });
    await world.advance('30m');
    expect(await expectInService(world, ['first', 'late'])).toBe(volumeId);
  });
});

describe('D7: the message of a Lost volume', () => {
  it('advises no restore when there is no snapshot', async () => {
    const world = createWorld();
    deleteByHand(world, (await world.ready('data', { size: '1Gi' })).volumeId);
    await world.advance('20m');
    const { phase, message } = await world.status('data');
    expect([phase, message]).toEqual(['Lost', expect.stringContaining('ebsctl delete data')]);
    expect(message).not.toContain('ebsctl restore');
  });

  it('says that a protected record must be unprotected before it is deleted', async () => {
    const world = createWorld();
    deleteByHand(world, (await world.ready('data', { size: '1Gi', protected: true })).volumeId);
    await world.advance('20m');
    expect((await world.status('data')).message).toContain('protected: false');
  });

  it('advises a restore once there is a snapshot', async () => {
    const { world, volumeId } = await served();
    world.ec2.takeSnapshot(volumeId);
    deleteByHand(world, volumeId);
    await world.advance('20m');
    await expectAdviceToBringItBack(world);
  });
});

describe('D7: the message of a volume in the trash', () => {
  it.each([
    ['is still there', '1h'],
    ['is gone', '25h'],
  ])('advises a restore that works though its name is in use, when it %s', async (_, later) => {
    const { world, volumeId } = await moving();
    await world.advance(later);
    const { volume } = await follow(world, (await world.status(volumeId, 'Trash')).message);
    await world.advance('10m');
    expect(writesOn(world, (await world.status(volume.metadata.name)).volumeId)).toEqual(['first']);
  });
});

describe('D7: the message of a volume that was rolled back', () => {
  it('advises a restore that works though the Failed record keeps its name', async () => {
    const world = createWorld();
    const allow = world.refuse('AttachVolume', 'InvalidParameterCombination');
    await world.apply('data', { size: '1Gi', giveUpAfter: '1m', attach: { instance: world.launch() } });
    await world.advance('20m');
    allow();
    const [volumeId] = await world.names('Trash');
    const { phase, message } = await world.status(volumeId, 'Trash');
    expect([(await world.status('data')).phase, phase]).toEqual(['Failed', 'Deleted']);
    await follow(world, message);
    await world.advance('5m');
    expect(volumeIds(world)).toHaveLength(1);
  });
});

describe('R4: a create whose reply was lost, and whose record has gone', () => {
  it.each([true, false])(
    'leaves alone a volume deleted unseen and taken out of the Recycle Bin (same id: %s)',
    async (binRestoreKeepsId) => {
      const world = createWorld({ model: { recycleBinMs: 86_400_000, quirks: { binRestoreKeepsId } } });
      let binned: string | undefined;
      world.onCall('CreateVolume', async (proceed) => {
        binned = (await proceed()).VolumeId;
        await world.deployment.request({ op: 'delete', kind: 'Volume', name: 'data' });
        throw Object.assign(new Error('The request timed out.'), { name: 'TimeoutError' });
      });
      const show = world.onCall('DescribeVolumes', () => ({ Volumes: [] }), Infinity);
      await world.apply('data', { size: '1Gi', keepSnapshotFor: '0' });
      await world.until(() => binned && world.ec2.volume(binned).state === 'available');
      world.ec2.deleteVolume(binned);
      show();
      await world.advance('10m');
      expect(await world.names()).toEqual([]);

      world.ec2.call('RestoreVolumeFromRecycleBin', { VolumeId: binned });
      const back = volumeIds(world);
      await world.advance('2h');
      expect([back.length, volumeIds(world)]).toEqual([1, back]);
    },
  );
});

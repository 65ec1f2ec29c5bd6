import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { DATA, handedOver, ids, mutations } from '../support/fleet.js';
import { expectInService, served } from '../support/served.js';
import { createWorld, refusal } from '../support/world.js';

const zone = 'us-east-1b';
const move = (world, more = {}) => world.call('move', { name: 'data', zone, ...more });
const tagsOf = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`tag${index}`, 'x']));

async function imported(seed = {}, spec = {}) {
  const world = createWorld();
  const volumeId = handedOver(world, { sizeGiB: 100, ...seed });
  await world.ready('data', { volumeId, ...spec });
  return { world, volumeId };
}

async function volumeOf(world, name = 'data') {
  await world.advance('15m');
  const { phase, message, volumeId } = await world.status(name);
  expect(phase, message).toBe('Ready');
  return world.ec2.volume(volumeId);
}

async function deleteAndRestore(world) {
  await world.delete('data');
  await world.advance('15m');
  return world.call('restore', { name: 'data' });
}

async function expectRefused(world, request, pattern) {
  const since = world.now() + 1;
  await expect(request()).rejects.toMatchObject({ code: 'Refused', message: expect.stringMatching(pattern) });
  await world.advance('10m');
  expect(mutations(world, since)).toEqual([]);
}

describe("A2, R19: an import's default Retain", () => {
  it.each(['move', 'restore'])('survives a %s after volumeId has left the manifest', async (op) => {
    const { world, volumeId } = await imported();
    await world.ready('data', { size: '100Gi' });
    await world.call(op, {
      name: 'data',
      zone,
      ...(op === 'restore' && { snapshot: world.ec2.takeSnapshot(volumeId) }),
    });
    const { id } = await volumeOf(world);
    await world.delete('data');
    await world.advance('1h');
    expect([id === volumeId, world.ec2.volume(id)?.data.writes]).toEqual([false, DATA]);
  });

  it('survives a restore under another name', async () => {
    const { world, volumeId } = await imported();
    await world.ready('data', { size: '100Gi' });
    await world.call('restore', { name: 'data', as: 'copy', snapshot: world.ec2.takeSnapshot(volumeId) });
    const { id } = await volumeOf(world, 'copy');
    await world.delete('copy');
    await world.advance('1h');
    expect(ids(world)).toContain(id);
  });

  it("still yields to the manifest's own reclaimPolicy: Delete", async () => {
    const { world } = await imported();
    await move(world);
    const { id } = await volumeOf(world);
    await world.apply('data', { size: '100Gi', reclaimPolicy: 'Delete' });
    await world.delete('data');
    await world.advance('1h');
    expect(ids(world)).not.toContain(id);
  });
});

describe('B3, B4, R22: settings that no spec names', () => {
  const CARRIED = [
    { type: 'gp3a', iops: 16_000, throughput: 1000 },
    { type: 'io2a', iops: 20_000 },
    { type: 'io2', iops: 5000, multiAttach: true },
    { type: 'gp3', trim: 'enabled' },
  ];

  it.each(CARRIED)('a move carries over %o', async (settings) => {
    const { world } = await imported(settings);
    await move(world);
    expect(await volumeOf(world)).toMatchObject({ ...settings, zone });
  });

  it.each(CARRIED)('a restore from the trash carries over %o', async (settings) => {
    const { world } = await imported(settings, { reclaimPolicy: 'Delete' });
    await deleteAndRestore(world);
    expect(await volumeOf(world)).toMatchObject({ ...settings, data: { writes: DATA } });
  });

  const REFUSED = [
    [{ standbyZone: 'us-east-1c' }, /standby in us-east-1c/],
    [{ outpostArn: 'arn:aws:outposts:us-east-1:123456789012:outpost/op-0123456789abcdef0' }, /Outpost/],
  ];

  it.each(REFUSED)('a move and a restore in place refuse %o', async (settings, pattern) => {
    const { world, volumeId } = await imported(settings);
    const snapshot = world.ec2.takeSnapshot(volumeId);
    await expectRefused(world, () => move(world), pattern);
    await expectRefused(world, () => world.call('restore', { name: 'data', snapshot }), pattern);
  });

  it.each(REFUSED)('a restore from the trash refuses %o, and names the snapshot', async (settings, pattern) => {
    const { world } = await imported(settings, { reclaimPolicy: 'Delete' });
    const { message } = await deleteAndRestore(world).catch((error) => error);
    expect(message).toMatch(pattern);
    expect(message).toContain(`fromSnapshot: ${world.ec2.snapshots()[0].id}`);
  });

  it('a move refuses a type that is newer than this release', async () => {
    const { world } = await imported();
    const retype = async (proceed) => {
      const reply = await proceed();
      return { ...reply, Volumes: reply.Volumes.map((each) => ({ ...each, VolumeType: 'gp9' })) };
    };
    world.onCall('DescribeVolumes', retype, Infinity);
    await expectRefused(world, () => move(world), /gp9/);
  });
});

describe('B5: a volume that was shrunk below its manifest', () => {
  it('comes back from the trash at the smaller size', async () => {
    const { world } = await served();
    await world.call('shrink', { name: 'data', to: '40Gi' });
    await world.advance('15m');
    await deleteAndRestore(world);
    expect(await volumeOf(world)).toMatchObject({ sizeGiB: 40, data: { writes: ['first'] } });
  });

  it('is copied under another name at the smaller size', async () => {
    const { world } = await served();
    await world.call('shrink', { name: 'data', to: '40Gi' });
    const snapshot = world.ec2.takeSnapshot((await volumeOf(world)).id);
    await world.call('restore', { name: 'data', as: 'copy', snapshot });
    expect((await volumeOf(world, 'copy')).sizeGiB).toBe(40);
  });
});

describe("B7: our snapshots carry the volume's own tags", () => {
  it('so a policy that demands one lets a deletion and a move through', async () => {
    const { world } = await imported({ tags: { CostCenter: '42' } }, { reclaimPolicy: 'Delete' });
    const policy = (proceed, { input }) =>
      input.TagSpecifications[0].Tags.some(({ Key }) => Key === 'CostCenter')
        ? proceed()
        : Promise.reject(refusal('UnauthorizedOperation', 'Denied by a service control policy.', 403));
    world.onCall('CreateSnapshot', policy, Infinity);
    await move(world);
    const { id } = await volumeOf(world);
    await world.delete('data');
    await world.advance('15m');
    expect(world.ec2.volume(id)).toBeUndefined();
    expect(world.ec2.snapshots().map(({ tags }) => tags.CostCenter)).toEqual(['42', '42']);
  });

  it('but none by which another tool would claim the snapshot', async () => {
    const claims = { 'ebs.csi.aws.com/cluster': 'true', 'kubernetes.io/cluster/a': 'owned', 'velero.io/backup': 'b' };
    const { world } = await imported({ tags: { ...claims, Name: 'ledger' } }, { reclaimPolicy: 'Delete' });
    await world.delete('data');
    await world.advance('15m');
    const keys = Object.keys(world.ec2.snapshots()[0].tags);
    expect(keys.filter((key) => !key.startsWith('ebs-reconciler:'))).toEqual(['Name']);
  });

  it("after ours and the spec's, as far as 50 allow, and a restore says which it has no room for", async () => {
    const { world } = await imported({ tags: tagsOf(46) }, { reclaimPolicy: 'Delete', tags: { zz: 'declared' } });
    const { warnings } = await deleteAndRestore(world);
    const [{ tags }] = world.ec2.snapshots();
    expect([Object.keys(tags).length, tags.zz, tags[TAG.name]]).toEqual([50, 'declared', 'data']);
    expect(warnings).toEqual([expect.stringContaining('tag9')]);
    expect((await volumeOf(world)).tags.zz).toBe('declared');
  });
});

describe('R21: before the services stop', () => {
  async function mountedImport(count) {
    const world = createWorld();
    world.launch({ group: 'db' });
    world.launch({ group: 'db', zone });
    const volumeId = handedOver(world, { sizeGiB: 100, tags: tagsOf(count), filesystem: {}, writes: ['first'] });
    await world.ready('data', {
      volumeId,
      attach: { autoScalingGroup: 'db' },
      mount: { path: '/data', services: ['db'] },
    });
    return { world, volumeId };
  }

  it('C1: a move, a shrink and a restore refuse a volume with 47 tags of its own', async () => {
    const { world, volumeId } = await mountedImport(47);
    const snapshot = world.ec2.takeSnapshot(volumeId);
    await expectRefused(world, () => move(world), /Remove 1 /);
    await expectRefused(world, () => world.call('restore', { name: 'data', snapshot }), /Remove 1 /);
    await expect(world.call('shrink', { name: 'data', to: '20Gi', dryRun: true })).rejects.toThrow(/Remove 1 /);
    await expectInService(world);
  });

  it('C1: a volume with 46 moves, and its original leaves the trash', async () => {
    const { world } = await mountedImport(46);
    await move(world);
    await world.advance('25h');
    expect(ids(world)).toEqual([await expectInService(world)]);
  });

  it('C1: a move ends with its services running when the 47th tag comes during its first snapshot', async () => {
    const { world, volumeId } = await mountedImport(46);
    await move(world);
    await world.until(() => world.ec2.snapshots().length === 1);
    world.ec2.tag(volumeId, { late: 'x' });
    await world.advance('30m');
    expect(mutations(world)).not.toContain('DetachVolume');
    expect((await world.status('data')).lastMigration).toMatchObject({ result: 'Failed' });
  });

  it('C2: the preview of a move names the missing host and the volume that shares its service', async () => {
    const { world } = await served();
    await world.ready('wal', {
      size: '1Gi',
      attach: { autoScalingGroup: 'db' },
      mount: { path: '/wal', services: ['db'] },
    });
    const { message } = await move(world, { dryRun: true });
    expect(message).toMatch(/No instance in the Auto Scaling group db is running in us-east-1b/);
    expect(message).toContain(`ebsctl move wal --zone ${zone}`);

    world.launch({ group: 'db', zone });
    await move(world, { name: 'wal' });
    expect((await move(world, { dryRun: true })).message).not.toMatch(/No instance|move wal/);
  });

  it('C2: the preview says when the only host there has not opted in', async () => {
    const { world } = await served();
    const stranger = world.ec2.launch({ group: 'db', zone });
    expect((await move(world, { dryRun: true })).message).toContain(`${stranger} has not opted in`);
  });

  it('C4: a shrink, a move and a restore refuse a volume that has another mounted below it', async () => {
    const { world, volumeId } = await served();
    const inner = { size: '1Gi', attach: { autoScalingGroup: 'db' } };
    await world.ready('beside', { ...inner, mount: { path: '/data2' } });
    await world.call('shrink', { name: 'data', to: '20Gi', dryRun: true });
    await world.ready('wal', { ...inner, mount: { path: '/data/wal' } });
    await world.advance('10m');
    const snapshot = world.ec2.takeSnapshot(volumeId);
    await expectRefused(
      world,
      () => world.call('shrink', { name: 'data', to: '20Gi', dryRun: true }),
      /wal is mounted/,
    );
    await expectRefused(world, () => move(world), /wal is mounted/);
    await expectRefused(world, () => world.call('restore', { name: 'data', snapshot }), /wal is mounted/);
  });

  it('a move refuses a Multi-Attach volume that a second host has', async () => {
    const { world, volumeId } = await imported({ type: 'io2', iops: 1000, multiAttach: true });
    for (const host of [world.launch(), world.launch()]) world.ec2.attach(volumeId, host);
    await expectRefused(world, () => move(world), /2 instances/);
  });
});

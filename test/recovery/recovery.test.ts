import { describe, expect, it } from 'vitest';
import { createEc2 } from '../../functions/aws/ec2.js';
import { TAG } from '../../functions/core/ebs/tags.js';
import { assess } from '../../functions/core/scan/finding.js';
import { planImports } from '../../functions/core/scan/imports.js';
import { DAY } from '../../functions/core/util/time.js';
import {
  backUpTable,
  DATA,
  destroy,
  handedOver,
  ids,
  KEEP,
  loseTable,
  mutations,
  OURS,
  readyWithData,
  removeRow,
  restoreTo,
  unclaimed,
  usedGiB,
  useTable,
} from '../support/fleet.js';
import { createWorld, never, timeout } from '../support/world.js';

describe('when the table is lost during a create', () => {
  async function orphaned() {
    const world = createWorld();
    world.onCall('CreateVolume', async (proceed) => never(await proceed()));
    await world.apply('data', { size: '5Gi' });
    await world.advance('1s');
    loseTable(world);
    await world.advance('2h');
    const [volumeId] = ids(world);
    expect(await unclaimed(world)).toEqual([volumeId]);
    return { world, volumeId };
  }

  it('the volume is reported, never deleted unasked, and can be imported', async () => {
    const { world, volumeId } = await orphaned();
    await world.ready('data', { volumeId });
    await world.advance('10m');
    expect(ids(world)).toEqual([volumeId]);
    expect(await unclaimed(world)).toEqual([]);
  });

  it('the volume can be destroyed without importing it', async () => {
    const { world, volumeId } = await orphaned();
    await destroy(world, volumeId);
    await world.advance('10m');
    expect(ids(world)).toEqual([]);
    expect(await world.names()).toEqual([]);
  });
});

describe('after a reinstall', () => {
  it('the old manifest gets no blank disk, and goes on once it names its volume (R2)', async () => {
    const world = createWorld();
    const instance = world.launch();
    const spec = { size: '5Gi', attach: { instance }, mount: { path: '/data' } };
    const { volumeId } = await world.ready('db', spec);
    const { data } = world.ec2.volume(volumeId);
    loseTable(world);

    await world.apply('db', spec);
    await world.advance('1h');
    expect(await world.status('db')).toMatchObject({
      reason: 'UnclaimedNamesake',
      message: expect.stringContaining(volumeId),
    });
    await world.ready('db', { ...spec, volumeId });
    expect(world.ec2.volumes()).toMatchObject([{ id: volumeId, data }]);
    expect(mutations(world)).not.toContain('DetachVolume');
  });

  it('the manifest that made a volume applies over its import, with its key and snapshot', async () => {
    const world = createWorld();
    const fromSnapshot = world.ec2.takeSnapshot(world.ec2.seedVolume());
    const spec = { fromSnapshot, kmsKeyId: 'alias/pay', attach: { instance: world.launch() } };
    const { volumeId } = await world.ready('db', spec);
    loseTable(world);
    await world.ready('db', { volumeId, reclaimPolicy: 'Retain' });
    expect(await world.ready('db', spec)).toMatchObject({ volumeId });
    expect(mutations(world)).toEqual(['CreateVolume', 'AttachVolume', 'CreateTags']);
  });

  it('final snapshots still expire on time, but not kept ones or backups (R7)', async () => {
    const world = createWorld();
    const [expiring, kept] = [handedOver(world), handedOver(world)];
    const backup = world.ec2.takeSnapshot(expiring, OURS);
    await world.call('destroy', { volumeIds: [expiring, kept], keepSnapshotFor: '3h' });
    await world.advance('5m');
    const keptId = world.ec2.snapshots().find(({ volumeId }) => volumeId === kept).id;
    world.ec2.tag(keptId, KEEP);
    loseTable(world);
    await world.advance('2h55m');
    expect(world.ec2.snapshots()).toHaveLength(3);
    await world.advance('2h');
    expect(world.ec2.snapshots().map(({ id }) => id)).toEqual([backup, keptId]);
  });

  it('1,000 records come back from their tags with one scan and one apply', async () => {
    const world = createWorld();
    const names = Array.from({ length: 1000 }, (_, index) => `db-${index}`);
    const volumeIds = names.map((name) => handedOver(world, { tags: { [TAG.name]: name, [TAG.uid]: `old-${name}` } }));
    const seen = await createEc2(async (action, input) => world.cloud.call('ec2', action, input)).volumes({});
    const answer = { name: 'default', state: 'answered', inventory: new Map(), records: new Map() };
    const findings = seen.map((volume) => assess(volume, 'us-east-1', answer));

    await world.call('apply', {
      documents: planImports(findings, findings, answer).imports.map((each) => each.manifest),
    });
    await world.advance('11m');

    const records = world.deployment.store.items().filter(({ kind }) => kind === 'Volume');
    const ready = records.filter(({ body }) => body.status.phase === 'Ready');
    expect(new Map(ready.map(({ name, body }) => [name, body.disk.volumeId]))).toEqual(
      new Map(names.map((name, index) => [name, volumeIds[index]])),
    );
    expect(new Set(mutations(world))).toEqual(new Set(['CreateTags']));
  }, 60_000);
});

describe('a row that is removed by hand', () => {
  it("leaves its volume unclaimed and importable, and its pool's use is put right", async () => {
    const world = createWorld();
    await world.apply('fast', { capacity: '10Gi' }, 'Pool');
    const { volumeId } = await world.ready('data', { size: '10Gi', pool: 'fast' });
    await removeRow(world, 'data');
    await world.advance('1h');
    expect(await unclaimed(world)).toEqual([volumeId]);
    expect(await usedGiB(world, 'fast')).toBe(0);

    await world.ready('again', { volumeId, pool: 'fast' });
    expect(ids(world)).toEqual([volumeId]);
    expect(await usedGiB(world, 'fast')).toBe(10);
  });

  it.each([
    ['imported under its old name', (world, volumeId) => world.ready('data', { volumeId }), 1],
    ['destroyed', destroy, 0],
  ])('leaves a volume that can be %s', async (_what, act, left) => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '1Gi' });
    await removeRow(world, 'data');
    await act(world, volumeId);
    await world.advance('11m');
    expect(ids(world)).toHaveLength(left);
    expect(await unclaimed(world)).toEqual([]);
  });
});

describe('a volume that turns up after its record is gone', () => {
  async function abandoned() {
    const world = createWorld();
    const held = [];
    world.onCall('CreateVolume', (proceed, { input }) => {
      held.push(proceed, input);
      throw timeout();
    });
    await world.apply('data', { size: '1Gi', keepSnapshotFor: '0' });
    await world.advance('1s');
    await world.delete('data');
    await world.advance('11m');
    expect(await world.names()).toEqual([]);
    const [land, request] = held;
    const tags = Object.fromEntries(request.TagSpecifications[0].Tags.map(({ Key, Value }) => [Key, Value]));
    return { world, land, lookalike: { tags, zone: request.AvailabilityZone } };
  }

  it('is reaped (R3)', async () => {
    const { world, land } = await abandoned();
    land();
    expect(ids(world)).toHaveLength(1);
    await world.advance('20m');
    expect(ids(world)).toEqual([]);
  });

  it('is kept once someone has used it', async () => {
    const { world, land } = await abandoned();
    const { VolumeId } = land();
    await world.advance('10s');
    world.ec2.attach(VolumeId, world.ec2.launch({ zone: world.ec2.volume(VolumeId).zone }));
    await world.advance('20m');
    world.ec2.detach(VolumeId);
    await world.advance('1h');
    expect(await unclaimed(world)).toEqual([VolumeId]);
  });

  it.each([
    ['source', ({ ec2 }) => ({ snapshotId: ec2.takeSnapshot(ec2.seedVolume()) })],
    ['create time', (world) => ({ createdAt: world.now() - DAY })],
    ['attempt', (_world, tags) => ({ tags: { ...tags, [TAG.attempt]: '2' } })],
  ])('is kept if its %s does not fit (R4)', async (_what, differ) => {
    const { world, lookalike } = await abandoned();
    const volumeId = world.ec2.seedVolume({ ...lookalike, ...differ(world, lookalike.tags) });
    await world.advance('1h');
    expect(await unclaimed(world)).toEqual([volumeId]);
  });

  it('is kept if the tombstone comes from a restored table (R15)', async () => {
    const { world, land } = await abandoned();
    useTable(world, backUpTable(world));
    const { VolumeId } = land();
    await world.call('resume');
    await world.advance('1h');
    expect(await unclaimed(world)).toEqual([VolumeId]);
  });
});

describe.each([
  ['restored', (world) => useTable(world, backUpTable(world))],
  [
    'adopted',
    (world) => {
      useTable(world, world.deployment.store);
      world.deployment.settings = { ...world.deployment.settings, installation: 'second', adoptedTable: true };
    },
  ],
])('a table that is %s', (_how, change) => {
  it('starts paused, and goes on when resumed (R15)', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '1Gi' });
    change(world);
    await world.apply('data', { size: '2Gi' });
    await world.advance('1h');
    expect(await world.call('status')).toMatchObject({ paused: { cause: 'TableChanged' } });
    expect(world.ec2.volume(volumeId).sizeGiB).toBe(1);
    await world.call('resume');
    await world.advance('1m');
    expect(world.ec2.volume(volumeId).sizeGiB).toBe(2);
  });

  it('deletes only what is asked for again (R15)', async () => {
    const world = createWorld();
    const [doomed, wanted] = [handedOver(world), handedOver(world)];
    await world.call('destroy', { volumeIds: [doomed, wanted], grace: '10m' });
    await world.ready('doomed', { size: '1Gi' });
    const { volumeId } = await world.ready('wanted', { size: '1Gi' });
    await world.call('deleteMany', { kind: 'Volume', names: ['doomed', 'wanted'] });
    await world.advance('5s');
    change(world);
    await world.call('resume');
    await world.advance('2h');
    expect(ids(world)).toHaveLength(4);
    expect((await world.status(doomed, 'Trash')).reason).toBe('NeedsConfirmation');

    await destroy(world, doomed);
    await world.delete('doomed');
    await world.call('restore', { name: wanted });
    await world.call('restore', { name: 'wanted' });
    await world.advance('15m');
    expect(ids(world)).toEqual([wanted, volumeId]);
    expect((await world.status('wanted')).phase).toBe('Ready');
  });

  it('still expires snapshots while it is paused', async () => {
    const world = createWorld();
    await destroy(world, handedOver(world), { keepSnapshotFor: '1h' });
    await world.advance('5m');
    change(world);
    await world.advance('3h');
    expect(world.ec2.snapshots()).toEqual([]);
  });
});

describe('a table that is older than EC2', () => {
  it('binds the volume that was made after the backup (R2)', async () => {
    const world = createWorld();
    await world.call('pause');
    await world.apply('data', { size: '1Gi' });
    const backup = backUpTable(world);
    await world.call('resume');
    await world.advance('13h');
    const [volumeId] = ids(world);
    await restoreTo(world, backup);
    expect(ids(world)).toEqual([volumeId]);
    expect(await world.status('data')).toMatchObject({ phase: 'Ready', volumeId });
  });

  it('reports a volume that was deleted since as Lost, and restores it from its final snapshot (R5)', async () => {
    const world = createWorld();
    await readyWithData(world, 'data');
    const backup = backUpTable(world);
    await world.delete('data');
    await world.advance('10m');
    await restoreTo(world, backup);
    expect((await world.status('data')).phase).toBe('Lost');
    await world.call('restore', { name: 'data' });
    await world.advance('10m');
    expect(world.ec2.volumes()).toMatchObject([{ data: { writes: DATA } }]);
  });

  it('does not act on a ttl that was removed after the backup (R15)', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '1Gi', ttl: '1h', keepSnapshotFor: '0' });
    const backup = backUpTable(world);
    await world.ready('data', { size: '1Gi' });
    await world.advance('2h');
    await restoreTo(world, backup);
    expect(ids(world)).toEqual([volumeId]);
    expect((await world.status('data')).reason).toBe('NeedsConfirmation');
  });
});

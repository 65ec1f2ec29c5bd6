import { describe, expect, it } from 'vitest';
import { DATA, foreign, handedOver, ids, readyWithData } from '../support/fleet.js';
import { createWorld } from '../support/world.js';

const MEMBER = 'db-data-0';
const applySet = (world, template = {}, more = {}) =>
  world.apply('db', { replicas: 1, templates: { data: { size: '10Gi', ...template } }, ...more }, 'VolumeSet');
const deleteSet = (world, more = {}) => world.call('delete', { kind: 'VolumeSet', name: 'db', ...more });
const snapshotWrites = (world) => world.ec2.snapshots().map(({ data }) => data.writes);

/** Rewrites the member's row as the last release would have stored it. */
async function store(world, change) {
  const item = world.deployment.store.items().find(({ kind, name }) => kind === 'Volume' && name === MEMBER);
  const due = { lane: 'main', at: world.now() };
  await world.deployment.store.write([{ put: { ...item, revision: 'released', due, body: change(item.body) } }]);
}

describe('A3 R19: a member of a set never expires', () => {
  const SCRATCH = { ttl: '12h', keepSnapshotFor: '0' };

  async function serving(defaults = SCRATCH) {
    const world = createWorld();
    const host = world.launch({ group: 'db' });
    await world.apply('scratch', { defaults }, 'Pool');
    const { warnings } = await applySet(
      world,
      { pool: 'scratch', mount: { path: '/data' } },
      { attach: { autoScalingGroup: 'db' } },
    );
    await world.advance('1m');
    const [volumeId] = ids(world);
    expect(world.hosts.write(volumeId, { id: 'row' }).ok).toBe(true);
    return { world, host, volumeId, warnings };
  }

  it("whatever its pool's ttl, and apply says so", async () => {
    const { world, volumeId, warnings } = await serving();
    await world.advance('13h');
    expect(ids(world)).toEqual([volumeId]);
    expect(warnings).toMatchObject([{ message: expect.stringMatching(/scratch.*ttl/) }]);
  });

  it.each([[SCRATCH], [{ attach: { onHostGone: 'Delete' } }]])('nor once its set is deleted: %j', async (defaults) => {
    const { world, host, volumeId } = await serving(defaults);
    await world.advance('13h');
    await deleteSet(world);
    await world.advance('10m');
    await world.call('attach', { name: MEMBER, instance: host });
    await world.advance('1m');
    world.ec2.terminate(host);
    await world.advance('1h');
    expect(ids(world)).toEqual([volumeId]);
  });

  it('nor if the last release stored it with a ttl that has passed', async () => {
    const { world, volumeId } = await serving({});
    await world.advance('13h');
    await store(world, (body) => ({ ...body, defaults: SCRATCH }));
    await world.advance('2m');
    await deleteSet(world);
    await world.advance('1h');
    expect(ids(world)).toEqual([volumeId]);
  });

  it('nor if the last release had just begun to delete it for its ttl', async () => {
    const { world, volumeId } = await serving({});
    await world.advance('13h');
    await store(world, (body) => ({ ...body, defaults: SCRATCH, leaving: { mode: 'delete', at: body.createdAt } }));
    await world.advance('1h');
    expect([ids(world), (await world.status(MEMBER)).phase]).toEqual([[volumeId], 'Ready']);
  });

  it('nor if it had a ttl from its pool before the set took it in', async () => {
    const world = createWorld();
    await world.apply('scratch', { defaults: SCRATCH }, 'Pool');
    const { volumeId } = await readyWithData(world, MEMBER, { pool: 'scratch' });
    await applySet(world);
    await world.advance('13h');
    expect(ids(world)).toEqual([volumeId]);
  });
});

describe('A4 R19: a volume that a set takes in keeps its protection', () => {
  const WEAK = { protected: false, reclaimPolicy: 'Delete', keepSnapshotFor: '0' };

  async function adopted(spec, template = {}) {
    const world = createWorld();
    const { volumeId } = await readyWithData(world, MEMBER, spec);
    await applySet(world, template);
    await world.advance('1m');
    expect((await world.status('db', 'VolumeSet')).readyReplicas).toBe(1);
    return { world, volumeId };
  }

  describe.each([[{}], [WEAK]])('under the template %j', (template) => {
    it.each([[{ protected: true }], [{ reclaimPolicy: 'Retain' }]])('%j keeps the volume', async (spec) => {
      const { world, volumeId } = await adopted(spec, template);
      await applySet(world, { ...template, size: '20Gi' }, { replicas: 0 });
      await world.advance('1m');
      await applySet(world, { ...template, size: '20Gi' });
      await world.advance('1m');
      await deleteSet(world, { volumes: true });
      await world.advance('1h');
      expect(ids(world)).toEqual([volumeId]);
    });

    it('keepSnapshotFor keeps the snapshot', async () => {
      const { world } = await adopted({ keepSnapshotFor: '10d' }, template);
      await deleteSet(world, { volumes: true });
      await world.advance('9d');
      expect([ids(world), snapshotWrites(world)]).toEqual([[], [DATA]]);
    });
  });

  it('an import stays retained under a template that says Delete', async () => {
    const world = createWorld();
    const volumeId = handedOver(world);
    await world.ready(MEMBER, { volumeId });
    await applySet(world, WEAK);
    await world.advance('1m');
    await deleteSet(world, { volumes: true });
    await world.advance('1h');
    expect(ids(world)).toEqual([volumeId]);
  });

  it('deleting the set names the protected volume that stays', async () => {
    const { world } = await adopted({ protected: true });
    expect((await deleteSet(world, { volumes: true })).message).toContain(`${MEMBER} is protected`);
  });

  it("a person's edit of that setting in the template weakens it, with a warning", async () => {
    const { world } = await adopted({ protected: true, keepSnapshotFor: '90d' });
    await expect(world.delete(MEMBER)).rejects.toThrow('"protected: false" in the template data');
    const { warnings } = await applySet(world, { protected: false });
    expect(warnings).toMatchObject([{ message: expect.stringContaining(MEMBER) }]);
    await world.advance('1m');
    await deleteSet(world, { volumes: true });
    await world.advance('8d');
    expect([ids(world), snapshotWrites(world)]).toEqual([[], [DATA]]);
  });

  it('an edit that makes the template stronger takes nothing away', async () => {
    const { world } = await adopted({ keepSnapshotFor: '90d' }, { keepSnapshotFor: '1d' });
    await applySet(world, { keepSnapshotFor: '2d' });
    await world.advance('1m');
    expect((await world.get(MEMBER)).spec.keepSnapshotFor).toBe('90d');
  });

  it('a volume that is yet to be created keeps its fromSnapshot', async () => {
    const world = createWorld();
    const fromSnapshot = world.ec2.takeSnapshot(foreign(world));
    const allow = world.refuse('CreateVolume', 'VolumeLimitExceeded');
    await world.apply(MEMBER, { fromSnapshot });
    await applySet(world);
    await world.advance('1m');
    allow();
    await world.advance('5m');
    expect(world.ec2.volume((await world.status(MEMBER)).volumeId).data.writes).toEqual(DATA);
  });

  it('a volume whose pool gave it a host is not taken off that host', async () => {
    const world = createWorld();
    const own = world.launch();
    await world.apply('local', { defaults: { attach: { instance: own } } }, 'Pool');
    const { volumeId } = await world.ready(MEMBER, { size: '10Gi', pool: 'local' });
    world.launch({ group: 'db' });
    await applySet(world, {}, { attach: { autoScalingGroup: 'db' } });
    await world.advance('5m');
    expect(world.ec2.volume(volumeId).attachments).toMatchObject([{ instanceId: own }]);
  });
});

describe('R19: protection that is added to a template reaches every member', () => {
  async function twoMembers() {
    const world = createWorld();
    await applySet(world, {}, { replicas: 2 });
    await world.advance('1m');
    return { world, before: ids(world) };
  }

  it('one that was scaled away', async () => {
    const { world } = await twoMembers();
    await applySet(world, { protected: true });
    await world.advance('1m');
    await expect(world.delete('db-data-1')).rejects.toMatchObject({ code: 'Protected' });
  });

  it('although the set is deleted before it has passed the edit on', async () => {
    const { world, before } = await twoMembers();
    await world.call('pause');
    await applySet(world, { reclaimPolicy: 'Retain' }, { replicas: 2 });
    await deleteSet(world, { volumes: true });
    await world.call('resume');
    await world.advance('1h');
    expect([ids(world), await world.names()]).toEqual([before, []]);
  });
});

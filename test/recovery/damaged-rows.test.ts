import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { DATA, destroy, handedOver, ids, mutations, readyWithData, usedGiB } from '../support/fleet.js';
import { createWorld, manifest } from '../support/world.js';

const SIZE = { size: '10Gi' };
const SWEEP_UNCLAIMED = { selector: { unclaimed: true }, unattachedFor: '1h', grace: '1h', action: 'Destroy' };

/** The DynamoDB adapter hands on text that is not JSON as it is. */
const cutShort = (item) => ({ ...item, body: JSON.stringify(item.body).slice(0, -1) });
const newer = (item) => ({ ...item, format: 99 });
const withBody = (change) => (item) => ({ ...item, body: { ...item.body, ...change } });
const DAMAGE = [
  ['its last character cut off', cutShort],
  ['no body', (item) => ({ ...item, body: null })],
  ['no format', (item) => ({ ...item, format: Number.NaN })],
  ['no status', withBody({ status: undefined })],
  ['a size that is none', withBody({ spec: { size: 'big' } })],
];

async function edit(world, kind, name, change = cutShort) {
  const { store } = world.deployment;
  const put = change(store.peek({ kind, name }));
  await store.write([{ put }]);
  return put;
}
const lastAudit = async (world) => (await world.call('status')).lastAudit;
const crashes = (world) => world.log.filter(({ message }) => message === 'Crashed');

describe('a volume whose row is damaged', () => {
  it.each(DAMAGE)('is named when the row has %s, and deleting it keeps the volume (E1)', async (_, damage) => {
    const world = createWorld();
    const { volumeId } = await readyWithData(world, 'bad', { keepSnapshotFor: '0' });
    await world.ready('good', SIZE);
    await edit(world, 'Volume', 'bad', damage);

    const { items } = await world.call('list', { kind: 'Volume' });
    expect(items.map(({ status }) => status)).toMatchObject([
      { reason: 'RecordDamaged', message: expect.stringMatching(/Volume\/bad .* ebsctl delete volume\/bad$/) },
      { phase: 'Ready' },
    ]);
    await expect(world.get('bad')).rejects.toMatchObject({ code: 'Damaged', retryable: false });

    expect(await world.delete('bad')).toMatchObject({ change: 'deleted' });
    await world.advance('20m');
    expect(await world.names()).toEqual(['good']);
    expect(await lastAudit(world)).toMatchObject({ stuck: 0, unclaimedIds: [volumeId] });
    await world.ready('bad', { volumeId });
    expect(world.ec2.volume(volumeId).data.writes).toEqual(DATA);
  });

  it('holds up none of the records that are due with it, nor the audit (E1)', async () => {
    const world = createWorld();
    await world.call('pause');
    await world.call('apply', { documents: Array.from({ length: 30 }, (_, i) => manifest('Volume', `v${i}`, SIZE)) });
    await edit(world, 'Volume', 'v7');
    await world.call('resume');
    await world.advance('11m');
    expect(ids(world)).toHaveLength(29);
    expect(await lastAudit(world)).toMatchObject({ volumes: 30, stuck: 1, stuckRecords: ['Volume/v7'] });
    expect(crashes(world)).toEqual([]);
  });

  it.each([
    ['damaged', cutShort],
    ['of a newer format', newer],
  ])('keeps its volume and its share of the pool while the row is %s (E1, E5)', async (_, change) => {
    const world = createWorld();
    await world.apply('fast', { capacity: '10Gi' }, 'Pool');
    const { volumeId } = await world.ready('data', { ...SIZE, pool: 'fast' });
    // Then only the claim can tell whose volume this is.
    world.ec2.untag(volumeId, TAG.name);
    const original = world.deployment.store.peek({ kind: 'Volume', name: 'data' });
    await edit(world, 'Volume', 'data', change);
    await world.apply('leftovers', SWEEP_UNCLAIMED, 'SweepPolicy');
    const since = world.now();
    await world.advance('4h');

    expect(await destroy(world, volumeId)).toMatchObject({ change: 'refused' });
    await expect(world.apply('data', SIZE)).rejects.toThrow('Volume/data');
    expect(mutations(world, since + 1)).toEqual([]);
    expect(await lastAudit(world)).toMatchObject({ unclaimed: 0 });
    expect(await usedGiB(world, 'fast')).toBe(10);

    await edit(world, 'Volume', 'data', () => original);
    expect(await world.status('data')).toMatchObject({ phase: 'Ready', volumeId });
  });

  it('is removed by a delete of many, which deletes the others as usual (E1)', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('bad', SIZE);
    await world.ready('good', SIZE);
    await edit(world, 'Volume', 'bad');
    const { items } = await world.call('deleteMany', { kind: 'Volume', names: ['good', 'bad'] });
    expect(items.map(({ change }) => change)).toEqual(['deleting', 'deleted']);
    await world.advance('10m');
    expect(ids(world)).toEqual([volumeId]);
  });
});

it('never removes a row that is sound, or that a later release wrote (E1)', async () => {
  const world = createWorld();
  for (const name of ['sound', 'later']) await world.ready(name, SIZE);
  await edit(world, 'Volume', 'later', (item) => newer(cutShort(item)));
  for (const name of ['sound', 'later'])
    await expect(world.call('forget', { kind: 'Volume', name })).rejects.toMatchObject({ code: 'Refused' });
  await expect(world.delete('later')).rejects.toMatchObject({ code: 'NewerFormat' });
  expect(await world.names()).toEqual(['later', 'sound']);
});

it('keeps the snapshot of a damaged trash entry until the entry is removed (E1)', async () => {
  const world = createWorld();
  const { volumeId } = await readyWithData(world, 'data', { keepSnapshotFor: '1h' });
  await world.delete('data');
  await world.advance('15m');
  await edit(world, 'Disposal', volumeId);
  await world.advance('4h');
  expect(world.ec2.snapshots().map(({ data }) => data.writes)).toEqual([DATA]);
  const { items } = await world.call('list', { kind: 'Trash' });
  expect(items[0].status.message).toContain(`ebsctl delete trash/${volumeId} --force`);

  await world.call('forget', { kind: 'Trash', name: volumeId });
  await world.advance('20m');
  expect([await world.names('Trash'), world.ec2.snapshots()]).toEqual([[], []]);
});

it("names a damaged pool in its waiting member's status, and lets another member go (E1)", async () => {
  const world = createWorld();
  await world.apply('fast', { capacity: '10Gi' }, 'Pool');
  await world.ready('old', { ...SIZE, pool: 'fast' });
  await world.apply('new', { ...SIZE, pool: 'fast' });
  await edit(world, 'Pool', 'fast');
  await world.delete('old');
  await world.advance('15m');
  expect(ids(world)).toEqual([]);
  expect(await world.status('new')).toMatchObject({
    reason: 'RecordDamaged',
    message: expect.stringContaining('pool/fast'),
  });

  await world.call('delete', { kind: 'Pool', name: 'fast' });
  await world.apply('fast', { capacity: '10Gi' }, 'Pool');
  await world.advance('10m');
  expect(ids(world)).toHaveLength(1);
});

it('sweeps by the other policies while one is damaged, and counts anew from a damaged sighting (E1)', async () => {
  const world = createWorld();
  const volumeId = handedOver(world);
  for (const name of ['bad', 'good']) await world.apply(name, SWEEP_UNCLAIMED, 'SweepPolicy');
  await world.advance('55m');
  await edit(world, 'SweepPolicy', 'bad');
  await edit(world, 'Sighting', volumeId);
  expect((await world.call('inventory', { volumeIds: [volumeId] })).items).toEqual([{ volumeId }]);
  await world.advance('110m');
  expect(ids(world)).toEqual([volumeId]);
  await world.advance('1h');
  expect(ids(world)).toEqual([]);
});

it("works out damaged links from their records, so a volume keeps its owner and follows its host's group (E1)", async () => {
  const world = createWorld();
  const first = world.launch({ group: 'db' });
  const { volumeId } = await world.ready('data', { ...SIZE, attach: { autoScalingGroup: 'db' } });
  for (const { name } of world.deployment.store.items('Link')) await edit(world, 'Link', name);

  expect(await destroy(world, volumeId, { detach: true })).toMatchObject({ change: 'refused' });
  expect((await world.call('inventory', { volumeIds: [volumeId] })).items[0].owner).toEqual({
    kind: 'Volume',
    name: 'data',
  });
  world.ec2.terminate(first);
  const instanceId = world.launch({ group: 'db' });
  await world.advance('8m');
  expect(world.ec2.volume(volumeId).attachments).toMatchObject([{ instanceId }]);
  expect(crashes(world)).toEqual([]);
});

describe("the deployment's own rows", () => {
  it.each([
    ['lease', 'damaged', cutShort],
    ['lease', 'held for years', withBody({ expiresAt: Date.UTC(2099, 0) })],
    ['lease', 'of a newer format', newer],
    ['audit', 'damaged', cutShort],
    ['audit', 'of a newer format', newer],
  ])('stop nothing when the %s is %s (E1, E5)', async (name, _, change) => {
    const world = createWorld();
    await world.ready('first', SIZE);
    await world.advance('11m');
    await edit(world, 'System', name, change);
    await world.call('status');
    await world.ready('second', SIZE);
    await world.advance('10m');
    expect([await lastAudit(world), crashes(world)]).toMatchObject([{ volumes: 2 }, []]);
  });

  it('pause the deployment if the row that says whether it is paused is damaged (E1)', async () => {
    const world = createWorld();
    await world.call('pause');
    await edit(world, 'System', 'control');
    await world.apply('data', SIZE);
    await world.advance('5m');
    expect(ids(world)).toEqual([]);
    await world.call('resume');
    await world.advance('2m');
    expect(ids(world)).toHaveLength(1);
  });

  it('drop a damaged event or wake-up, and send the other events (E1)', async () => {
    const world = createWorld();
    const row = { name: 'bad', revision: 'r', format: 1, body: '{"id' };
    const due = { lane: 'main', at: world.now() };
    await world.deployment.store.write([{ put: { ...row, kind: 'Notice', due } }, { put: { ...row, kind: 'WakeUp' } }]);
    await world.ready('data', SIZE);
    await world.advance('2m');
    expect(world.events('Volume Ready')).toHaveLength(1);
    expect(['Notice', 'WakeUp'].flatMap((kind) => world.deployment.store.items(kind))).toEqual([]);
  });
});

it.each([
  ['have a newer format', 'main', newer],
  ['have a newer format and queue for CreateVolume', 'CreateVolume', newer],
  ['are damaged', 'main', cutShort],
])('finds a due record behind 900 that %s (E5)', async (_, lane, change) => {
  const world = createWorld({ events: false });
  const { store } = world.deployment;
  await world.call('pause');
  await world.apply('data', SIZE);
  await world.advance('1m');
  const row = await edit(world, 'Volume', 'data', (item) => ({ ...item, due: { lane, at: world.now() } }));
  for (let i = 0; i < 900; i++) await store.write([{ put: change({ ...row, name: `v${i}`, due: { lane, at: i } }) }]);
  // Only the index can lead to the record now.
  for (const wakeUp of store.items('WakeUp')) await store.write([{ remove: wakeUp }]);
  await world.call('resume');
  await world.advance('2m');
  expect(world.ec2.volumes().map(({ tags }) => tags[TAG.name])).toEqual(['data']);
});

it("moves a volume to its group's next host while another service's volume there has a damaged row (E1)", async () => {
  const world = createWorld();
  const first = world.launch({ group: 'db' });
  const spec = (name) => ({
    ...SIZE,
    attach: { autoScalingGroup: 'db' },
    mount: { path: `/${name}`, services: [name] },
  });
  await world.ready('bad', spec('bad'));
  const { volumeId } = await world.ready('good', spec('good'));
  await edit(world, 'Volume', 'bad');
  world.ec2.terminate(first);
  const next = world.launch({ group: 'db' });
  await world.advance('15m');
  expect(world.hosts.mounts(next), (await world.status('good')).message).toMatchObject([{ volumeId, path: '/good' }]);
  expect(crashes(world)).toEqual([]);
});

it('holds a snapshot for a restore whose row is damaged (E1, R18)', async () => {
  const world = createWorld();
  await world.apply('small', { capacity: '10Gi' }, 'Pool');
  await readyWithData(world, 'data', { pool: 'small', keepSnapshotFor: '1h' });
  await world.delete('data');
  await world.advance('15m');
  await world.apply('small', { capacity: '0Gi' }, 'Pool');
  await world.call('restore', { name: 'data' });
  await edit(world, 'Volume', 'data');
  await world.advance('4h');
  expect(world.ec2.snapshots().map(({ data }) => data.writes)).toEqual([DATA]);
});

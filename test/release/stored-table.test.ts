import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { VERSION } from '../../functions/core/reconcile/settings.js';
import { packagePath } from '../../package-root.js';
import { MemoryStore } from '../../sandbox/memory-store.js';
import { deploy, newRig } from './deploy.js';
import { seedFacts } from './facts.js';

const FOLDER = ['test', 'fixtures', 'release'];
const FILES = readdirSync(packagePath(...FOLDER)).filter((name) => name.startsWith('table-'));
const CURRENT = `table-${VERSION}.json`;
const load = (file) => JSON.parse(readFileSync(packagePath(...FOLDER, file), 'utf8'));

async function open(file, change = (item) => item) {
  const { now, tableId, installation, facts, ...stored } = load(file);
  // Not the seed that wrote it, so that no id or delay is the same.
  const rig = newRig(77);
  const { items, outcome } = seedFacts(rig, facts, now)(stored);
  const store = new MemoryStore({ tableId });
  for (const item of items) await store.write([{ put: change(item) }]);
  const errors = [];
  const onLog = (level, message, fields) => level === 'error' && errors.push({ message, ...fields });
  const running = deploy(rig, { store, settings: { installation }, onLog });
  const { ec2, hosts, journal } = rig.cloud;
  const seeded = journal.length;
  const changes = () => journal.slice(seeded).filter(({ input }) => input.Parameters?.operation[0] !== 'sample');
  return { ...running, ec2, hosts, store, items, outcome, errors, changes };
}

it("this version's table holds every kind of item, and work of every kind in mid-flight", () => {
  expect(FILES, 'Run: npx tsx test/release/write-table.ts').toContain(CURRENT);
  const { items } = load(CURRENT);
  const distinct = (pick) => [...new Set(items.flatMap((item) => pick(item) ?? []))].sort().join(' ');
  expect(distinct(({ kind }) => kind)).toBe(
    'Disposal Link Notice Pool Sighting SweepPolicy System Tombstone Volume VolumeSet WakeUp',
  );
  expect(distinct(({ body }) => body.intent?.action.type)).toBe(
    'AttachVolume CreateSnapshot CreateVolume DeleteVolume DetachVolume ModifyVolume',
  );
  expect(distinct(({ body }) => body.migration?.type)).toBe('move shrink');
  expect(distinct(({ body }) => body.mark?.policy)).toBe('old-cluster');
  expect(distinct(({ kind, body }) => (kind === 'Disposal' ? body.status.reason : undefined))).toMatch(
    /GracePeriod.*InTrash/,
  );
});

describe.each(FILES)('%s', (file) => {
  it('is opened and finished, with nothing lost and nothing left over', async () => {
    const { call, advance, deployment, ec2, hosts, items, outcome, errors, changes } = await open(file);
    const names = Object.keys(outcome.volumes);
    const list = async (kind) => (await call('list', { kind })).items;
    expect((await list('Volume')).map(({ metadata }) => metadata.name)).toEqual(expect.arrayContaining(names));

    await advance('1h');
    const phases = (await list('Volume')).map(({ metadata, status }) => [metadata.name, status.phase]);
    expect(phases).toEqual(names.map((name) => [name, 'Ready']));
    expect(await list('VolumeSet')).toMatchObject([{ status: { phase: 'Ready' } }]);
    const unsent = items.filter(({ kind }) => kind === 'Notice').map(({ name }) => name);
    expect(deployment.events.map(({ detail }) => detail.eventId)).toEqual(expect.arrayContaining(unsent));

    await advance(outcome.within);
    const found = ec2.volumes().map(({ id, tags, sizeGiB, zone, attachments, data }) => {
      const where = { instanceId: attachments[0]?.instanceId, path: hosts.mountOf(id)?.path };
      return [tags[TAG.name] ?? id, { sizeGiB, zone, ...where, writes: data.writes[0] && data.writes }];
    });
    expect(found.map(([name]) => name).sort()).toEqual([...names, ...outcome.untouched].sort());
    expect(Object.fromEntries(found.filter(([name]) => names.includes(name)))).toEqual(outcome.volumes);
    expect(changes().filter(({ ids }) => ids.some((id) => outcome.untouched.includes(id)))).toEqual([]);
    expect([ec2.snapshots(), await list('Trash'), errors]).toEqual([[], [], []]);
    const use = (await list('Pool')).map(({ metadata, status }) => [metadata.name, status.usedGiB]);
    expect(Object.fromEntries(use)).toEqual(outcome.poolUseGiB);
  });
});

describe('a function that meets a newer format', () => {
  // The body stays readable, so only the number can be what stops the function.
  const newer = (isNewer) => (item) => (isNewer(item) ? { ...item, format: 99 } : item);
  const isGrowing = ({ kind, name }) => kind === 'Volume' && name === 'growing';

  it('leaves that record and its volume alone, says so, and goes on with the others', async () => {
    const { call, advance, store, items, errors, changes } = await open(CURRENT, newer(isGrowing));
    const before = store.peek(items.find(isGrowing));
    await advance('1h');

    expect(errors).toContainEqual(expect.objectContaining({ record: 'Volume/growing', format: before.format }));
    const { items: listed } = await call('list', { kind: 'Volume', names: ['accepted', 'growing'] });
    expect(listed.map(({ status }) => status)).toMatchObject([{ phase: 'Ready' }, { reason: 'NewerFormat' }]);
    expect(store.peek(before)).toBe(before);
    expect(changes().filter(({ ids }) => ids.includes(before.body.disk.volumeId))).toEqual([]);
  });

  const document = { apiVersion: 'ebs-reconciler/v1', kind: 'Volume', metadata: { name: 'growing' } };
  it.each([
    { op: 'apply', documents: [{ ...document, spec: { size: '50Gi' } }] },
    { op: 'delete', kind: 'Volume', name: 'growing' },
    { op: 'grow', name: 'growing', by: '1Gi' },
    { op: 'release', name: 'growing' },
  ])('refuses to $op it', async (request) => {
    const { deployment, store, items } = await open(CURRENT, newer(isGrowing));
    const before = store.peek(items.find(isGrowing));
    expect(await deployment.request(request)).toMatchObject({ error: { code: 'NewerFormat' } });
    expect(store.peek(before)).toBe(before);
  });

  it('changes no record, and nothing in EC2, when every record is newer', async () => {
    const isRecord = ({ kind }) => !['System', 'Link', 'WakeUp'].includes(kind);
    const { advance, store, changes } = await open(CURRENT, newer(isRecord));
    const before = store.items().filter(isRecord);
    await advance('3h');
    expect(before.map((item) => store.peek(item))).toEqual(before);
    expect(changes().filter(({ actor }) => actor?.startsWith('ebs-reconciler'))).toEqual([]);
  });
});

import { describe, expect, it } from 'vitest';
import { done, filesystemGiB, holders, mountedAt, pulled, volumeIds, writesOn, ZONES } from '../support/served.js';
import { createWorld } from '../support/world.js';

const template = (path, more = {}) => ({ size: '10Gi', mount: { path, services: ['kafka'] }, ...more });
const SPEC = {
  replicas: 3,
  zones: ZONES,
  attach: { autoScalingGroup: 'kafka' },
  templates: { data: template('/data'), logs: template('/logs') },
};

const applySet = (world, more = {}) => world.apply('kafka', { ...SPEC, ...more }, 'VolumeSet');
const setStatus = (world) => world.status('kafka', 'VolumeSet');
const launch = (world, zone) => world.launch({ group: 'kafka', zone });
const members = (world) =>
  world.ec2.volumes().map((volume) => ({ ...volume, name: volume.tags['ebs-reconciler:name'] }));
const idOf = (world, name) => members(world).find((each) => each.name === `kafka-${name}`).id;

/** Advances, and checks at every change that no ordinal is on two hosts and no host has two. */
async function watch(world, minutes) {
  await world.rig.runUntil(world.now() + minutes * 60_000, () => {
    const places = members(world).flatMap(({ name, attachments }) =>
      attachments.map(({ instanceId }) => [name.at(-1), instanceId]),
    );
    const count = (pick) => new Set(places.map(pick)).size;
    if (
      count(String) >
      Math.min(
        count(([ordinal]) => ordinal),
        count(([, host]) => host),
      )
    )
      throw new Error(`Ordinals and hosts are mixed: ${places.join(' ')}`);
    return false;
  });
}

async function running(more = {}, world = createWorld()) {
  const { zones } = { ...SPEC, ...more };
  const hosts = [0, 1, 2].map((ordinal) => launch(world, zones[ordinal % zones.length]));
  await applySet(world, more);
  await watch(world, 1);
  for (const { id, name } of members(world)) expect(world.hosts.write(id, { id: name }).ok).toBe(true);
  return { world, hosts: hosts.sort((a, b) => world.hosts.ordinals(a).kafka - world.hosts.ordinals(b).kafka) };
}

/** Each of these hosts serves one ordinal, with that ordinal's own data. */
async function expectServing(world, hosts) {
  for (const host of hosts) {
    const { kafka: ordinal } = world.hosts.ordinals(host);
    expect(world.hosts.services(host)).toEqual(['kafka']);
    for (const name of ['data', 'logs'])
      expect(writesOn(world, mountedAt(world, host, `/${name}`))).toEqual([`kafka-${name}-${ordinal}`]);
  }
  expect(await setStatus(world)).toMatchObject({ phase: 'Ready', readyReplicas: hosts.length });
}

describe.each([true, false])('a set of three nodes with two volumes each, with events: %s', (events) => {
  const minutes = events ? 1 : 11;

  it.each(['terminated', 'held by a hook'])('survives a rolling replacement of hosts that are %s', async (way) => {
    const { world, hosts } = await running({}, createWorld({ events }));
    for (const [ordinal, old] of [...hosts].entries()) {
      const next = launch(world, ZONES[ordinal]);
      await watch(world, minutes);
      await expectServing(world, hosts);
      if (way === 'terminated') world.ec2.terminate(old);
      else world.ec2.setLifecycleState(old, 'Terminating:Wait');
      await watch(world, minutes);
      hosts[ordinal] = next;
      await expectServing(world, hosts);
    }
    expect([done(world, 'Format').length, pulled(world)]).toEqual([6, []]);
  });

  it.each([[ZONES], [['us-east-1a']]])('survives two hosts replaced at once, in %s', async (zones) => {
    const { world, hosts } = await running({ zones }, createWorld({ events }));
    for (const host of hosts.slice(0, 2)) world.ec2.terminate(host);
    const next = [0, 1].map((ordinal) => launch(world, zones[ordinal % zones.length]));
    await watch(world, minutes);
    await expectServing(world, [...next, hosts[2]]);
  });
});

describe('placing ordinals', () => {
  it('spreads them over the zones, and tells each host its own', async () => {
    const { world, hosts } = await running();
    expect(hosts.map((host) => [world.ec2.instance(host).zone, world.hosts.ordinals(host)])).toEqual(
      ZONES.map((zone, kafka) => [zone, { kafka }]),
    );
    const before = world.cloud.journal.length;
    await world.advance('1h');
    const since = world.cloud.journal.slice(before);
    expect(since.filter(({ input }) => input.Parameters?.operation[0] !== 'sample')).toEqual([]);
  });

  it.each([1, 2])('holds through churn and stale reads (seed %i)', async (seed) => {
    const world = createWorld({ seed });
    const { hosts } = await running({ zones: ['us-east-1a'] }, world);
    Object.assign(world.cloud.config, { maxLagMs: 20_000 }).faults.staleRead = 0.3;
    for (let round = 0; round < 8; round++) {
      const index = Math.floor(world.rig.random() * 3);
      if (world.rig.random() < 0.5) world.ec2.terminate(hosts[index]);
      else world.ec2.setLifecycleState(hosts[index], 'Terminating:Wait');
      hosts[index] = launch(world, 'us-east-1a');
      await watch(world, world.rig.random() / 2);
    }
    await watch(world, 30);
    await expectServing(world, hosts);
  });

  it('leaves an ordinal waiting, and says so, when only hosts with another are left', async () => {
    const { world, hosts } = await running({ zones: ['us-east-1a'] });
    world.ec2.terminate(hosts[1]);
    await watch(world, 30);
    expect(await setStatus(world)).toMatchObject({ reason: 'NoHost', readyReplicas: 2 });
    expect((await world.status('kafka-logs-1')).reason).toBe('NoHost');
  });

  it('moves no volume of an ordinal while another is stuck on the old host', async () => {
    const { world, hosts } = await running();
    const next = launch(world, ZONES[0]);
    world.hosts.holdOpen(idOf(world, 'logs-0'), 'backup');
    world.ec2.setLifecycleState(hosts[0], 'Terminating:Wait');
    await watch(world, 30);
    expect(holders(world, idOf(world, 'data-0'))).toEqual([]);
    expect(await setStatus(world)).toMatchObject({ reason: 'MountBusy', message: expect.stringContaining('backup') });

    world.hosts.letGo(idOf(world, 'logs-0'));
    await watch(world, 6);
    await expectServing(world, [next, ...hosts.slice(1)]);
  });

  it('forces an ordinal off a hung host after forceDetachAfter', async () => {
    const { world, hosts } = await running({ attach: { ...SPEC.attach, forceDetachAfter: '5m' } });
    const next = launch(world, ZONES[0]);
    world.hosts.setHung(hosts[0], true);
    world.ec2.setLifecycleState(hosts[0], 'Terminating:Wait');
    await watch(world, 7);
    await expectServing(world, [next, ...hosts.slice(1)]);
  });

  it('gives the move commands for a host in the wrong zone, and serves there after them', async () => {
    const { world, hosts } = await running();
    world.ec2.terminate(hosts[0]);
    const next = launch(world, ZONES[1]);
    await watch(world, 5);
    const { reason, message } = await setStatus(world);
    expect(reason).toBe('ZoneMismatch');
    for (const [, name, zone] of message.matchAll(/ebsctl move (\S+) --zone ([\w-]+)/g))
      await world.call('move', { name, zone });
    await watch(world, 5);
    await expectServing(world, [next, ...hosts.slice(1)]);
  });

  it('with no zones, creates each ordinal where its first host is', async () => {
    const world = createWorld();
    await applySet(world, { zones: undefined, replicas: 2 });
    await watch(world, 30);
    expect(world.ec2.volumes()).toEqual([]);
    const hosts = [launch(world, ZONES[2]), launch(world, ZONES[1])];
    await watch(world, 1);
    expect(hosts.map((host) => world.hosts.mounts(host).length)).toEqual([2, 2]);
  });

  it('offers a host first to an ordinal that has data in its zone', async () => {
    const world = createWorld();
    const hosts = [launch(world, ZONES[0])];
    await applySet(world, { zones: undefined, replicas: 1 });
    await watch(world, 1);
    hosts.push(launch(world, ZONES[1]));
    await applySet(world, { zones: undefined, replicas: 2 });
    await watch(world, 1);
    for (const host of hosts) world.ec2.terminate(host);
    for (const name of ['data', 'logs']) await world.delete(`kafka-${name}-0`);
    await watch(world, 10);
    const next = launch(world, ZONES[1]);
    await watch(world, 1);
    expect(world.hosts.ordinals(next)).toEqual({ kafka: 1 });
  });

  it('recovers from a mistyped zone once the set is corrected', async () => {
    const world = createWorld();
    const host = launch(world, ZONES[0]);
    await applySet(world, { replicas: 1, zones: ['us-east-1z'] });
    await world.advance('20m');
    await applySet(world, { replicas: 1, zones: [ZONES[0]] });
    await world.advance('2m');
    expect(world.hosts.services(host)).toEqual(['kafka']);
  });

  it('places more ordinals than fit in one transaction', async () => {
    const world = createWorld();
    const hosts = Array.from({ length: 12 }, (_, index) => launch(world, ZONES[index % 3]));
    await applySet(world, { replicas: 12 });
    await world.advance('2m');
    expect(new Set(hosts.map((host) => world.hosts.ordinals(host).kafka)).size).toBe(12);
    expect((await setStatus(world)).readyReplicas).toBe(12);
  });
});

describe('changing a set', () => {
  it('detaches and keeps the highest ordinals, and gets their data back', async () => {
    const { world, hosts } = await running();
    await applySet(world, { replicas: 1 });
    await watch(world, 30);
    await expectServing(world, hosts.slice(0, 1));
    expect([world.hosts.services(hosts[2]), world.hosts.ordinals(hosts[2])]).toEqual([[], {}]);
    expect(members(world).filter(({ state }) => state === 'available')).toHaveLength(4);

    await applySet(world);
    await watch(world, 1);
    await expectServing(world, hosts);
  });

  it('takes a changed template to every member', async () => {
    const { world, hosts } = await running();
    const data = template('/data', { size: '20Gi', iops: 4000, tags: { team: 'streams' } });
    await applySet(world, { templates: { ...SPEC.templates, data } });
    await watch(world, 1);
    for (const id of [0, 1, 2].map((ordinal) => idOf(world, `data-${ordinal}`))) {
      expect(world.ec2.volume(id)).toMatchObject({ iops: 4000, tags: { team: 'streams' } });
      expect(filesystemGiB(world, id)).toBe(20);
    }
    await expectServing(world, hosts);
  });

  it('adds the volumes of a new template, and keeps those of a removed one', async () => {
    const { world, hosts } = await running();
    await applySet(world, { templates: { data: SPEC.templates.data, wal: template('/wal') } });
    await watch(world, 2);
    for (const host of hosts) {
      expect(world.hosts.mounts(host).map(({ path }) => path)).toEqual(['/data', '/wal']);
      expect(world.hosts.services(host)).toEqual(['kafka']);
    }
    expect(writesOn(world, idOf(world, 'logs-1'))).toEqual(['kafka-logs-1']);
  });

  it('replaces no volume for changed zones or encryption', async () => {
    const { world, hosts } = await running();
    const before = volumeIds(world);
    const data = template('/data', { encrypted: false });
    await applySet(world, { zones: [...ZONES].reverse(), templates: { ...SPEC.templates, data } });
    await watch(world, 30);
    expect(volumeIds(world)).toEqual(before);
    await expectServing(world, hosts);
  });

  it('follows a change of group', async () => {
    const { world } = await running();
    const hosts = ZONES.map((zone) => world.launch({ group: 'green', zone }));
    await applySet(world, { attach: { autoScalingGroup: 'green' } });
    await watch(world, 1);
    await expectServing(world, hosts);
  });

  it('keeps a growth and a shrink of one member', async () => {
    const { world, hosts } = await running();
    await world.call('grow', { name: 'kafka-data-0', to: '30Gi' });
    await world.call('shrink', { name: 'kafka-data-1', to: '5Gi' });
    await watch(world, 5);
    await applySet(world, { templates: { ...SPEC.templates, data: template('/data', { iops: 3000 }) } });
    await watch(world, 15);
    expect(hosts.map((host) => filesystemGiB(world, mountedAt(world, host)))).toEqual([30, 5, 10]);
    await expectServing(world, hosts);
  });

  it('ends the shrink of a member whose host is leaving', async () => {
    const world = createWorld({ model: { latencies: { copyStage: 3_600_000 } } });
    const { hosts } = await running({}, world);
    await world.call('shrink', { name: 'kafka-data-0', to: '5Gi' });
    await watch(world, 1);
    const next = launch(world, ZONES[0]);
    world.ec2.setLifecycleState(hosts[0], 'Terminating:Wait');
    await world.advance('2m');
    await expectServing(world, [next, ...hosts.slice(1)]);
  });

  it('refuses to edit, attach, detach or release a member', async () => {
    const { world, hosts } = await running();
    const name = 'kafka-data-0';
    await expect(world.apply(name, { size: '20Gi' })).rejects.toThrow('Change the set');
    await expect(world.call('attach', { name, instance: hosts[1] })).rejects.toThrow('Change the set');
    for (const op of ['detach', 'release']) await expect(world.call(op, { name })).rejects.toThrow('Change the set');
  });

  it('gives a deleted member a blank successor, and holds its services back until then', async () => {
    const { world, hosts } = await running();
    await world.delete('kafka-logs-0');
    await world.until(() => !mountedAt(world, hosts[0], '/logs'));
    await world.call('retry', { name: 'kafka-data-0' });
    await world.advance('20s');
    expect(world.hosts.services(hosts[0])).toEqual([]);
    await watch(world, 5);
    expect(writesOn(world, mountedAt(world, hosts[0], '/logs'))).toEqual([]);
    expect(world.hosts.services(hosts[0])).toEqual(['kafka']);
  });

  it('leaves alone a volume of the same name that has a host of its own', async () => {
    const world = createWorld();
    const own = world.launch();
    const { volumeId } = await world.ready('kafka-data-0', { size: '1Gi', attach: { instance: own } });
    const host = launch(world, ZONES[0]);
    await applySet(world, { replicas: 1 });
    await world.advance('5m');
    expect([(await setStatus(world)).reason, holders(world, volumeId)]).toEqual(['NameTaken', [own]]);
    expect(world.hosts.services(host)).toEqual([]);
  });

  it("does not send members to a pool's default host", async () => {
    const world = createWorld();
    await world.apply('fast', { defaults: { attach: { instance: world.launch() } } }, 'Pool');
    await applySet(world, { replicas: 1, attach: undefined, templates: { data: { size: '1Gi', pool: 'fast' } } });
    await world.advance('1m');
    expect((await setStatus(world)).phase).toBe('Ready');
    await world.call('delete', { kind: 'VolumeSet', name: 'kafka' });
    await world.advance('1m');
    expect(holders(world, idOf(world, 'data-0'))).toEqual([]);
  });
});

describe('deleting a set', () => {
  const deleteSet = (world, more = {}) => world.call('delete', { kind: 'VolumeSet', name: 'kafka', ...more });

  it('detaches and keeps its volumes, which a new set of that name takes back', async () => {
    const { world, hosts } = await running();
    await deleteSet(world);
    await watch(world, 30);
    expect([await world.names('VolumeSet'), world.hosts.mounts(), pulled(world)]).toEqual([[], [], []]);
    expect(members(world).map(({ state }) => state)).toEqual(Array(6).fill('available'));

    await applySet(world);
    await watch(world, 1);
    await expectServing(world, hosts);
  });

  it('deletes them when told to, those scaled away too, each after a snapshot', async () => {
    const { world } = await running();
    await applySet(world, { replicas: 2 });
    await world.advance('1m');
    await deleteSet(world, { volumes: true });
    await world.advance('10m');
    expect([world.ec2.volumes(), await world.names()]).toEqual([[], []]);
    expect(world.ec2.snapshots().flatMap(({ data }) => data.writes)).toHaveLength(6);
  });

  it('refuses to delete the volumes of a protected template', async () => {
    const { world, hosts } = await running({
      templates: { ...SPEC.templates, data: template('/data', { protected: true }) },
    });
    await expect(deleteSet(world, { volumes: true })).rejects.toMatchObject({ code: 'Protected' });
    await world.advance('10m');
    await expectServing(world, hosts);
  });
});

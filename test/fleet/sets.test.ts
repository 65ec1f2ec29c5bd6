import { describe, expect, it } from 'vitest';
import { hostTag } from '../../functions/core/ebs/tags.js';
import { backUpTable, useTable } from '../support/fleet.js';
import { createWorld } from '../support/world.js';

describe('bugs that the simulator found in sets', () => {
  describe("a set whose member's name is held by a delete that is blocked", () => {
    async function reapplied(replicas) {
      const world = createWorld();
      const instance = world.launch({ group: 'db' });
      const spec = { zones: ['us-east-1a'], attach: { autoScalingGroup: 'db' }, templates: { data: { size: '4Gi' } } };
      await world.apply('s', { ...spec, replicas: 1 }, 'VolumeSet');
      await world.advance('1m');
      world.ec2.tag(world.ec2.volumes()[0].id, { 'ebs-reconciler:keep': '' });
      await world.call('delete', { kind: 'VolumeSet', name: 's', volumes: true });
      await world.advance('1m');
      await world.apply('s', { ...spec, replicas }, 'VolumeSet');
      await world.advance('15m');
      return { world, instance };
    }

    it('gives the only host to an ordinal that has volumes', async () => {
      const { world, instance } = await reapplied(2);
      expect(world.ec2.volumes().map(({ attachments }) => attachments[0]?.instanceId)).toEqual([undefined, instance]);
    });

    it('is not Ready, and says why', async () => {
      const { world } = await reapplied(1);
      expect(await world.status('s', 'VolumeSet')).toMatchObject({ phase: 'Pending', reason: 'KeepTag' });
    });
  });

  it('R1: tells the new volumes of two members apart, when both move in the same instant', async () => {
    const world = createWorld({ model: { latencies: { snapshot: 5000 } } });
    await world.apply('s', { replicas: 2, zones: ['us-east-1a'], templates: { data: { size: '4Gi' } } }, 'VolumeSet');
    await world.advance('10m');
    const names = ['s-data-0', 's-data-1'];
    const statuses = () => Promise.all(names.map((name) => world.status(name)));
    const originals = (await statuses()).map(({ volumeId }) => volumeId);
    await world.call('pause');
    for (const name of names) await world.call('move', { name, zone: 'us-east-1b' });
    await world.call('resume');
    const copies = () => world.ec2.volumes().filter(({ snapshotId }) => snapshotId);
    await world.until(() => copies().length === 2);

    // A record binds any volume that has its uid, so two that shared one could take each other's data.
    expect(new Set(copies().map(({ tags }) => tags['ebs-reconciler:uid'])).size).toBe(2);
    await world.advance('10m');
    const sourceOf = ({ volumeId }) => world.ec2.snapshot(world.ec2.volume(volumeId).snapshotId).volumeId;
    expect((await statuses()).map(sourceOf)).toEqual(originals);
  });

  it("gives no ordinal the host that an earlier set's volume has yet to leave", async () => {
    const world = createWorld();
    const instance = world.launch({ group: 'db' });
    const spec = { attach: { autoScalingGroup: 'db' }, templates: { data: { size: '4Gi' } }, zones: ['us-east-1a'] };
    await world.apply('s', { ...spec, replicas: 1 }, 'VolumeSet');
    await world.advance('1m');
    const denied = world.refuse('DetachVolume', 'UnauthorizedOperation');
    await world.call('delete', { kind: 'VolumeSet', name: 's', volumes: true });
    await world.advance('1m');
    await world.apply('s', { ...spec, replicas: 2 }, 'VolumeSet');
    await world.advance('10m');
    const hosts = () => world.ec2.volumes().flatMap(({ attachments }) => attachments[0]?.instanceId ?? []);
    expect(hosts()).toEqual([instance]);

    denied();
    await world.advance('20m');
    expect([hosts(), world.ec2.volumes().length]).toEqual([[instance], 2]);
  });

  const spec = { replicas: 1, attach: { autoScalingGroup: 'db' }, templates: { data: { size: '4Gi' } } };

  it('replaces a host while the delete of the set waits to be confirmed (R15)', async () => {
    const world = createWorld();
    const first = world.launch({ group: 'db' });
    await world.apply('s', spec, 'VolumeSet');
    await world.advance('1m');
    // The backup is taken before a worker has seen the delete.
    useTable(world, backUpTable(world));
    const key = { kind: 'VolumeSet', name: 's' };
    const item = world.deployment.store.peek(key);
    const leaving = { at: world.now() - 1000, volumes: true };
    await world.deployment.store.write([{ put: { ...item, body: { ...item.body, leaving } } }]);
    await world.call('resume');
    world.cloud.call('ec2', 'TerminateInstances', { InstanceIds: [first] });
    const second = world.launch({ group: 'db' });
    await world.advance('20m');

    expect((await world.status('s', 'VolumeSet')).reason).toBe('NeedsConfirmation');
    expect(world.ec2.volumes().map(({ attachments }) => attachments[0]?.instanceId)).toEqual([second]);
  });

  it('advises no move of a member that has lost our tag', async () => {
    const world = createWorld();
    world.launch({ group: 'db', zone: 'us-east-1b' });
    await world.apply('s', { ...spec, zones: ['us-east-1a'] }, 'VolumeSet');
    await world.advance('1m');
    expect((await world.status('s', 'VolumeSet')).message).toContain('ebsctl move');
    const Resources = [world.ec2.volumes()[0].id];
    world.cloud.call('ec2', 'DeleteTags', { Resources, Tags: [{ Key: 'ebs-reconciler:deployment' }] });
    await world.advance('25m');

    expect((await world.status('s', 'VolumeSet')).message).toMatch(/Launch one there\.$/);
  });

  it("does not let a volume that it adopts stay on another ordinal's host", async () => {
    const world = createWorld();
    const instance = world.launch({ group: 'db' });
    await world.ready('s-data-0', { size: '4Gi', attach: { instance } });
    const spec = { attach: { autoScalingGroup: 'db' }, templates: { data: { size: '4Gi' } }, zones: ['us-east-1a'] };
    await world.apply('s', { ...spec, replicas: 2 }, 'VolumeSet');
    await world.advance('1m');
    // The set sees the volume with no target before the volume's own record has given its host up.
    await world.call('pause', { name: 's-data-0' });
    await world.apply('s-data-0', { size: '4Gi' });
    await world.advance('10m');
    await world.call('resume', { name: 's-data-0' });
    await world.advance('10m');

    const { volumeId } = await world.status('s-data-1');
    const attached = world.ec2.volumes().filter(({ attachments }) => attachments.length > 0);
    expect(attached.map(({ id }) => id)).toEqual([volumeId]);
  });

  it("lets a person consent to a detach from a moving member's own host", async () => {
    const world = createWorld();
    const instance = world.launch({ group: 'db' });
    const spec = { attach: { autoScalingGroup: 'db' }, templates: { data: { size: '4Gi' } }, zones: ['us-east-1a'] };
    await world.apply('s', { ...spec, replicas: 1 }, 'VolumeSet');
    await world.advance('10m');
    const { volumeId } = await world.status('s-data-0');
    await world.call('move', { name: 's-data-0', zone: 'us-east-1b' });
    await world.until(() => world.ec2.snapshots().length === 2);
    world.ec2.attach(volumeId, instance, { device: '/dev/sdz' });
    await world.advance('10m');
    expect((await world.status('s-data-0')).message).toContain('ebsctl detach s-data-0');

    await world.call('detach', { name: 's-data-0' });
    await world.advance('20m');
    expect(world.ec2.volume((await world.status('s-data-0')).volumeId).zone).toBe('us-east-1b');
  });

  it("says so when someone has attached a member's volume to another ordinal's host", async () => {
    const world = createWorld();
    const instance = world.launch({ group: 'db' });
    const spec = { attach: { autoScalingGroup: 'db' }, templates: { data: { size: '4Gi' } }, zones: ['us-east-1a'] };
    await world.apply('s', { ...spec, replicas: 2 }, 'VolumeSet');
    await world.advance('10m');
    const { id } = world.ec2.volumes().find(({ attachments }) => attachments.length === 0);
    world.ec2.attach(id, instance, { device: '/dev/sdz' });
    const second = world.launch({ group: 'db' });
    await world.advance('15m');
    const { reason, message } = await world.status('s-data-1');
    expect([reason, message.endsWith('ebsctl detach s-data-1')]).toEqual(['ForeignAttachment', true]);

    await world.call('detach', { name: 's-data-1' });
    await world.advance('15m');
    expect(world.ec2.volume(id).attachments[0].instanceId).toBe(second);
  });

  it('says to opt a host in, and not to detach, when an adopted volume is on that host already', async () => {
    const world = createWorld();
    const instance = world.launch({ group: 'db' });
    world.cloud.call('ec2', 'DeleteTags', { Resources: [instance], Tags: [{ Key: hostTag('default') }] });
    const volumeId = world.ec2.seedVolume({ tags: { 'ebs-reconciler:deployment': 'default' } });
    world.ec2.attach(volumeId, instance, { device: '/dev/sdz' });
    await world.ready('s-data-0', { volumeId });
    const spec = { attach: { autoScalingGroup: 'db' }, templates: { data: { size: '4Gi' } }, zones: ['us-east-1a'] };
    await world.apply('s', { ...spec, replicas: 1 }, 'VolumeSet');
    await world.advance('15m');

    expect((await world.status('s-data-0')).reason).toBe('HostNotOptedIn');
  });

  it("does not go back to the host that a restored table names, once another ordinal's volume is there", async () => {
    const world = createWorld();
    const hosts = [world.launch({ group: 'db' }), world.launch({ group: 'db' })];
    const spec = { attach: { autoScalingGroup: 'db' }, templates: { data: { size: '4Gi' } }, zones: ['us-east-1a'] };
    await world.apply('s', { ...spec, replicas: 2 }, 'VolumeSet');
    await world.advance('10m');
    const backup = backUpTable(world);
    const { instanceId } = await world.status('s-data-0');
    await world.apply('s', { ...spec, replicas: 0 }, 'VolumeSet');
    await world.advance('10m');
    world.cloud.call('ec2', 'TerminateInstances', { InstanceIds: [instanceId] });
    await world.apply('s', { ...spec, replicas: 1 }, 'VolumeSet');
    await world.advance('10m');
    useTable(world, backup);
    await world.call('resume');
    await world.advance('30m');

    const places = world.ec2.volumes().flatMap(({ attachments }) => attachments.map((each) => each.instanceId));
    expect(places).toEqual(hosts.filter((id) => id !== instanceId));
  });
});

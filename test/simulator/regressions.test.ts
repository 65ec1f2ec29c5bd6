import { describe, expect, it } from 'vitest';
import { createWorld, never, refusal, timeout } from '../support/world.js';

const mounted = (instance) => ({ size: '4Gi', attach: { instance }, mount: { path: '/data' } });
const reasonsLogged = (world) => world.log.map(({ reason }) => reason);

describe('bugs that the simulator found', () => {
  it('does not choose a host that a search shows running and a look by id shows terminated', async () => {
    const world = createWorld();
    const host = world.launch({ group: 'db' });
    const stale = (service, action) => world.cloud.call(service, action, {});
    const [running, inService] = [
      stale('ec2', 'DescribeInstances'),
      stale('autoscaling', 'DescribeAutoScalingInstances'),
    ];
    world.ec2.terminate(host);
    world.onCall(
      'DescribeInstances',
      (proceed, { input }) => (input.Filters[0].Name === 'instance-id' ? proceed() : running),
      Infinity,
    );
    world.onCall('DescribeAutoScalingInstances', () => inService, Infinity);

    await world.apply('data', { size: '4Gi', attach: { autoScalingGroup: 'db' } });
    await world.advance('10s');
    expect((await world.status('data')).reason).toBe('NoHost');
  });

  it('takes another device name when the guest keeps the old one after a forced detach', async () => {
    const world = createWorld({ model: { faults: { staleRead: 0 }, quirks: { forcedDetachKeepsDeviceName: true } } });
    const { volumeId, device } = await world.ready('data', mounted(world.launch()));
    await world.advance('6m');
    world.ec2.detach(volumeId, { force: true });
    await world.advance('20m');

    expect(world.hosts.mountOf(volumeId)?.path).toBe('/data');
    expect(world.ec2.volume(volumeId).attachments[0].device).not.toBe(device);
    expect(world.cloud.counts.calls.AttachVolume).toBeLessThan(6);
  });

  it('takes a throttled read of the table for a failed look, not for a bug', async () => {
    const world = createWorld();
    await world.apply('pool', { capacity: '10Gi' }, 'Pool');
    const stop = world.onCall(
      'get',
      (proceed, { invocation, input: [keys] }) => {
        if (invocation.name === 'reconcile' && keys.length === 1 && keys[0].kind === 'Pool')
          throw refusal('ThrottlingException');
        return proceed();
      },
      Infinity,
    );
    await world.apply('data', { size: '4Gi', pool: 'pool' });
    await world.advance('10s');
    stop();
    await world.advance('1m');

    expect(reasonsLogged(world)).toContain('Settling');
    expect(reasonsLogged(world)).not.toContain('InternalError');
    expect(world.ec2.volumes()).toHaveLength(1);
  });

  it('mounts again what was unmounted after the backup of a restored table', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', mounted(world.launch()));
    await world.advance('1m');
    const backup = world.deployment.store.copy('restored');
    world.hosts.unmount(volumeId);
    world.deployment.store = backup;
    await world.call('resume');
    await world.advance('15m');

    expect(world.hosts.mountOf(volumeId)?.path).toBe('/data');
  });

  it("says so when someone else's attach to the right host never finishes", async () => {
    const world = createWorld();
    const instance = world.launch();
    const { volumeId } = await world.ready('data', { size: '4Gi', zone: 'us-east-1a' });
    world.cloud.injectOnce('stuckAttach');
    world.cloud.call('ec2', 'AttachVolume', { VolumeId: volumeId, InstanceId: instance, Device: '/dev/sdz' });
    await world.call('attach', { name: 'data', instance });
    await world.advance('10m');

    expect((await world.status('data')).reason).toBe('ForeignAttachment');
    expect(world.ec2.volume(volumeId).attachments[0].state).toBe('attaching');
  });

  it("says so when someone else's detach hangs on our mount", async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', mounted(world.launch()));
    world.ec2.detach(volumeId);
    await world.advance('15m');

    expect((await world.status('data')).reason).toBe('DetachStuck');
  });

  it('deletes a volume whose create ends in error after the record was deleted', async () => {
    const world = createWorld();
    world.cloud.injectOnce('createEndsInError');
    await world.apply('data', { size: '4Gi' });
    await world.until(() => world.ec2.volumes().length > 0);
    await world.delete('data');
    await world.advance('10m');

    expect(world.ec2.volumes()).toEqual([]);
    expect(await world.names()).toEqual([]);
  });

  it("refuses to import a move's new volume while it is being created", async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '4Gi', zone: 'us-east-1a' });
    await world.call('move', { name: 'data', zone: 'us-east-1b' });
    await world.until(() => world.ec2.volumes().length > 1);
    const successor = world.ec2.volumes().find(({ id }) => id !== volumeId);

    await expect(world.apply('thief', { volumeId: successor.id })).rejects.toThrow(/being created for the record data/);
    await world.advance('5m');
    expect((await world.status('data')).volumeId).toBe(successor.id);
  });

  it('is Ready when someone grows the volume past our target just before our call', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '4Gi' });
    world.onCall('ModifyVolume', (proceed) => {
      world.ec2.modify(volumeId, { sizeGiB: 9 });
      return proceed();
    });
    await world.ready('data', { size: '6Gi' });

    expect(world.ec2.volume(volumeId).sizeGiB).toBe(9);
  });

  it("does not format a shrink's new volume that someone else attached and wrote to", async () => {
    const world = createWorld();
    const instance = world.launch();
    const { volumeId } = await world.ready('data', mounted(instance));
    await world.call('shrink', { name: 'data', to: '2Gi' });
    const findNew = () => world.ec2.volumes().find(({ id, state }) => id !== volumeId && state === 'available');
    await world.until(findNew);
    const { id } = findNew();
    world.ec2.attach(id, instance, { device: '/dev/sdz' });
    world.hosts.write(id, { id: 'theirs' });
    await world.advance('5m');

    expect(world.ec2.volume(id).data.writes).toEqual(['theirs']);
    expect(world.hosts.mountOf(volumeId)?.path).toBe('/data');
    world.ec2.detach(id);
    await world.advance('20m');
    expect(world.ec2.snapshots().map(({ data }) => data.writes)).toEqual([['theirs']]);
  });

  it("gives an import a host of its group in the volume's zone, though an older one is elsewhere", async () => {
    const world = createWorld();
    world.launch({ group: 'db', zone: 'us-east-1b' });
    await world.advance('1m');
    const instance = world.launch({ group: 'db' });
    const volumeId = world.ec2.seedVolume({ tags: { 'ebs-reconciler:deployment': 'default' } });
    await world.ready('data', { volumeId, attach: { autoScalingGroup: 'db' } });

    expect(world.ec2.volume(volumeId).attachments[0].instanceId).toBe(instance);
  });

  it('waits for a stopped host to run before it unmounts a volume that stays attached', async () => {
    const world = createWorld();
    const instance = world.launch();
    const { volumeId } = await world.ready('data', mounted(instance));
    world.ec2.stop(instance);
    await world.apply('data', { ...mounted(instance), mount: undefined });
    await world.advance('20m');
    expect((await world.status('data')).reason).toBe('HostStopped');

    world.ec2.start(instance);
    await world.advance('10m');
    expect([(await world.status('data')).phase, world.hosts.mountOf(volumeId)]).toEqual(['Ready', undefined]);
  });

  it('mounts again after an attach, whatever a command from the last attachment reported', async () => {
    const world = createWorld();
    const instance = world.launch();
    world.onCall('GetCommandInvocation', async () => {
      await world.rig.clock.sleep(10_000);
      world.ec2.detach(world.ec2.volumes()[0].id, { force: true });
      return { Status: 'Pending' };
    });
    await world.apply('data', mounted(instance));
    await world.advance('20m');
    expect(world.hosts.mountOf(world.ec2.volumes()[0].id)?.path).toBe('/data');
  });

  it('grows a filesystem that was made by a command whose reply was lost, before someone grew the volume', async () => {
    const world = createWorld();
    const instance = world.launch();
    world.loseReply('SendCommand');
    await world.apply('data', mounted(instance));
    await world.until(() => world.hosts.mounts(instance).length > 0);
    const [{ id }] = world.ec2.volumes();
    world.ec2.modify(id, { sizeGiB: 8 });
    await world.advance('20m');
    expect(world.ec2.volume(id).data.filesystem.sizeGiB).toBe(8);
  });

  it("undoes a shrink when a restored table's ttl ends, though the delete itself waits to be confirmed", async () => {
    const world = createWorld();
    const instance = world.launch();
    const spec = { ...mounted(instance), mount: { path: '/data', services: ['db'] }, ttl: '10m' };
    const { volumeId } = await world.ready('data', spec);
    world.hosts.write(volumeId, { id: 'row' });
    world.deployment.store = world.deployment.store.copy('restored');
    await world.call('resume');
    await world.advance('6m');
    await world.call('shrink', { name: 'data', to: '2Gi' });
    await world.until(() => world.hosts.services(instance).length === 0);
    world.hosts.setHung(instance, true);
    await world.advance('5m');
    world.hosts.setHung(instance, false);
    await world.advance('20m');

    expect((await world.status('data')).reason).toBe('NeedsConfirmation');
    expect(world.ec2.volumes().map(({ id, data }) => [id, data.writes])).toEqual([[volumeId, ['row']]]);
    await world.call('restore', { name: 'data' });
    await world.advance('2m');
    expect([world.hosts.services(instance), world.hosts.write(volumeId).ok]).toEqual([['db'], true]);
  });

  it('spends no modification on a retry when an earlier failure shows while our call is in doubt (R11)', async () => {
    const world = createWorld({ model: { faults: { staleRead: 0 } } });
    const { volumeId } = await world.ready('data', { size: '4Gi' });
    world.cloud.injectOnce('failedModification');
    await world.apply('data', { size: '6Gi' });
    await world.until(() => world.ec2.modification(volumeId));
    world.onCall('ModifyVolume', (proceed) => {
      world.rig.clock.at(world.rig.clock.now() + 60_000, proceed);
      throw Object.assign(new Error('The request timed out.'), { name: 'TimeoutError' });
    });
    await world.advance('20m');

    expect(world.ec2.volume(volumeId).sizeGiB).toBe(6);
    expect(world.ec2.modification(volumeId).ledger).toHaveLength(2);
  });

  it('mounts again what was pulled and attached again between two looks', async () => {
    const world = createWorld({ events: false });
    const instance = world.launch();
    const { volumeId, device } = await world.ready('data', mounted(instance));
    await world.advance('1m');
    world.ec2.detach(volumeId, { force: true });
    world.ec2.attach(volumeId, instance, { device });
    await world.advance('15m');

    expect(world.hosts.mountOf(volumeId)?.path).toBe('/data');
  });

  it('starts a service again when one of its two volumes is deleted off its stopped host', async () => {
    const world = createWorld();
    const instance = world.launch();
    for (const name of ['data', 'logs'])
      await world.apply(name, { ...mounted(instance), mount: { path: `/${name}`, services: ['db'] } });
    await world.until(() => world.hosts.services(instance).length > 0);
    await world.advance('1m');
    world.ec2.stop(instance);
    await world.delete('logs');
    await world.advance('10m');
    expect(world.ec2.volumes()).toHaveLength(1);
    world.ec2.start(instance);
    await world.advance('15m');

    expect(world.hosts.services(instance)).toEqual(['db']);
  });

  it('deletes a voided snapshot that has failed since, which would use up the limit of unfinished ones', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '125Gi', type: 'st1' });
    await world.delete('data');
    await world.until(() => world.ec2.snapshots().length > 0);
    world.cloud.injectOnce('failedSnapshot');
    world.ec2.tag(volumeId, { 'ebs-reconciler:keep': '' });
    await world.advance('5m');
    expect(world.ec2.snapshots().map(({ state }) => state)).toEqual(['error']);
    world.ec2.untag(volumeId, 'ebs-reconciler:keep');
    world.refuse('DeleteSnapshot', 'UnauthorizedOperation', 1);
    await world.advance('20m');

    expect(world.ec2.volumes()).toEqual([]);
    expect(world.ec2.snapshots().map(({ state }) => state)).toEqual(['completed']);
  });

  it("keeps a backup's copy of a volume that we never saw, when its record is deleted (R4)", async () => {
    const world = createWorld();
    world.loseReply('CreateVolume');
    await world.apply('data', { size: '4Gi' });
    await world.until(() => world.ec2.volumes().length > 0);
    await world.call('pause', { name: 'data' });
    await world.advance('6m');
    const [{ id, tags }] = world.ec2.volumes();
    const copy = world.ec2.seedVolume({ snapshotId: world.ec2.takeSnapshot(id), tags });
    world.ec2.deleteVolume(id);
    await world.delete('data');
    await world.call('resume', { name: 'data' });
    await world.advance('20m');

    expect([await world.names(), world.ec2.volumes().map((each) => each.id)]).toEqual([[], [copy]]);
  });

  it('unmounts before a detach what was mounted after the backup of a restored table (R15)', async () => {
    const world = createWorld({ model: { quirks: { detachWhileMounted: 'pulled' } } });
    await world.apply('data', mounted(world.launch()));
    await world.until(() => world.ec2.volumes()[0]?.attachments.length > 0);
    await world.rig.runUntil(world.now() + 100);
    const backup = world.deployment.store.copy('restored');
    await world.advance('1m');
    const [{ id }] = world.ec2.volumes();
    expect(world.hosts.mountOf(id)?.path).toBe('/data');
    world.deployment.store = backup;
    await world.call('detach', { name: 'data' });
    await world.call('resume');
    await world.advance('10m');

    const { state, data } = world.ec2.volume(id);
    expect([state, data.filesystem.condition]).toEqual(['available', 'clean']);
  });

  it("grows the filesystem of a shrink's new volume that someone grew during the copy", async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { ...mounted(world.launch()), size: '10Gi' });
    await world.call('shrink', { name: 'data', to: '2Gi' });
    const findNew = () => world.ec2.volumes().find(({ id, data }) => id !== volumeId && data.filesystem);
    await world.until(findNew);
    const { id } = findNew();
    world.ec2.modify(id, { sizeGiB: 4 });
    await world.advance('20m');

    expect([world.hosts.mountOf(id)?.path, world.ec2.volume(id).data.filesystem.sizeGiB]).toEqual(['/data', 4]);
  });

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

  it('does not count a modification that never landed, for the failure of the one before it', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '4Gi' });
    for (const _ of [1, 2, 3]) world.cloud.injectOnce('failedModification');
    await world.apply('data', { size: '6Gi' });
    await world.until(() => world.cloud.counts.calls.ModifyVolume === 3);
    world.onCall('ModifyVolume', () => Promise.reject(timeout()));
    await world.advance('20m');

    expect(world.ec2.volume(volumeId).sizeGiB).toBe(6);
  });

  it('is not Ready when a volume that was being forced off takes a shared service down later', async () => {
    const world = createWorld({ model: { latencies: { forcedDetach: 30_000 } } });
    const instance = world.launch();
    const sharing = (path) => ({ ...mounted(instance), mount: { path, services: ['db'] } });
    const { volumeId } = await world.ready('logs', sharing('/logs'));
    world.hosts.holdOpen(volumeId, 'tail');
    await world.delete('logs', { detach: true, force: true });
    await world.until(() => world.ec2.volume(volumeId).attachments[0].state === 'detaching');
    await world.ready('data', sharing('/data'));
    await world.advance('15m');

    expect(world.hosts.services(instance)).toEqual([]);
    expect(await world.status('data')).toMatchObject({
      reason: 'ServiceFailed',
      message: expect.stringContaining('/logs'),
    });
  });

  it('unmounts what a stopped host has mounted again at boot, before it repeats a detach', async () => {
    const world = createWorld({
      model: { quirks: { detachWhileMounted: 'pulled', commandToStoppedInstance: 'refused' } },
    });
    const instance = world.launch();
    const { volumeId } = await world.ready('data', mounted(instance));
    world.ec2.stop(instance);
    world.onCall('DetachVolume', () => {
      world.ec2.start(instance);
      throw timeout();
    });
    await world.call('detach', { name: 'data' });
    await world.advance('15m');

    const { state, data } = world.ec2.volume(volumeId);
    expect([state, data.filesystem.condition]).toEqual(['available', 'clean']);
  });

  it('promises no new grace period once a delete may be on its way (R8)', async () => {
    const world = createWorld();
    const volumeId = world.ec2.seedVolume({ tags: { 'ebs-reconciler:deployment': 'default' } });
    const refused = world.refuse('DeleteVolume', 'IncorrectState');
    await world.call('destroy', { volumeIds: [volumeId] });
    await world.advance('5m');
    const { items } = await world.call('destroy', { volumeIds: [volumeId], grace: '7d' });
    refused();
    await world.advance('10m');

    expect(items[0].message).toMatch(/cannot be put off/);
    expect(world.ec2.volumes()).toEqual([]);
  });

  describe('volumes with one selector and one service', () => {
    const sharing = (path, attach = { tags: { role: 'db' } }) => ({
      size: '4Gi',
      attach,
      mount: { path, services: ['db'] },
    });

    async function onTheNewerHost() {
      const world = createWorld();
      const older = world.launch({ tags: { role: 'db' } });
      await world.advance('1m');
      const newer = world.launch({ tags: { role: 'db' } });
      await world.ready('data', sharing('/data', { instance: newer }));
      return { world, older, newer };
    }

    it('go to the host that one of them has, though it is not the oldest', async () => {
      const { world, newer } = await onTheNewerHost();
      await world.ready('data', sharing('/data'));
      await world.ready('logs', sharing('/logs'));

      expect([world.hosts.mounts(newer).length, world.hosts.services(newer)]).toEqual([2, ['db']]);
    });

    it('say so if they are on two hosts all the same, and start it on neither', async () => {
      const { world, older, newer } = await onTheNewerHost();
      await world.ready('logs', sharing('/logs'));
      await world.apply('data', sharing('/data'));
      await world.advance('15m');
      for (const host of [older, newer]) world.ec2.reboot(host);
      await world.advance('1m');

      expect([...world.hosts.services(older), ...world.hosts.services(newer)]).toEqual([]);
      expect(await world.status('logs')).toMatchObject({
        reason: 'ServiceFailed',
        message: expect.stringContaining(newer),
      });
    });
  });

  it('never reaps the late volume of a record that was released', async () => {
    const world = createWorld();
    world.landLate('CreateVolume', '8m');
    await world.apply('data', { size: '4Gi' });
    await world.advance('1s');
    await world.call('release', { name: 'data' });
    await world.advance('1h');

    expect([await world.names(), world.ec2.volumes().length]).toEqual([[], 1]);
  });

  it('never reaps the volume of a create that only a restored table has in doubt (R15)', async () => {
    const world = createWorld();
    let backup = world.deployment.store;
    world.onCall('CreateVolume', (proceed) => {
      backup = world.deployment.store.copy('restored');
      return proceed();
    });
    const { volumeId } = await world.ready('data', { size: '4Gi' });
    world.ec2.seedVolume({ snapshotId: world.ec2.takeSnapshot(volumeId), tags: world.ec2.volume(volumeId).tags });
    await world.advance('10m');
    world.deployment.store = backup;
    await world.call('resume');
    await world.delete('data');
    await world.advance('1h');

    expect([await world.names(), world.ec2.volumes().length]).toEqual([[], 2]);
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

  it('does not format a volume that was attached raw, though a mount was declared before we saw that', async () => {
    const world = createWorld({ events: false });
    const instance = world.launch();
    const { volumeId } = await world.ready('data', { size: '4Gi', zone: 'us-east-1a' });
    world.onCall('AttachVolume', (proceed) => proceed() && never());
    await world.call('attach', { name: 'data', instance });
    await world.advance('10s');
    world.hosts.write(volumeId, { id: 'raw' });
    await world.apply('data', { ...mounted(instance), zone: 'us-east-1a' });
    await world.advance('15m');

    expect(world.ec2.volume(volumeId).data.writes).toEqual(['raw']);
    expect((await world.status('data')).reason).toBe('NoFilesystem');
  });

  describe('a volume that comes and goes between two audits', () => {
    async function visited(services, laterMount) {
      const world = createWorld();
      const instance = world.launch();
      await world.ready('data', { ...mounted(instance), mount: { path: '/data', services: ['db'] } });
      // So that the first volume never hears of the second.
      await world.call('pause', { name: 'data' });
      await world.ready('logs', { ...mounted(instance), mount: { path: '/logs', services } });
      if (laterMount) await world.apply('logs', { ...mounted(instance), mount: laterMount });
      await world.advance('10s');
      await world.delete('logs');
      await world.until(() => world.hosts.mounts(instance).length === 1);
      await world.advance('1m');
      await world.call('resume', { name: 'data' });
      return { world, instance };
    }

    it.each([
      ['as it came', undefined],
      ['after an edit that the host refused', { path: '/logs', fsType: 'xfs' }],
      ['after an edit of its path and services', { path: '/wal' }],
    ])('does not leave a service that it shared stopped, %s', async (_, laterMount) => {
      const { world, instance } = await visited(['db'], laterMount);
      await world.advance('15m');
      expect(world.hosts.services(instance)).toEqual(['db']);
    });

    it("does not start another volume's service that a person has stopped", async () => {
      const { world, instance } = await visited(['web']);
      world.hosts.host(instance).runningServices.clear();
      await world.advance('15m');
      expect(world.hosts.services(instance)).toEqual([]);
    });
  });

  describe('a volume that comes back from the Recycle Bin with its id', () => {
    async function returned() {
      const world = createWorld({ model: { recycleBinMs: 86_400_000 } });
      const { volumeId } = await world.ready('data', { size: '4Gi' });
      await world.delete('data');
      await world.advance('10m');
      world.cloud.call('ec2', 'RestoreVolumeFromRecycleBin', { VolumeId: volumeId });
      await world.advance('15m');
      return { world, volumeId };
    }

    it('is reported, and kept, though the trash still lists it', async () => {
      const { world, volumeId } = await returned();
      expect((await world.call('status')).lastAudit.unclaimedIds).toEqual([volumeId]);
      await world.advance('8d');
      expect(world.ec2.volume(volumeId).state).toBe('available');
    });

    it('keeps a blank disk from taking its name, and can be imported (R2)', async () => {
      const { world, volumeId } = await returned();
      await world.apply('data', { size: '4Gi' });
      await world.advance('5m');
      expect((await world.status('data')).reason).toBe('UnclaimedNamesake');

      await world.ready('data', { volumeId });
      expect(world.ec2.volumes().map(({ id }) => id)).toEqual([volumeId]);
    });
  });
});

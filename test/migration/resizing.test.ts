import { describe, expect, it } from 'vitest';
import { hostTag } from '../../functions/core/ebs/tags.js';
import { mounted } from '../support/specs.js';
import { createWorld, timeout } from '../support/world.js';

describe('bugs that the simulator found in growing, shrinking and moving', () => {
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

  it('P3: refuses to shrink on a host that has opted out, and says how to opt in', async () => {
    const world = createWorld();
    const instance = world.launch();
    await world.ready('data', mounted(instance));
    world.cloud.call('ec2', 'DeleteTags', { Resources: [instance], Tags: [{ Key: hostTag('default') }] });
    await world.advance('6m');

    await expect(world.call('shrink', { name: 'data', by: '1Gi' })).rejects.toThrow(/aws ec2 create-tags/);
    expect(world.ec2.volumes()).toHaveLength(1);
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
    // We attach it as soon as it is available, so they have to come just before our call.
    world.onCall('AttachVolume', (proceed, { input }) => {
      world.ec2.attach(input.VolumeId, instance, { device: '/dev/sdz' });
      world.hosts.write(input.VolumeId, { id: 'theirs' });
      return proceed();
    });
    await world.call('shrink', { name: 'data', to: '2Gi' });
    await world.advance('5m');
    const { id } = world.ec2.volumes().find((each) => each.id !== volumeId);

    expect(world.ec2.volume(id).data.writes).toEqual(['theirs']);
    expect(world.hosts.mountOf(volumeId)?.path).toBe('/data');
    world.ec2.detach(id);
    await world.advance('20m');
    expect(world.ec2.snapshots().map(({ data }) => data.writes)).toEqual([['theirs']]);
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

  it('spends no modification on a retry when an earlier failure shows while our call is in doubt (R11)', async () => {
    const world = createWorld({ model: { faults: { staleRead: 0 } } });
    const { volumeId } = await world.ready('data', { size: '4Gi' });
    world.cloud.injectOnce('failedModification');
    await world.apply('data', { size: '6Gi' });
    await world.until(() => world.ec2.modification(volumeId));
    world.landLate('ModifyVolume', '1m');
    await world.advance('20m');

    expect(world.ec2.volume(volumeId).sizeGiB).toBe(6);
    expect(world.ec2.modification(volumeId).ledger).toHaveLength(2);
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

  it('grows the filesystem of a volume that someone attached again before we saw our detach end', async () => {
    const world = createWorld();
    const instance = world.launch();
    const { volumeId } = await world.ready('data', mounted(instance));
    await world.delete('data');
    await world.until(() => world.ec2.volume(volumeId).attachments[0].state === 'detaching');
    await world.call('restore', { name: 'data' });
    await world.call('pause', { name: 'data' });
    await world.advance('1m');
    world.ec2.attach(volumeId, instance, { device: '/dev/sdz' });
    await world.advance('1m');
    await world.call('resume', { name: 'data' });
    await world.call('grow', { name: 'data', by: '2Gi' });
    await world.advance('15m');

    expect(world.ec2.volume(volumeId).data.filesystem.sizeGiB).toBe(6);
  });

  it('refuses to shrink while an edit of the mount is untried, since the new volume might not mount', async () => {
    const world = createWorld();
    const instance = world.launch();
    const { volumeId } = await world.ready('data', mounted(instance));
    await world.call('pause');
    await world.apply('data', { ...mounted(instance), mount: { path: '/data', options: ['noatime'] } });

    await expect(world.call('shrink', { name: 'data', by: '1Gi' })).rejects.toThrow(/when it is Ready/);
    expect((await world.status('data')).mountPath).toBe('/data');
    await world.call('resume');
    await world.advance('15m');
    expect(world.hosts.mountOf(volumeId)?.path).toBe('/data');
  });

  it('R21: refuses to shrink a volume that someone is detaching', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', mounted(world.launch()));
    world.cloud.call('ec2', 'DetachVolume', { VolumeId: volumeId });
    await world.advance('10s');

    await expect(world.call('shrink', { name: 'data', by: '1Gi' })).rejects.toThrow(/is being detached/);
    expect(world.ec2.volumes()).toHaveLength(1);
  });

  it('grows a volume that is back from the Recycle Bin, though EC2 refused while it was being deleted', async () => {
    const world = createWorld({
      model: { recycleBinMs: 86_400_000, quirks: { modifyInWrongState: 'InvalidParameterValue' } },
    });
    const { volumeId } = await world.ready('data', { size: '4Gi' });
    world.onCall('ModifyVolume', (proceed) => {
      world.cloud.call('ec2', 'DeleteVolume', { VolumeId: volumeId });
      return proceed();
    });
    await world.apply('data', { size: '6Gi' });
    await world.advance('10m');
    world.cloud.call('ec2', 'RestoreVolumeFromRecycleBin', { VolumeId: volumeId });
    await world.advance('70m');

    expect([(await world.status('data')).phase, world.ec2.volume(volumeId).sizeGiB]).toEqual(['Ready', 6]);
  });

  it('ends a move whose new volume turns up late, and in the state "error"', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '4Gi', zone: 'us-east-1a', giveUpAfter: '1h' });
    world.cloud.config.faults.createEndsInError = 1;
    world.landLate('CreateVolume', '7m');
    world.refuse('CreateVolume', 'RequestLimitExceeded');
    await world.call('move', { name: 'data', zone: 'us-east-1b' });
    await world.advance('30m');

    expect(await world.status('data')).toMatchObject({ phase: 'Ready', volumeId });
    expect(world.ec2.volumes().map(({ id }) => id)).toEqual([volumeId]);
  });
});

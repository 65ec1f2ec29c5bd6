import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND, toIso } from '../../functions/core/util/time.js';
import { codeOf, errorOf, setUp } from './support.js';

describe('creating', () => {
  it('replays with the current size, and makes a second volume once the token has expired', () => {
    const { create, advance, ec2 } = setUp();
    const { VolumeId } = create({ ClientToken: 't' });
    advance(11 * HOUR);
    ec2.modify(VolumeId, { sizeGiB: 5 });
    expect(create({ ClientToken: 't', Throughput: 125 })).toMatchObject({ VolumeId, Size: 5, State: 'available' });
    advance(HOUR);
    create({ ClientToken: 't' });
    expect(ec2.volumes()).toHaveLength(2);
  });

  it.each([
    ['secondVolume', 2],
    ['sameVolume', 1],
  ])('replays in another zone as %s', (replayInOtherZone, count) => {
    const { create, ec2 } = setUp({ quirks: { replayInOtherZone } });
    create({ ClientToken: 't' });
    create({ ClientToken: 't', AvailabilityZone: 'us-east-1b' });
    expect(ec2.volumes()).toHaveLength(count);
  });

  it.each([
    ['succeeds', undefined],
    ['refused', 'VolumeLimitExceeded'],
  ])('replays at the quota as %s', (replayAtQuota, code) => {
    const { create } = setUp({ quirks: { replayAtQuota }, quotaGiB: { gp3: 1 } });
    create({ ClientToken: 't' });
    expect(codeOf(() => create({ ClientToken: 't' }))).toBe(code);
    expect(codeOf(create)).toBe('VolumeLimitExceeded');
  });

  it('lets a volume vanish when its key is disabled, and spends the token', () => {
    const { create, advance, ec2, events } = setUp();
    ec2.setKeyState('k', 'disabled');
    const request = { ClientToken: 't', Encrypted: true, KmsKeyId: 'k' };
    expect(create(request).State).toBe('creating');
    advance(5 * SECOND);
    expect(ec2.volumes()).toEqual([]);
    expect(events[0]).toMatchObject({ detail: { event: 'createVolume', result: 'failed' }, resources: { length: 2 } });
    expect(errorOf(() => create(request)).message).toContain('already deleted');
  });

  it.each([
    [{ Size: 65_537 }, 'InvalidParameterValue'],
    [{ Size: 65_536, Iops: 80_000, Throughput: 2000 }, 'VolumeLimitExceeded'],
    [{ Throughput: 751 }, 'InvalidParameterValue'],
    [{ Throughput: 750 }, undefined],
    [{ VolumeType: 'gp2', Iops: 100 }, 'InvalidParameterCombination'],
    [{ VolumeType: 'io1', Size: 4, Iops: 201 }, 'InvalidParameterValue'],
    [{ VolumeType: 'io2', Size: 4, Iops: 4000 }, undefined],
    [{ VolumeType: 'io2', Size: 4 }, 'InvalidParameterCombination'],
    [{ AvailabilityZone: 'us-east-1z' }, 'InvalidZone.NotFound'],
    [{ ClientToken: 'x'.repeat(65) }, 'InvalidParameterValue'],
  ])('answers %j with %s', (input, code) => {
    expect(codeOf(() => setUp().create(input))).toBe(code);
  });
});

describe('attaching and detaching', () => {
  function mounted(options) {
    const world = setUp(options);
    const VolumeId = world.ec2.seedVolume();
    const InstanceId = world.ec2.launch();
    world.ec2.attach(VolumeId, InstanceId);
    world.hosts.mount(VolumeId, '/data');
    return { ...world, VolumeId, InstanceId, volume: () => world.ec2.volume(VolumeId) };
  }

  it('stays busy while the volume is mounted', () => {
    const { call, advance, hosts, VolumeId, volume } = mounted();
    call('DetachVolume', { VolumeId });
    advance(DAY);
    expect(volume().attachments).toMatchObject([{ state: 'busy' }]);
    hosts.unmount(VolumeId);
    expect(volume()).toMatchObject({ state: 'available', data: { filesystem: { condition: 'clean' } } });
  });

  it('can instead pull the disk from under its filesystem', () => {
    const { ec2, hosts, VolumeId, volume } = mounted({ quirks: { detachWhileMounted: 'pulled' } });
    ec2.detach(VolumeId);
    expect(volume()).toMatchObject({ state: 'available', data: { filesystem: { condition: 'dirty' } } });
    expect(hosts.mounts()).toEqual([]);
  });

  it('takes a volume from a hung host only by force, which can cost the device name until a reboot', () => {
    const { ec2, hosts, VolumeId, InstanceId, volume } = mounted({ quirks: { forcedDetachKeepsDeviceName: true } });
    hosts.setHung(InstanceId, true);
    ec2.detach(VolumeId);
    expect(volume().state).toBe('in-use');
    ec2.detach(VolumeId, { force: true });
    const attachAgain = () => ec2.attach(VolumeId, InstanceId, { device: '/dev/xvdf' });
    expect(attachAgain).toThrow('already in use');
    ec2.reboot(InstanceId);
    attachAgain();
    expect(volume().state).toBe('in-use');
  });

  it('refuses a detach that names another instance', () => {
    const { call, ec2, VolumeId } = mounted();
    expect(codeOf(() => call('DetachVolume', { VolumeId, InstanceId: ec2.launch() }))).toBe(
      'InvalidAttachment.NotFound',
    );
  });

  it.each([
    ['refused', []],
    ['stuck', [{ state: 'attaching' }]],
  ])('treats an attach past the limit as %s', (attachPastLimit, attachments) => {
    const { call, ec2, advance, InstanceId } = mounted({ attachmentSlots: 2, quirks: { attachPastLimit } });
    const VolumeId = ec2.seedVolume();
    errorOf(() => call('AttachVolume', { VolumeId, InstanceId, Device: '/dev/sdg' }));
    advance(HOUR);
    expect(ec2.volume(VolumeId).attachments).toMatchObject(attachments);
  });

  it('silently reverts an attach whose key was disabled', () => {
    const { ec2, events } = setUp();
    const id = ec2.seedVolume({ kmsKeyId: 'k' });
    ec2.setKeyState('k', 'disabled');
    ec2.attach(id, ec2.launch());
    expect(ec2.volume(id).state).toBe('available');
    expect(events.at(-1).detail).toMatchObject({ event: 'attachVolume', result: 'failed' });
  });
});

describe('modifying', () => {
  it('allows a fifth change exactly a day after the first, and says when that is', () => {
    const { call, ec2, advance, now } = setUp();
    const VolumeId = ec2.seedVolume();
    const allowedAt = now() + DAY;
    const modify = () => call('ModifyVolume', { VolumeId, Size: 2 });
    for (let count = 0; count < 4; count++) {
      modify();
      expect(codeOf(modify)).toBe('IncorrectModificationState');
      advance(HOUR);
    }
    advance(allowedAt - now() - 1);
    expect(modify).toThrow(`Wait until ${toIso(allowedAt)}`);
    advance(1);
    expect(modify().VolumeModification.ModificationState).toBe('modifying');
  });

  it.each([
    ['early', [2, 2]],
    ['onTime', [1, 2]],
    ['late', [1, 1]],
  ])('shows the new size %s', (newSizeShows, sizes) => {
    const { call, ec2, advance } = setUp({ quirks: { newSizeShows }, latencies: { modifying: 1000 } });
    const VolumeId = ec2.seedVolume();
    call('ModifyVolume', { VolumeId, Size: 2 });
    const before = ec2.volume(VolumeId).sizeGiB;
    advance(1000);
    expect([before, ec2.volume(VolumeId).sizeGiB]).toEqual(sizes);
    advance(MINUTE);
    expect(ec2.volume(VolumeId).sizeGiB).toBe(2);
  });

  it.each([
    ['baseline', 125],
    ['keepsPerformance', 250],
  ])('turns gp2 into gp3 at %s', (gp2ToGp3, throughput) => {
    const { ec2 } = setUp({ quirks: { gp2ToGp3 } });
    const id = ec2.seedVolume({ type: 'gp2', sizeGiB: 500 });
    ec2.modify(id, { type: 'gp3' });
    expect(ec2.volume(id)).toMatchObject({ type: 'gp3', iops: 3000, throughput });
  });
});

describe('snapshots and deletion', () => {
  it('holds what was written by the time of the call, and restores just that', () => {
    const { call, ec2, hosts, advance } = setUp();
    const VolumeId = ec2.seedVolume();
    expect(hosts.write(VolumeId)).toEqual({ ok: false, reason: 'NotAttached' });
    ec2.attach(VolumeId, ec2.launch());
    hosts.write(VolumeId, { id: 'before' });
    const { SnapshotId } = call('CreateSnapshot', { VolumeId });
    hosts.write(VolumeId, { id: 'after' });
    expect(codeOf(() => call('CreateSnapshot', { VolumeId }))).toBe('SnapshotCreationPerVolumeRateExceeded');
    advance(2 * MINUTE);
    expect(ec2.volume(ec2.seedVolume({ snapshotId: SnapshotId })).data.writes).toEqual(['before']);
  });

  it.each([
    ['completes', 'completed'],
    ['fails', 'error'],
  ])('%s a pending snapshot whose volume is deleted', (quirk, state) => {
    const { call, ec2, advance } = setUp({ quirks: { pendingSnapshotOfDeletedVolume: quirk } });
    const VolumeId = ec2.seedVolume();
    call('CreateSnapshot', { VolumeId });
    call('DeleteVolume', { VolumeId });
    advance(2 * MINUTE);
    expect(ec2.snapshots()).toMatchObject([{ state }]);
    expect(ec2.volumes({ deleted: true })).toMatchObject([{ state: 'deleted', deletedBy: 'test' }]);
  });

  it('keeps a binned volume against the quota, and its event back, until it leaves the bin', () => {
    const { call, create, ec2, advance, events } = setUp({ recycleBinMs: DAY, quotaGiB: { gp3: 1 } });
    const VolumeId = ec2.seedVolume({ writes: ['w'] });
    ec2.deleteVolume(VolumeId);
    advance(HOUR);
    call('RestoreVolumeFromRecycleBin', { VolumeId });
    expect(ec2.volume(VolumeId).data.writes).toEqual(['w']);

    ec2.deleteVolume(VolumeId);
    advance(DAY - 1);
    expect(codeOf(create)).toBe('VolumeLimitExceeded');
    expect(events.at(-1).detail.event).toBe('createVolume');
    advance(1);
    expect(events.at(-1).detail.event).toBe('deleteVolume');
    expect(create().State).toBe('creating');
  });
});

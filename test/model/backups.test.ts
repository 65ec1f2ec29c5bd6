import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../functions/core/util/time.js';
import { codeOf, setUp } from './support.js';

const WEST = 'us-west-2';
const tagged = (ResourceType) => ({ TagSpecifications: [{ ResourceType, Tags: [{ Key: 'run', Value: '1' }] }] });

describe('CreateSnapshots', () => {
  function host(options?) {
    const model = setUp(options);
    const InstanceId = model.ec2.launch();
    const volumes = [1, 2, 3].map(() => model.ec2.seedVolume());
    for (const id of volumes) model.ec2.attach(id, InstanceId);
    const root = model.ec2.volumes({ roots: true }).find(({ isImage }) => isImage).id;
    const take = (specification = {}) =>
      model.call('CreateSnapshots', {
        InstanceSpecification: { InstanceId, ExcludeBootVolume: true, ...specification },
        ...tagged('snapshot'),
      }).Snapshots;
    return { ...model, volumes, root, take };
  }
  const sources = (snapshots) => snapshots.map(({ VolumeId }) => VolumeId);

  it('takes every volume that is not excluded, at one instant, and sends one event', () => {
    const { ec2, volumes, take, advance, events, now } = host();
    const startedAt = now();
    expect(sources(take({ ExcludeDataVolumeIds: [volumes[2]] }))).toEqual(volumes.slice(0, 2));
    events.length = 0;
    advance(2 * MINUTE);
    expect(ec2.snapshots()).toMatchObject(Array(2).fill({ state: 'completed', startedAt, tags: { run: '1' } }));
    expect(events).toMatchObject([
      { detail: { event: 'createSnapshots', result: 'succeeded', snapshots: Array(2).fill({ status: 'completed' }) } },
    ]);
  });

  it('includes the root volume unless told otherwise, and refuses its id as an exclusion', () => {
    const { root, take } = host();
    expect(codeOf(() => take({ ExcludeDataVolumeIds: [root] }))).toBe('InvalidParameterValue');
    expect(sources(take({ ExcludeBootVolume: false }))).toContain(root);
  });

  it('takes forty exclusions and no more', () => {
    const { ec2, take } = host();
    const others = Array.from({ length: 41 }, () => ec2.seedVolume());
    expect(codeOf(() => take({ ExcludeDataVolumeIds: others }))).toBe('InvalidParameterValue');
    expect(take({ ExcludeDataVolumeIds: others.slice(1) })).toHaveLength(3);
  });

  it('may refuse to exclude a volume that the instance does not have', () => {
    const { ec2, take } = host({ quirks: { excludeUnattachedVolume: 'refused' } });
    expect(codeOf(() => take({ ExcludeDataVolumeIds: [ec2.seedVolume()] }))).toBe('InvalidParameterValue');
  });

  it('fails every snapshot when one fails', () => {
    const { cloud, ec2, take, advance } = host();
    take();
    cloud.injectOnce('failedSnapshot');
    advance(2 * MINUTE);
    expect(ec2.snapshots().map(({ state }) => state)).toEqual(['error', 'error', 'error']);
  });

  it("takes nothing if one volume is over its limit, and a repeat after the limit's time makes a second set", () => {
    const { ec2, volumes, call, take, advance } = host();
    call('CreateSnapshot', { VolumeId: volumes[2] });
    expect(codeOf(take)).toBe('SnapshotCreationPerVolumeRateExceeded');
    expect(ec2.snapshots()).toHaveLength(1);
    for (const count of [4, 7]) {
      advance(15 * SECOND);
      take();
      expect(ec2.snapshots()).toHaveLength(count);
    }
  });
});

describe('CopySnapshot', () => {
  function source(options?, seed = {}) {
    const model = setUp(options);
    const volumeId = model.ec2.seedVolume({ sizeGiB: 3, writes: ['row'], filesystem: {}, ...seed });
    const snapshotId = model.ec2.takeSnapshot(volumeId, { team: 'a' });
    const west = model.cloud.region(WEST);
    const copy = (more = {}) =>
      west.call('ec2', 'CopySnapshot', { SourceRegion: 'us-east-1', SourceSnapshotId: snapshotId, ...more }).SnapshotId;
    const show = (id) => west.call('ec2', 'DescribeSnapshots', { SnapshotIds: [id] }).Snapshots[0];
    return { ...model, volumeId, snapshotId, west, copy, show };
  }

  it("copies the data and nothing else, under the destination's default key", () => {
    const { west, ec2, copy, show, advance, events } = source({}, { kmsKeyId: 'ours' });
    const inWest = [];
    west.onEvent((event) => inWest.push(event));
    events.length = 0;
    const id = copy();
    expect(show(id)).toMatchObject({ State: 'pending', VolumeId: 'vol-ffffffff', VolumeSize: 0, Encrypted: false });
    advance(MINUTE);
    expect(show(id)).toMatchObject({ State: 'completed', VolumeSize: 3, Encrypted: true, Tags: undefined });
    expect(show(id).KmsKeyId).toMatch(/:us-west-2:.*eb50$/);
    expect(inWest).toMatchObject([{ region: WEST, detail: { event: 'copySnapshot', result: 'succeeded' } }]);
    expect([events, ec2.snapshot(id)]).toEqual([[], undefined]);
    const restored = west.ec2.seedVolume({ snapshotId: id });
    expect(west.ec2.volume(restored)).toMatchObject({ zone: 'us-west-2a', data: { writes: ['row'] } });
  });

  it('makes a copy for each request, and twenty at once', () => {
    const { copy, advance } = source();
    expect(new Set(Array.from({ length: 20 }, () => copy())).size).toBe(20);
    expect(codeOf(copy)).toBe('ResourceLimitExceeded');
    advance(MINUTE);
    expect(codeOf(copy)).toBeUndefined();
  });

  it.each([
    ['a source in the wrong region', ({ copy }) => copy({ SourceRegion: 'eu-west-1' })],
    [
      'a pending source',
      ({ copy, call, volumeId, advance }) => {
        advance(MINUTE);
        return copy({ SourceSnapshotId: call('CreateSnapshot', { VolumeId: volumeId }).SnapshotId });
      },
    ],
    [
      'a disabled key',
      ({ copy, west }) => {
        west.ec2.setKeyState('off', 'disabled');
        return copy({ Encrypted: true, KmsKeyId: 'off' });
      },
    ],
    [
      'a source region that is lost during the copy',
      ({ copy, cloud }) => {
        const id = copy();
        cloud.isLost = true;
        return id;
      },
    ],
  ])('answers with an id, and fails later, for %s', (_, start) => {
    const model = source();
    const id = start(model);
    expect(model.show(id).State).toBe('pending');
    model.advance(2 * MINUTE);
    expect(model.show(id)).toMatchObject({ State: 'error', StateMessage: expect.any(String) });
  });

  it.each([
    ['fails', 'error'],
    ['completes', 'completed'],
  ])('may be one that %s when its source is deleted meanwhile', (pendingCopyOfDeletedSnapshot, state) => {
    const { ec2, snapshotId, copy, show, advance } = source({ quirks: { pendingCopyOfDeletedSnapshot } });
    const id = copy();
    ec2.deleteSnapshot(snapshotId);
    advance(MINUTE);
    expect(show(id).State).toBe(state);
  });
});

describe('CopyVolumes', () => {
  function cloning() {
    const model = setUp();
    const source = model.ec2.seedVolume({ zone: 'us-east-1b', sizeGiB: 3, writes: ['row'], tags: { team: 'a' } });
    const clone = (SourceVolumeId = source, more = {}) =>
      model.call('CopyVolumes', { SourceVolumeId, ...more }).Volumes[0];
    return { ...model, source, clone };
  }

  it("gives the source's data and zone, but neither its tags nor its type, and outlives the source", () => {
    const { ec2, source, clone, advance } = cloning();
    const { VolumeId, ...reply } = clone();
    expect(reply).toMatchObject({ State: 'creating', SourceVolumeId: source, VolumeType: 'gp2', Size: 3 });
    ec2.deleteVolume(source);
    advance(5 * SECOND);
    expect(ec2.volume(VolumeId)).toMatchObject({ state: 'available', zone: 'us-east-1b', data: { writes: ['row'] } });
    expect(ec2.volume(VolumeId).tags).toEqual({});
  });

  it('honours a client token, and never shrinks', () => {
    const { source, clone } = cloning();
    expect(codeOf(() => clone(source, { Size: 2 }))).toBe('InvalidParameterValue');
    expect(clone(source, { ClientToken: 't' }).VolumeId).toBe(clone(source, { ClientToken: 't' }).VolumeId);
    expect(codeOf(() => clone(source, { ClientToken: 't', Size: 4 }))).toBe('IdempotentParameterMismatch');
  });

  it('clones neither a clone nor its source until the clone is initialized', () => {
    const { source, clone, advance, events } = cloning();
    const { VolumeId } = clone();
    advance(10 * SECOND);
    expect([codeOf(clone), codeOf(() => clone(VolumeId))]).toEqual(['CopyVolumesLimitExceeded', 'IncorrectState']);
    advance(5 * MINUTE);
    expect(events.at(-1).detail.event).toBe('initializeVolume');
    expect([clone().SourceVolumeId, clone(VolumeId).SourceVolumeId]).toEqual([source, VolumeId]);
  });

  it('initializes five clones at once in a region', () => {
    const { ec2, clone } = cloning();
    for (let count = 0; count < 5; count++) clone(ec2.seedVolume());
    expect(codeOf(clone)).toBe('CopyVolumesLimitExceeded');
  });
});

describe('a snapshot', () => {
  it.each([
    ['ami', 'InvalidSnapshot.InUse'],
    ['lock', 'SnapshotLocked'],
  ])('cannot be deleted while it has the hold %s', (hold, code) => {
    const { ec2 } = setUp();
    const id = ec2.takeSnapshot(ec2.seedVolume());
    ec2.holdSnapshot(id, hold);
    expect(codeOf(() => ec2.deleteSnapshot(id))).toBe(code);
    ec2.releaseSnapshot(id);
    ec2.deleteSnapshot(id);
    expect(ec2.snapshots()).toEqual([]);
  });

  it('that is corrupt restores a damaged filesystem, and leaves its own volume alone', () => {
    const { ec2 } = setUp();
    const original = ec2.seedVolume({ filesystem: {} });
    const snapshotId = ec2.takeSnapshot(original);
    ec2.corruptSnapshot(snapshotId);
    const conditions = [original, ec2.seedVolume({ snapshotId })].map((id) => ec2.volume(id).data.filesystem.condition);
    expect(conditions).toEqual(['clean', 'damaged']);
  });
});

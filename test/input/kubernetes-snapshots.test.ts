import { describe, expect, it } from 'vitest';
import { parseDocuments } from '../../functions/core/input/documents.js';
import { manifest, problemsOf, readInput, specOf, warningsOf } from './support.js';

const GROUP = 'snapshot.storage.k8s.io';
const SNAP = 'snap-0123456789abcdef0';
const OF_CLAIM = { persistentVolumeClaimName: 'data' };
const OF_CONTENT = { volumeSnapshotContentName: 'content' };
const FROM_SNAPSHOT = { apiGroup: GROUP, kind: 'VolumeSnapshot', name: 'friday' };

const object = (kind, name, fields) => ({ apiVersion: `${GROUP}/v1`, kind, metadata: { name }, ...fields });
const snapshot = (source, fields = {}) =>
  object('VolumeSnapshot', 'friday', {
    metadata: { name: 'friday', namespace: 'shop' },
    spec: { source, volumeSnapshotClassName: 'ebs' },
    ...fields,
  });
const content = (spec = {}, status = undefined) =>
  object('VolumeSnapshotContent', 'content', {
    spec: {
      driver: 'ebs.csi.aws.com',
      deletionPolicy: 'Retain',
      source: { snapshotHandle: SNAP },
      volumeSnapshotRef: { kind: 'VolumeSnapshot', name: 'friday', namespace: 'shop' },
      ...spec,
    },
    status,
  });
const dynamic = (status) => content({ source: { volumeHandle: 'vol-0123456789abcdef0' } }, status);
const BOUND = { status: { boundVolumeSnapshotContentName: 'content', readyToUse: true } };
const claim = (spec, namespace = 'shop') => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name: 'copy', namespace },
  spec: { resources: { requests: { storage: '3Gi' } }, ...spec },
});

describe("a claim's data source", () => {
  it.each([
    [{ dataSource: FROM_SNAPSHOT }, { fromBackup: 'shop.friday' }],
    [{ dataSource: FROM_SNAPSHOT, dataSourceRef: FROM_SNAPSHOT }, { fromBackup: 'shop.friday' }],
    [{ dataSourceRef: { ...FROM_SNAPSHOT, namespace: 'default' } }, { fromBackup: 'friday' }],
    [{ dataSource: { apiGroup: null, kind: 'PersistentVolumeClaim', name: 'data' } }, { fromVolume: 'shop.data' }],
    [{ dataSource: {}, dataSourceRef: null }, {}],
  ])('reads %j', (spec, source) => {
    expect(specOf(claim(spec))).toEqual({ size: '3Gi', ...source });
  });

  it.each([
    [{ dataSource: { ...FROM_SNAPSHOT, apiGroup: 'example.com' } }, /^spec.dataSource.kind: .*come up empty/],
    [{ dataSource: FROM_SNAPSHOT, dataSourceRef: { ...FROM_SNAPSHOT, name: 'x' } }, /^spec.dataSourceRef: .*another/],
    [{ dataSourceRef: { ...FROM_SNAPSHOT, name: 'My_Snap' } }, /^spec.dataSourceRef.name: .*My_Snap/],
    [{ dataSource: { kind: 'VolumeSnapshot' } }, /^spec.dataSource.name: .*required/],
  ])('refuses %j', (spec, message) => {
    expect(problemsOf(claim(spec))).toEqual([expect.stringMatching(message)]);
  });

  it('is not called empty in the warning about a bound claim', () => {
    expect(warningsOf(claim({ dataSource: FROM_SNAPSHOT, volumeName: 'pv' }))).toEqual([
      expect.stringContaining('a new volume from its data source'),
    ]);
  });
});

describe('snapshots', () => {
  const outcome = (documents) => {
    const { manifests, problems, warnings } = parseDocuments(documents);
    return { manifests: manifests.map((each) => each.manifest), said: [...problems, ...warnings] };
  };

  it("takes a backup of a VolumeSnapshot's claim, and keeps it", () => {
    expect(outcome([snapshot(OF_CLAIM)])).toEqual({
      manifests: [manifest('Backup', { volumes: ['shop.data'], keepFor: 'forever' }, 'shop.friday')],
      said: [],
    });
  });

  it.each([
    ['a pre-provisioned content', [content()]],
    ['a pre-provisioned pair', [snapshot(OF_CONTENT), content()]],
    ['an exported pair', [{ kind: 'List', items: [snapshot(OF_CLAIM, BOUND), dynamic({ snapshotHandle: SNAP })] }]],
    ['a pair whose VolumeSnapshot has lost its status', [dynamic({ snapshotHandle: SNAP }), snapshot(OF_CLAIM)]],
  ])('lists the existing snapshot of %s, and takes no new one', async (_, documents) => {
    const expected = { manifests: [manifest('Backup', { snapshotId: SNAP }, 'shop.friday')], said: [] };
    expect(outcome(documents)).toEqual(expected);
    // ebsctl sends only some of the documents, and the API must read those in the same way.
    expect(outcome((await readInput(JSON.stringify(documents))).documents)).toEqual(expected);
  });

  it.each([
    [snapshot(OF_CLAIM, BOUND), /exists already.*"content"/],
    [snapshot(OF_CONTENT), /exists already.*"content"/],
    [dynamic(), /no status.snapshotHandle/],
    [content({ driver: 'pd.csi.storage.gke.io' }), /does not make EBS snapshots/],
    [object('VolumeSnapshotClass', 'ebs', { driver: 'ebs.csi.aws.com' }), /Skipped VolumeSnapshotClass/],
    [snapshot({ kind: 'PersistentVolumeClaim', name: 'data' }, { apiVersion: `${GROUP}/v1alpha1` }), /v1alpha1/],
    [snapshot(OF_CLAIM, { apiVersion: 'volumesnapshot.external-storage.k8s.io/v1' }), /not a kind that/],
    [{ apiVersion: 'velero.io/v1', kind: 'Backup', metadata: { name: 'all' }, spec: {} }, /not a kind that/],
  ])('skips with a notice what it cannot list as a backup (%#)', (document, message) => {
    expect(parseDocuments([document])).toMatchObject({
      manifests: [],
      problems: [],
      warnings: [{ message: expect.stringMatching(message) }],
    });
  });

  it("accepts a pair whose namespace is only in the content, and gives the backup's name", () => {
    expect(outcome([snapshot(OF_CONTENT, { metadata: { name: 'friday' } }), content()])).toEqual({
      manifests: [manifest('Backup', { snapshotId: SNAP }, 'shop.friday')],
      said: [expect.objectContaining({ message: expect.stringContaining('The backup is named shop.friday') })],
    });
  });

  it('warns that deletionPolicy Delete deletes nothing here', () => {
    expect(warningsOf(content({ deletionPolicy: 'Delete' }))).toEqual([
      expect.stringContaining(`spec.deletionPolicy: Ignored: we never delete ${SNAP}`),
    ]);
  });

  it.each([
    [[snapshot({})], /^spec.source: Give exactly one/],
    [[snapshot({ persistentVolumeClaimName: 'My_Data' })], /^spec.source.persistentVolumeClaimName: .*My_Data/],
    [[snapshot(OF_CLAIM, { kind: 'VolumeSnapshots' })], /Did you mean VolumeSnapshot\?/],
    [[content({ source: { snapshotHandle: 'snap-xxxx' } })], /^spec.source.snapshotHandle: "snap-xxxx" is not/],
    [[snapshot(OF_CONTENT), content({ volumeSnapshotRef: { name: 'friday' } })], /belongs to "friday", not to "shop/],
    [[snapshot(OF_CLAIM), content()], /Backup shop.friday is declared twice/],
  ])('names the field that is wrong (%#)', (documents, message) => {
    expect(problemsOf(...documents)).toEqual([expect.stringMatching(message)]);
  });
});

import { describe, expect, it } from 'vitest';
import { parseDocuments } from '../../functions/core/input/documents.js';
import { manifestOf, problemsOf, specOf, volume, warningsOf } from './support.js';

const BETA = 'volume.beta.kubernetes.io/storage-class';
const ALPHA = 'volume.alpha.kubernetes.io/storage-class';

const storage = (size) => ({ resources: { requests: { storage: size } } });
const claim = (spec = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'PersistentVolumeClaim',
  metadata: { name: 'data', ...metadata },
  spec: { accessModes: ['ReadWriteOnce'], ...storage('3Gi'), ...spec },
});
const storageClass = (parameters, fields = {}) => ({
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name: 'fast' },
  provisioner: 'ebs.csi.aws.com',
  parameters,
  ...fields,
});
const topology = (...values) => ({
  allowedTopologies: [{ matchLabelExpressions: [{ key: 'topology.ebs.csi.aws.com/zone', values }] }],
});
const pathsOf = (document) => parseDocuments([document]).problems.map(({ path }) => path.join('.'));

describe('a claim', () => {
  it('is a Volume whose pool may be missing', () => {
    expect(parseDocuments([claim({ storageClassName: 'fast' })]).manifests).toStrictEqual([
      { document: 0, manifest: volume({ size: '3Gi', pool: 'fast' }), poolIsOptional: true },
    ]);
  });

  it('carries its namespace in its name, unless that is the default', () => {
    expect(manifestOf(claim({}, { namespace: 'shop' })).metadata.name).toBe('shop.data');
    expect(manifestOf(claim({}, { namespace: 'default' })).metadata.name).toBe('data');
  });

  it.each([
    [{}, { [ALPHA]: 'a' }, 'a', 0],
    [{}, { [ALPHA]: 'a', [BETA]: 'b' }, 'b', 1],
    [{ storageClassName: 'c' }, { [BETA]: 'b' }, 'c', 1],
    [{ storageClassName: '' }, {}, undefined, 0],
    [{}, { [ALPHA]: 'Anything At All' }, undefined, 1],
  ])('takes its class from %j and %j', (spec, annotations, pool, warnings) => {
    expect(specOf(claim(spec, { annotations })).pool).toBe(pool);
    expect(warningsOf(claim(spec, { annotations }))).toHaveLength(warnings);
  });

  it('may count in bytes, but not forget its unit', () => {
    expect(specOf(claim(storage('10737418240'))).size).toBe('10Gi');
    expect(specOf(claim(storage('2e9'))).size).toBe('2Gi');
    expect(problemsOf(claim(storage(100)))).toEqual([
      expect.stringMatching(/^spec.resources.requests.storage: .*unit/),
    ]);
  });

  it.each([
    [{ accessModes: ['ReadWriteMany'] }, /^spec.accessModes\[0\]: .*one host at a time/],
    [{ dataSource: { apiGroup: 'example.com', kind: 'Populator', name: 'seed' } }, /come up empty/],
    [{ storageClassname: 'fast' }, /Did you mean storageClassName\?/],
    [storage(undefined), /needs a size/],
  ])('is refused with %j', (spec, pattern) => {
    expect(problemsOf(claim(spec))).toEqual([expect.stringMatching(pattern)]);
  });

  it('is read from a typed list that leaves out its kind', () => {
    const { apiVersion, kind, ...item } = claim();
    expect(specOf({ apiVersion, kind: `${kind}List`, items: [item] })).toEqual({ size: '3Gi' });
  });
});

describe('a storage class', () => {
  it('is a Pool with its parameters, reclaim policy and topology', () => {
    const parameters = {
      Type: 'io2',
      iops: '500',
      encrypted: 'true',
      kmskeyid: 'alias/a',
      tagSpecification_1: 'a=b=c',
    };
    const fields = { reclaimPolicy: 'Retain', ...topology('us-east-1a', 'us-east-1b') };
    expect(specOf(storageClass(parameters, fields))).toStrictEqual({
      zones: ['us-east-1a', 'us-east-1b'],
      defaults: {
        type: 'io2',
        iops: 500,
        encrypted: true,
        kmsKeyId: 'alias/a',
        tags: { a: 'b=c' },
        reclaimPolicy: 'Retain',
      },
    });
  });

  it("has the in-tree provisioner's zones and default type", () => {
    expect(specOf(storageClass({ zones: 'us-east-1a, us-east-1c' }, { provisioner: 'kubernetes.io/aws-ebs' }))).toEqual(
      {
        zones: ['us-east-1a', 'us-east-1c'],
        defaults: { type: 'gp2' },
      },
    );
  });

  it('stores iopsPerGB in the pool, where the type has a use for it', () => {
    expect(specOf(storageClass({ type: 'io1', iopsPerGB: '10' })).defaults).toEqual({ type: 'io1', iopsPerGiB: 10 });
    expect(specOf(storageClass({ type: 'gp2', iopsPerGB: '10' })).defaults).toEqual({ type: 'gp2' });
    expect(warningsOf(storageClass({ type: 'gp2', iopsPerGB: '10' }))).toHaveLength(1);
  });

  it('has its problems placed in the original', () => {
    expect(pathsOf(storageClass({ Type: 'gp9' }))).toEqual(['parameters.Type']);
    expect(pathsOf(storageClass({ type: 'gp2', IOPS: '3000' }))).toEqual(['parameters.IOPS']);
    expect(pathsOf(storageClass({ tagSpecification_2: 'aws:a=b' }))).toEqual(['parameters.tagSpecification_2']);
    expect(pathsOf(storageClass({ encryptd: 'true' }))).toEqual(['parameters.encryptd']);
    expect(pathsOf(storageClass({}, { reclaimPolicy: 'Recycle' }))).toEqual(['reclaimPolicy']);
    expect(pathsOf(storageClass({}, topology('us-east-1a', 'x')))).toEqual([
      'allowedTopologies.0.matchLabelExpressions.0.values.1',
    ]);
  });

  it('says what it leaves out', () => {
    const parameters = { 'csi.storage.k8s.io/fstype': 'xfs', tagSpecification_1: 'pvc={{ .PVCName }}' };
    expect(specOf(storageClass(parameters))).toEqual({ defaults: {} });
    expect(warningsOf(storageClass(parameters, { mountOptions: ['noatime'] }))).toHaveLength(3);
  });
});

it.each([
  { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' } },
  { apiVersion: 'v1', kind: 'Pod' },
  { apiVersion: 'longhorn.io/v1beta2', kind: 'Volume' },
  storageClass({}, { provisioner: 'efs.csi.aws.com' }),
])('skips a $kind of $apiVersion with a notice', (document) => {
  expect(parseDocuments([document])).toMatchObject({
    manifests: [],
    problems: [],
    warnings: [{ message: expect.stringContaining('Skipped') }],
  });
});

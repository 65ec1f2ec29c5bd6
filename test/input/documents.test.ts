import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseDocuments } from '../../functions/core/input/documents.js';
import { manifest, manifestOf, problemsOf, specOf, volume, warningsOf } from './support.js';

const VOLUME_ID = 'vol-0a1b2c3d4e5f60718';
const SNAPSHOT_ID = 'snap-0a1b2c3d4e5f60718';
const instance = 'i-0f1e2d3c4b5a69788';
const numbered = (count, value) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`k${at}`, value]));
const refuses = (document, pattern) => expect(problemsOf(document)).toEqual([expect.stringMatching(pattern)]);

describe('a Volume', () => {
  it('is brought to one spelling, with nothing added', () => {
    const written = {
      size: '200G',
      type: 'GP3',
      iops: '4000',
      encrypted: 'True',
      tags: { cost: 42, 'ebs-reconciler:keep': null },
      mount: { path: '/data/', options: null },
      autoGrow: { by: '10 GB', max: '1Ti' },
      keepSnapshotFor: 0,
      ttl: '36 hours',
    };
    expect(specOf(volume(written))).toStrictEqual({
      size: '187Gi',
      type: 'gp3',
      iops: 4000,
      encrypted: true,
      tags: { cost: '42', 'ebs-reconciler:keep': '' },
      mount: { path: '/data' },
      autoGrow: { by: '10Gi', max: '1024Gi' },
      keepSnapshotFor: '0s',
      ttl: '1d12h',
    });
  });

  it.each([
    [{ size: 100 }, /^spec.size: 100 has no unit.*100Gi/],
    [{ size: undefined }, /^spec.size: .*needs a size/],
    [{ size: '65Ti' }, /^spec.size: .*any EBS volume/],
    [{ protectd: true }, /^spec.protectd: .*Did you mean protected\?/],
    [{ availability_zone: 'us-east-1a' }, /Did you mean zone\?/],
    [{ zone: 'us-east-1' }, /is a region/],
    [{ zone: 'use1-az1' }, /is a zone id/],
    [{ volumeId: null }, /^spec.volumeId: The value is empty/],
    [{ type: 'st1' }, /^spec.size: 10Gi is too small for st1.*125Gi/],
    [{ type: 'gp3', iops: 6000 }, /^spec.iops: .*at most 5000, or a size of 12Gi/],
    [{ type: 'gp2', pool: 'fast', throughput: 250 }, /^spec.throughput: .*cannot be set on gp2/],
    [{ type: 'standard', volumeId: VOLUME_ID, size: '2Ti' }, /too large for standard/],
    [{ iops: 300_000 }, /^spec.iops: 300000 is out of range/],
    [{ iops: '3.000' }, /not a whole number/],
    [{ attach: { instance, autoScalingGroup: 'db' } }, /^spec.attach.autoScalingGroup: .*already chosen/],
    [{ attach: { tags: {} } }, /^spec.attach.tags: There are 0/],
    [{ attach: { instance, forceDetachAfter: 0 } }, /"at once" or "never"/],
    [{ ttl: '0s' }, /"at once" or "never"/],
    [{ volumeId: VOLUME_ID, fromSnapshot: SNAPSHOT_ID }, /^spec.fromSnapshot: .*Keep one/],
    [{ kmsKeyId: 'alias/ebs', encrypted: false }, /^spec.kmsKeyId: /],
    [{ autoGrow: { max: '9Gi' } }, /^spec.autoGrow.max: 9Gi is below the size/],
    [{ autoGrow: { max: '1Ti', at: '100%' } }, /less than 100%/],
    [{ tags: { 'AWS:x': '' } }, /AWS reserves/],
    [{ tags: { 'ebs-reconciler:deployment': 'other' } }, /reserved/],
    [{ tags: numbered(41, 'x') }, /41 tags.*at most 40/],
    [{ tags: { a: 'x'.repeat(257) } }, /at most 256/],
    [{ tags: JSON.parse('{"__proto__": "x"}') }, /^spec.tags.__proto__: .*not allowed/],
    [JSON.parse('{"__proto__": {"protected": true}}'), /^spec.__proto__: .*not allowed/],
    [{ mount: { path: 'data' } }, /absolute/],
    [{ mount: { path: '/data/../etc' } }, /"\.\."/],
    [{ mount: { path: '/' } }, /system directory/],
    [{ mount: { path: '/etc/' } }, /system directory/],
    [{ mount: { path: '/my data' } }, /may hold only/],
    [{ mount: { path: '/data', options: ['bind'] } }, /^spec.mount.options\[0\]: .*not an allowed/],
    [{ mount: { path: '/data', owner: '$USER' } }, /^spec.mount.owner: /],
    [{ mount: { path: '/data', services: ['--all'] } }, /^spec.mount.services\[0\]: /],
  ])('refuses %j', (spec, pattern) => refuses(volume(spec), pattern));

  it.each([
    { volumeId: VOLUME_ID },
    { fromSnapshot: SNAPSHOT_ID },
    { pool: 'fast' },
    { size: '500Gi', iops: 200_000 },
    { size: '10Gi', type: 'io2' },
    { size: '10Gi', type: 'st1', volumeId: VOLUME_ID },
    { size: '10Gi', zone: 'us-west-2-lax-1a', tags: numbered(40, 'x') },
  ])('accepts %j, which a pool or an existing volume may complete', (spec) => {
    expect(specOf(manifest('Volume', spec))).toEqual(spec);
  });

  it.each(['PG', 'a_b', '-a', 'a..b', 'a/b', VOLUME_ID, 'a'.repeat(201)])('cannot be named %s', (name) => {
    refuses(volume({}, name), /^metadata.name: /);
  });

  it('warns of a mount with no host', () => {
    const mount = { path: '/data' };
    expect(warningsOf(volume({ mount }))).toEqual([expect.stringMatching(/^spec.mount: Nothing is mounted/)]);
    expect(warningsOf(volume({ mount, attach: { instance } }))).toEqual([]);
  });

  it('says where a field that lost its indentation belongs', () => {
    refuses({ ...volume(), zone: 'us-east-1a' }, /^zone: .*belongs under spec/);
  });

  it('keeps control characters out of its messages', () => {
    expect(problemsOf(volume({ '\u001b[2J': 1, zone: '\u009b2J' })).join()).toMatch(/^\P{Cc}+$/u);
  });
});

describe('the other kinds', () => {
  const data = { size: '1Gi' };
  const set = (spec, name) => manifest('VolumeSet', { replicas: 3, templates: { data }, ...spec }, name);
  const policy = (selector) => manifest('SweepPolicy', { selector });
  const mounted = { ...data, mount: { path: '/data' } };

  it.each([
    [manifest('Pool', { defaults: { volumeId: VOLUME_ID } }), /^spec.defaults.volumeId: .*not allowed here/],
    [manifest('Pool', { defaults: { type: 'gp2', iops: 3000 } }), /^spec.defaults.iops: /],
    [manifest('Pool', { zones: ['us-east-1a', 'us-east-1a'] }), /^spec.zones\[1\]: .*twice/],
    [set({ replicas: 101 }), /0 to 100/],
    [set({ templates: {} }), /1 to 10/],
    [set({ templates: numbered(11, data) }), /1 to 10/],
    [set({ templates: { ['a'.repeat(41)]: data } }), /at most 40/],
    [set({ templates: { data: {} } }), /^spec.templates.data.size: /],
    [set({ templates: { a: mounted, b: mounted } }), /^spec.templates.b.mount.path: Template a/],
    [set({ attach: { instance } }), /host of its own/],
    [set({}, 'a'.repeat(101)), /at most 100/],
    [policy(undefined), /required/],
    [policy({}), /would match every volume/],
    [policy({ tags: {} }), /There are 0/],
    [policy({ tags: null }), /empty value/],
    [policy({ types: [] }), /list is empty/],
    [policy({ unclaimed: false }), /only allowed value is true/],
  ])('refuses case %#', refuses);

  it('accepts a closed pool, a set of none, and a selector on reserved tags', () => {
    expect(specOf(manifest('Pool', { capacity: '0Gi' }))).toEqual({ capacity: '0Gi' });
    expect(specOf(manifest('Pool', undefined))).toEqual({});
    expect(specOf(set({ replicas: 0 })).replicas).toBe(0);
    expect(problemsOf(policy({ tags: { 'aws:cloudformation:stack-name': '*' } }))).toEqual([]);
  });
});

describe('an apply', () => {
  it('refuses a repeated name within a kind, and a repeated import', () => {
    expect(problemsOf(volume(), manifest('Pool', {}))).toEqual([]);
    expect(parseDocuments([volume(), { items: [volume()] }]).problems).toEqual([
      { document: 1, path: ['items', 0, 'metadata', 'name'], message: expect.stringContaining('declared twice') },
    ]);
    const imports = ['a', 'b'].map((name) => volume({ volumeId: VOLUME_ID }, name));
    expect(problemsOf(...imports)).toEqual([expect.stringContaining(`Volume a imports ${VOLUME_ID} too`)]);
  });

  it('takes what get printed, unchanged', () => {
    const stored = manifestOf(volume({ size: '1.5Ti', keepSnapshotFor: 0, ttl: '90m' }));
    const metadata = { ...stored.metadata, uid: 'u', generation: 3, createdAt: '2026-01-01T00:00:00Z' };
    expect(manifestOf({ items: [{ ...stored, metadata, status: { phase: 'Ready' } }] })).toStrictEqual(stored);
  });

  it.each([
    [{ kind: 'Volme' }, /Did you mean Volume\?/],
    [{ kind: 'PersistentVolumeClam', apiVersion: 'v1' }, /Did you mean PersistentVolumeClaim\?/],
    [{ kind: undefined }, /needs a kind/],
    [{ kind: 'Trash' }, /ebsctl restore/],
    [{ apiVersion: 'v1' }, /Write ebs-reconciler\/v1/],
    [{ apiVersion: 'ebs-reconciler.io/v1' }, /Write ebs-reconciler\/v1/],
  ])('refuses %j rather than skip it', (fields, pattern) => refuses({ ...volume(), ...fields }, pattern));

  it('never throws, whatever a field holds', () => {
    const fields = ['size', 'tags', 'attach', 'mount', 'autoGrow', 'zones', 'defaults', 'templates', 'selector'];
    const kinds = ['Volume', 'Pool', 'VolumeSet', 'SweepPolicy', 'PersistentVolumeClaim', 'StorageClass'];
    const anySpec = fc.dictionary(fc.constantFrom(...fields), fc.jsonValue({ maxDepth: 2 }));
    const answers = (kind, spec) => {
      const { manifests, problems } = parseDocuments([manifest(kind, spec)]);
      return manifests.length > 0 !== problems.length > 0;
    };
    fc.assert(fc.property(fc.constantFrom(...kinds), anySpec, answers), { seed: 1, numRuns: 300 });
  });
});

import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../functions/core/util/time.js';
import { synthesizeTemplate } from '../../infra/template.js';
import { KEEP, KEY, OURS, setUp, THEIRS, tagged, tagList } from './support.js';

const FUNCTIONS = ['api', 'reader', 'on-event', 'sweep', 'reconcile'];
const WEST = 'us-west-2';
const WEST_KEY = KEY.replace('us-east-1', WEST);
const COPY_OF = 'ebs-reconciler:copy-of';
const OUR_COPY = { ...OURS, [COPY_OF]: 'us-east-1/snap-0123456789abcdef0' };

const template = synthesizeTemplate({ kmsKeyArns: [KEY], copyRegions: [{ region: WEST, kmsKeyArn: WEST_KEY }] });
const { cloud, ec2, may, authorize, advance } = setUp(template);
const whoMay = (action, input, region?) => FUNCTIONS.filter((who) => may(who, `ec2:${action}`, input, region));

function snapshotIn(region, tags, seed = {}) {
  const there = cloud.region(region).ec2;
  return there.takeSnapshot(there.seedVolume(seed), tags);
}

const copying = (tags, SourceSnapshotId = snapshotIn('us-east-1', OURS)) => ({
  SourceRegion: 'us-east-1',
  SourceSnapshotId,
  ...tagged('snapshot', tags),
});

describe('CreateSnapshots', () => {
  const InstanceId = ec2.launch();
  const [ours, foreign] = [OURS, {}].map((tags) => ec2.seedVolume({ tags }));
  for (const id of [ours, foreign]) ec2.attach(id, InstanceId);
  const taking = (tags, specification = {}) => ({
    InstanceSpecification: { InstanceId, ExcludeBootVolume: true, ExcludeDataVolumeIds: [foreign], ...specification },
    ...tagged('snapshot', tags),
  });

  it('of our volumes is for reconcile alone', () => {
    expect(whoMay('CreateSnapshots', taking(OURS))).toEqual(['reconcile']);
  });

  it.each([
    ['includes a foreign volume', taking(OURS, { ExcludeDataVolumeIds: [] })],
    ['includes the root volume', taking(OURS, { ExcludeBootVolume: false })],
    ['sets no tags', taking({})],
    ["sets another deployment's tag", taking(THEIRS)],
  ])('is denied if it %s', (_, input) => {
    expect(whoMay('CreateSnapshots', input)).toEqual([]);
  });
});

describe('CopyVolumes', () => {
  const cloning = (sourceTags, tags) => ({
    SourceVolumeId: ec2.seedVolume({ tags: sourceTags }),
    ...tagged('volume', tags),
  });

  it('needs both the source and the clone to be ours', () => {
    expect(whoMay('CopyVolumes', cloning(OURS, OURS))).toEqual(['reconcile']);
    for (const tags of [{}, THEIRS]) {
      expect(whoMay('CopyVolumes', cloning(tags, OURS))).toEqual([]);
      expect(whoMay('CopyVolumes', cloning(OURS, tags))).toEqual([]);
    }
  });
});

describe('CopySnapshot', () => {
  it('to a copy region is for reconcile alone', () => {
    expect(whoMay('CopySnapshot', copying(OUR_COPY), WEST)).toEqual(['reconcile']);
  });

  it.each([
    ['to a region that is not granted', copying(OUR_COPY), 'eu-west-1'],
    ['within our own region', copying(OUR_COPY), 'us-east-1'],
    ['within our own region, with no tags', copying({}), 'us-east-1'],
    ['from another region', { ...copying(OUR_COPY), SourceRegion: 'eu-west-1' }, WEST],
    ['with no tags', copying({}), WEST],
    ['without saying what it copies', copying(OURS), WEST],
    ["as another deployment's", copying({ ...OUR_COPY, ...THEIRS }), WEST],
  ])('is denied %s', (_, input, region) => {
    expect(whoMay('CopySnapshot', input, region)).toEqual([]);
  });

  it('is denied everywhere to a stack without copyRegions', () => {
    const plain = setUp(synthesizeTemplate());
    for (const region of [WEST, 'us-east-1'])
      expect(plain.may('reconcile', 'ec2:CopySnapshot', copying(OUR_COPY), region)).toBe(false);
  });

  it.each([
    ['both keys are granted', KEY, WEST_KEY, 'completed'],
    ["the source's key is not granted", `${KEY}0`, WEST_KEY, 'error'],
    ["the copy's key is not granted", KEY, `${WEST_KEY}0`, 'error'],
  ])('where %s', (_, kmsKeyId, KmsKeyId, state) => {
    const input = { ...copying(OUR_COPY, snapshotIn('us-east-1', OURS, { kmsKeyId })), Encrypted: true, KmsKeyId };
    authorize('reconcile', 'ec2:CopySnapshot', input, WEST);
    const { SnapshotId } = cloud.region(WEST).call('ec2', 'CopySnapshot', input);
    advance(MINUTE);
    expect(cloud.region(WEST).ec2.snapshot(SnapshotId).state).toBe(state);
  });
});

describe('in a copy region', () => {
  const whoMayDelete = (tags, region = WEST) =>
    whoMay('DeleteSnapshot', { SnapshotId: snapshotIn(region, tags) }, region);

  it('the audit may list snapshots, and our copies may be deleted', () => {
    expect(whoMay('DescribeSnapshots', {}, WEST)).toEqual(expect.arrayContaining(['sweep', 'reconcile']));
    expect(whoMayDelete(OUR_COPY)).toEqual(['sweep', 'reconcile']);
    expect(whoMayDelete(OUR_COPY, 'eu-west-1')).toEqual([]);
  });

  it.each([
    ['a foreign snapshot', {}],
    ["another deployment's copy", { ...OUR_COPY, ...THEIRS }],
    ['a snapshot that our namesake took there', OURS],
    ['a copy that our namesake sent from a third region', { ...OURS, [COPY_OF]: 'eu-west-1/snap-0123456789abcdef0' }],
    ['a copy that is tagged keep', { ...OUR_COPY, [KEEP]: '' }],
  ])('no role may delete %s', (_, tags) => {
    expect(whoMayDelete(tags)).toEqual([]);
  });

  it('no role may claim a snapshot by tagging it, or touch a volume', () => {
    expect(
      whoMay('CreateTags', { Resources: [snapshotIn(WEST, OURS)], Tags: tagList({ [COPY_OF]: 'us-east-1/x' }) }, WEST),
    ).toEqual([]);
    expect(whoMay('CreateVolume', tagged('volume', OURS), WEST)).toEqual([]);
    expect(whoMay('DeleteVolume', { VolumeId: cloud.region(WEST).ec2.seedVolume({ tags: OURS }) }, WEST)).toEqual([]);
  });
});

import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { DAY } from '../../functions/core/util/time.js';
import { backUpTable, DATA, foreign, handedOver, ids, KEEP, mutations, OURS, useTable } from '../support/fleet.js';
import { createWorld } from '../support/world.js';

const CI = { env: 'ci' };
const POLICY = { selector: { tags: CI }, unattachedFor: '1h', grace: '2h', action: 'Destroy' };

const applyPolicy = (world, spec = {}) => world.apply('ci', { ...POLICY, ...spec }, 'SweepPolicy');
const states = async (world) =>
  Object.fromEntries((await world.status('ci', 'SweepPolicy')).matches.map(({ volumeId, state }) => [volumeId, state]));

async function marked(options = {}) {
  const world = createWorld(options);
  const volumeId = handedOver(world, { tags: CI });
  await applyPolicy(world);
  await world.until(() => world.events('Volume Marked').length > 0, '2h');
  return { world, volumeId };
}

describe('a sweep', () => {
  it('sends one notice, with the date and how to keep the volume, and deletes after the grace period', async () => {
    const { world, volumeId } = await marked();
    await world.advance('1h59m');
    expect(mutations(world)).toEqual([]);
    expect(await states(world)).toEqual({ [volumeId]: 'Marked' });
    await world.advance('10m');

    const notices = world.events('Volume Marked');
    expect(notices).toMatchObject([{ volumeId, policy: 'ci', message: expect.stringContaining(TAG.keep) }]);
    expect(notices[0].message).toContain(notices[0].deleteAfter);
    expect(ids(world)).toEqual([]);
    expect(world.ec2.snapshots()).toMatchObject([{ volumeId, data: { writes: DATA } }]);
  });

  it('only reports by default', async () => {
    const world = createWorld({ settings: { takeOver: [CI] } });
    const [ours, theirs] = [handedOver(world, { tags: CI }), foreign(world, { tags: CI })];
    await applyPolicy(world, { action: undefined });
    await world.advance('6h');
    expect(await states(world)).toEqual({ [ours]: 'Reported', [theirs]: 'Reported' });
    expect(mutations(world)).toEqual([]);
    expect(world.events('Volume Marked')).toEqual([]);
  });

  it("counts from the detach, never from the volume's age", async () => {
    const world = createWorld();
    const volumeId = handedOver(world, { tags: CI, createdAt: world.now() - 900 * DAY });
    world.ec2.attach(volumeId, world.ec2.launch());
    await applyPolicy(world);
    await world.advance('4h');
    world.ec2.detach(volumeId);
    await world.advance('59m');
    expect(await states(world)).toEqual({ [volumeId]: 'Watching' });
    await world.advance('25m');
    expect(await states(world)).toEqual({ [volumeId]: 'Marked' });
  });

  it('spares what it may not take, and what it does not select', async () => {
    const world = createWorld({ settings: { takeOver: [CI] } });
    const expected = {
      [foreign(world, { tags: { ...CI, ...KEEP } })]: 'Kept',
      [foreign(world, { tags: { ...CI, [TAG.deployment]: 'prod' } })]: 'OtherDeployment',
      [foreign(world, { tags: CI, managedBy: 'eks.amazonaws.com' })]: 'ManagedByService',
    };
    handedOver(world, { tags: { env: 'prod' } });
    handedOver(world, { tags: CI, type: 'gp2' });
    handedOver(world, { tags: CI, zone: 'us-east-1b' });
    await world.ready('data', { size: '1Gi', zone: 'us-east-1a', tags: CI });
    await applyPolicy(world, { selector: { tags: CI, types: ['gp3'], zones: ['us-east-1a'] } });
    await world.advance('6h');
    expect(await states(world)).toEqual(expected);
    expect(mutations(world)).toEqual(['CreateVolume']);
  });

  it('spares the unclaimed volume that a blocked record is named after (R2)', async () => {
    const world = createWorld();
    const volumeId = handedOver(world, { tags: { [TAG.name]: 'db', [TAG.uid]: 'earlier' } });
    await world.apply('db', { size: '10Gi' });
    await applyPolicy(world, { selector: { unclaimed: true } });
    await world.advance('6h');
    expect(ids(world)).toEqual([volumeId]);
    expect(await states(world)).toEqual({ [volumeId]: 'Awaited' });
  });

  it('disposes of at most maxPerDay in any day, and takes over no more than that', async () => {
    const world = createWorld({ settings: { takeOver: [CI] } });
    for (let count = 0; count < 5; count++) foreign(world, { tags: CI });
    await applyPolicy(world, { maxPerDay: 2 });
    await world.advance('27h');
    expect(world.ec2.volumes().map(({ tags }) => tags)).toEqual([CI, CI, CI]);
    await world.advance('1h');
    expect(ids(world)).toHaveLength(1);
    expect(world.events('Volume Marked')).toHaveLength(5);
  });

  it('works through a large backlog without its volumes thwarting each other', async () => {
    const world = createWorld();
    for (let count = 0; count < 100; count++) handedOver(world, { tags: CI });
    await applyPolicy(world, { maxPerDay: 100, keepSnapshotFor: '0' });
    let conflicts = 0;
    const count = async (proceed) => (await proceed()) || !++conflicts;
    world.onCall('write', count, Infinity);
    await world.advance('4h');
    expect(ids(world)).toEqual([]);
    expect(conflicts).toBeLessThan(300);
  });
});

const SECOND_THOUGHTS = {
  'an attachment': (world, volumeId) => world.ec2.attach(volumeId, world.ec2.launch()),
  'a keep tag': (world, volumeId) => world.ec2.tag(volumeId, KEEP),
  'a tag that shares it with a cluster': (world, id) => world.ec2.tag(id, { 'kubernetes.io/cluster/a': 'shared' }),
  'the loss of the selected tag': (world, volumeId) => world.ec2.untag(volumeId, 'env'),
  'a change to Report': (world) => applyPolicy(world, { action: 'Report' }),
  "the policy's deletion": (world) => world.call('delete', { kind: 'SweepPolicy', name: 'ci' }),
};

describe.each(Object.entries(SECOND_THOUGHTS))('with no events, %s', (_what, object) => {
  it('cancels a mark at the last moment', async () => {
    const { world, volumeId } = await marked({ events: false });
    await world.advance('1h59m');
    await object(world, volumeId);
    await world.advance('3h');
    expect(ids(world)).toEqual([volumeId]);
    expect(mutations(world)).toEqual([]);
  });

  it('cancels a sweep that is taking its snapshot', async () => {
    const { world, volumeId } = await marked({ events: false });
    await world.until(() => world.ec2.snapshots().length > 0, '3h');
    await object(world, volumeId);
    await world.advance('3h');
    expect(ids(world)).toEqual([volumeId]);
    expect(await world.names('Trash')).toEqual([]);
  });
});

describe('a mark', () => {
  it.each(['marked', 'snapshotting'])(
    'starts over when CloudTrail tells of a brief attachment while %s',
    async (stage) => {
      const { world, volumeId } = await marked({ model: { cloudTrail: true } });
      if (stage === 'marked') await world.advance('1h55m');
      else await world.until(() => world.ec2.snapshots().length > 0, '3h');
      world.ec2.attach(volumeId, world.ec2.launch());
      world.ec2.detach(volumeId);
      await world.advance('2h59m');
      expect(ids(world)).toEqual([volumeId]);
      await world.advance('30m');
      expect(ids(world)).toEqual([]);
      expect(world.events('Volume Marked')).toHaveLength(2);
    },
  );

  it('gets a new notice and a whole grace period from a changed policy, and neither from an identical one', async () => {
    const { world, volumeId } = await marked();
    await applyPolicy(world);
    await world.advance('1h50m');
    expect(world.events('Volume Marked')).toHaveLength(1);
    await applyPolicy(world, { maxPerDay: 5 });
    await world.advance('1h59m');
    expect(ids(world)).toEqual([volumeId]);
    expect(world.events('Volume Marked')).toHaveLength(2);
  });

  it('ends when the volume is imported', async () => {
    const { world, volumeId } = await marked();
    await world.ready('wanted', { volumeId });
    await world.advance('4h');
    expect(ids(world)).toEqual([volumeId]);
  });

  it('does not outlive a restore of the table (R15)', async () => {
    const { world, volumeId } = await marked();
    await world.advance('1h50m');
    useTable(world, backUpTable(world));
    await world.call('resume');
    await world.advance('2h59m');
    expect(ids(world)).toEqual([volumeId]);
  });
});

describe("a dead cluster's volumes", () => {
  const CLUSTER = { 'kubernetes.io/cluster/old': 'owned' };
  const selector = { tags: { 'kubernetes.io/cluster/old': '*' } };

  it('are kept until someone hands them over, since a dead cluster is not consent', async () => {
    const world = createWorld();
    const volumeId = foreign(world, { tags: CLUSTER });
    await applyPolicy(world, { selector });
    await world.advance('6h');
    expect(await states(world)).toEqual({ [volumeId]: 'NeedsHandOver' });
    expect(mutations(world)).toEqual([]);

    world.ec2.tag(volumeId, OURS);
    await world.advance('1h59m');
    expect(ids(world)).toEqual([volumeId]);
    await world.advance('20m');
    expect(ids(world)).toEqual([]);
  });

  it('are taken over only with all the granted tags, and go only after a finished snapshot (R6)', async () => {
    const world = createWorld({ settings: { takeOver: [{ ...CLUSTER, ...CI }] } });
    const [granted, other] = [foreign(world, { tags: { ...CLUSTER, ...CI } }), foreign(world, { tags: CLUSTER })];
    world.cloud.config.faults.failedSnapshot = 1;
    await applyPolicy(world, { selector });
    await world.advance('4h');
    expect(ids(world)).toEqual([granted, other]);

    world.cloud.config.faults.failedSnapshot = 0;
    await world.advance('15m');
    expect(world.ec2.volumes()).toMatchObject([{ id: other }]);
    expect(world.ec2.volume(other).tags).toEqual(CLUSTER);
    expect(world.ec2.snapshots().filter(({ state }) => state === 'completed')).toMatchObject([{ volumeId: granted }]);
  });
});

import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../functions/core/util/time.js';
import { served, untilStage } from '../support/served.js';
import { createWorld, manifest, refusal } from '../support/world.js';

const SIZE = { size: '1Gi' };
const stuck = async (world) => (await world.call('status')).lastAudit.stuck;

/** The count of stuck records after each of these further waits. */
async function stuckAfter(world, ...durations) {
  const counts = [];
  for (const duration of durations) {
    await world.advance(duration);
    counts.push(await stuck(world));
  }
  return counts;
}

/** From now on, every snapshot is pending, at the percentage that `percent` gives for the time that has passed. */
function slowSnapshots(world, percent = () => 0) {
  const since = world.now();
  return world.onCall(
    'DescribeSnapshots',
    async (proceed) => {
      const reply = await proceed();
      const Progress = `${Math.floor(percent(world.now() - since))}%`;
      return { ...reply, Snapshots: reply.Snapshots.map((each) => ({ ...each, State: 'pending', Progress })) };
    },
    Infinity,
  );
}

describe('work that makes no progress counts as stuck', () => {
  it('when every create is throttled, and no longer once one is accepted (D2)', async () => {
    const world = createWorld();
    const stop = world.refuse('CreateVolume', 'RequestLimitExceeded');
    await world.apply('data', SIZE);
    expect(await stuckAfter(world, '21m', '20m', '10m')).toEqual([0, 1, 1]);
    stop();
    expect(await stuckAfter(world, '10m')).toEqual([0]);
  });

  it('when every call to tag a volume ends in a server error (D2)', async () => {
    const world = createWorld();
    await world.ready('data', SIZE);
    world.onCall('CreateTags', () => Promise.reject(refusal('Unavailable', 'Try later.', 503)), Infinity);
    await world.apply('data', { ...SIZE, tags: { team: 'payments' } });
    expect(await stuckAfter(world, '21m', '30m')).toEqual([0, 1]);
  });

  it('when a final snapshot stays at 0% (D2)', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', SIZE);
    slowSnapshots(world);
    await world.delete('data');
    expect(await stuckAfter(world, '5h', '90m')).toEqual([0, 1]);
    expect((await world.call('status')).lastAudit.stuckRecords).toEqual([`Disposal/${volumeId}`]);
  });

  it('within about an hour when a move has stopped the services (D2)', async () => {
    const { world } = await served();
    world.launch({ group: 'db', zone: 'us-east-1b' });
    await world.call('move', { name: 'data', zone: 'us-east-1b' });
    await untilStage(world, 'finalSnapshot');
    slowSnapshots(world);
    expect(await stuckAfter(world, '50m', '30m')).toEqual([0, 1]);
  });

  it('when a change has waited a day for an earlier modification (D2)', async () => {
    const world = createWorld();
    await world.ready('data', SIZE);
    await world.ready('data', { size: '2Gi' });
    const optimizing = (each) => ({ ...each, ModificationState: 'optimizing' });
    world.onCall(
      'DescribeVolumesModifications',
      async (proceed) => ({ VolumesModifications: (await proceed()).VolumesModifications.map(optimizing) }),
      Infinity,
    );
    await world.apply('data', { size: '3Gi' });
    expect(await stuckAfter(world, '23h', '90m')).toEqual([0, 1]);
  });
});

describe('slow work that makes progress', () => {
  it('is not stuck, though a snapshot gains only a percent every four hours (D2)', async () => {
    const world = createWorld();
    await world.ready('data', SIZE);
    slowSnapshots(world, (ms) => ms / (4 * HOUR));
    await world.delete('data');
    expect(await stuckAfter(world, '7h', '4h')).toEqual([0, 0]);
  });

  it('is not stuck while it queues for an hour behind a large apply (D2)', async () => {
    const world = createWorld({ settings: { buckets: { CreateVolume: { size: 2, refillPerSecond: 0.01 } } } });
    await world.call('apply', { documents: Array.from({ length: 40 }, (_, i) => manifest('Volume', `v${i}`, SIZE)) });
    expect(await stuckAfter(world, '41m')).toEqual([0]);
    expect(world.ec2.volumes().length).toBeLessThan(40);
  });

  it('is stuck all the same once it has kept services down for six hours (D2)', async () => {
    const { world } = await served();
    world.launch({ group: 'db', zone: 'us-east-1b' });
    await world.call('move', { name: 'data', zone: 'us-east-1b' });
    await untilStage(world, 'finalSnapshot');
    slowSnapshots(world, (ms) => ms / (30 * MINUTE));
    expect(await stuckAfter(world, '5h', '90m')).toEqual([0, 1]);
  });
});

it('spreads the retries of records that failed together, in the same way for the same seed (F2)', async () => {
  async function nextAttempts() {
    const world = createWorld({ seed: 7 });
    world.refuse('CreateVolume', 'VolumeLimitExceeded');
    await world.call('apply', { documents: Array.from({ length: 10 }, (_, i) => manifest('Volume', `v${i}`, SIZE)) });
    await world.advance('3m');
    const { items } = await world.call('list', { kind: 'Volume' });
    return items.map(({ status }) => Date.parse(status.nextAttemptAt));
  }
  const times = await nextAttempts();
  expect(Math.max(...times) - Math.min(...times)).toBeGreaterThan(10_000);
  expect(await nextAttempts()).toEqual(times);
});

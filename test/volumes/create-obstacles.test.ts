import { describe, expect, it } from 'vitest';
import { DATA, foreign } from '../support/fleet.js';
import { createWorld, refusal, timeout } from '../support/world.js';

const KEY = '1234abcd-12ab-34cd-56ef-1234567890ab';
const OTHER_KEY = '9876abcd-12ab-34cd-56ef-1234567890ab';

describe('D3: a volume whose snapshot has not completed', () => {
  async function waiting(faults = {}) {
    const world = createWorld({ model: { latencies: { snapshot: 40 * 60_000 }, faults: { staleRead: 0, ...faults } } });
    const { SnapshotId } = world.cloud.call('ec2', 'CreateSnapshot', { VolumeId: foreign(world) });
    await world.apply('data', { fromSnapshot: SnapshotId });
    return world;
  }

  it('waits with the progress, and is then created', async () => {
    const world = await waiting();
    await world.advance('21m');
    const status = await world.status('data');
    expect(status).toMatchObject({ phase: 'Pending', reason: 'SnapshotPending' });
    expect(status.message).toMatch(/5\d%/);
    await world.advance('22m');
    expect(world.ec2.volume((await world.status('data')).volumeId).data.writes).toEqual(DATA);
  });

  it('fails as soon as the snapshot does', async () => {
    const world = await waiting({ failedSnapshot: 1 });
    await world.advance('43m');
    expect(await world.status('data')).toMatchObject({ phase: 'Failed', reason: 'SnapshotFailed' });
  });
});

describe("D4: a create that fails for its snapshot's key", () => {
  it.each([
    [{}, true],
    [{}, false],
    [{ kmsKeyId: OTHER_KEY }, false],
  ])('names that key (%j, events: %s)', async (spec, events) => {
    const world = createWorld({ events });
    const fromSnapshot = world.ec2.takeSnapshot(foreign(world, { kmsKeyId: KEY }));
    world.ec2.setKeyState(KEY, 'forbidden');
    await world.apply('data', { fromSnapshot, ...spec });
    await world.advance('1h');
    const { phase, message } = await world.status('data');
    expect([phase, message]).toEqual(['Failed', expect.stringContaining(KEY)]);
    expect(message).not.toContain('default');
  });
});

describe('D5: a zone that refuses the create', () => {
  /** The zone of the first create refuses from then on. Answers with the zones asked. */
  function firstZoneRefuses(world, code) {
    const asked = [];
    const handle = (proceed, { input }) => {
      asked.push(input.AvailabilityZone);
      return input.AvailabilityZone === asked[0] ? Promise.reject(refusal(code)) : proceed();
    };
    world.onCall('CreateVolume', handle, Infinity);
    return asked;
  }

  it.each(['InsufficientVolumeCapacity', 'VolumeTypeNotAvailableInZone'])(
    'with %s gives way to another',
    async (code) => {
      const world = createWorld();
      const asked = firstZoneRefuses(world, code);
      await world.ready('data', { size: '1Gi' });
      expect(world.ec2.volumes()).toHaveLength(1);
      expect(world.ec2.volumes()[0].zone).not.toBe(asked[0]);
    },
  );

  it("gives way only to one of the pool's", async () => {
    const world = createWorld();
    const zones = ['us-east-1a', 'us-east-1c'];
    await world.apply('two', { zones }, 'Pool');
    const asked = firstZoneRefuses(world, 'InsufficientVolumeCapacity');
    await world.ready('data', { size: '1Gi', pool: 'two' });
    expect(asked.sort()).toEqual(zones);
  });

  it.each(['zone', 'host'])('is kept if the spec names a %s', async (named) => {
    const world = createWorld();
    const asked = firstZoneRefuses(world, 'InsufficientVolumeCapacity');
    const place = named === 'zone' ? { zone: 'us-east-1a' } : { attach: { instance: world.launch() } };
    await world.apply('data', { size: '1Gi', ...place });
    await world.advance('20m');
    expect([...new Set(asked)]).toEqual(['us-east-1a']);
  });

  it('is kept while an earlier call may have made a volume there (R1)', async () => {
    const world = createWorld();
    world.landLate('CreateVolume', '2m');
    world.refuse('CreateVolume', 'InsufficientVolumeCapacity', 3);
    await world.apply('data', { size: '1Gi' });
    await world.advance('20m');
    expect(world.ec2.volumes()).toHaveLength(1);
  });

  it('does not part the volumes of one ordinal', async () => {
    const world = createWorld();
    world.refuse('CreateVolume', 'InsufficientVolumeCapacity', 1);
    await world.apply('db', { replicas: 1, templates: { a: { size: '1Gi' }, b: { size: '1Gi' } } }, 'VolumeSet');
    await world.advance('5m');
    const [first, second] = world.ec2.volumes();
    expect(first.zone).toBe(second.zone);
  });
});

describe('D7: what a message advises works', () => {
  it('a create that has given up promises no further try, and its retry works', async () => {
    const world = createWorld();
    const allow = world.onCall('CreateVolume', () => Promise.reject(timeout()), Infinity);
    await world.apply('data', { size: '1Gi', ttl: '1d' });
    await world.advance('1h');
    const status = await world.status('data');
    expect(status).toMatchObject({ phase: 'Failed', reason: 'CallFailed' });
    expect(status.message).toMatch(/given up.*ebsctl retry data$/);
    expect([status.message.includes('try again'), status.nextAttemptAt]).toEqual([false, undefined]);
    allow();
    await world.call('retry', { name: 'data' });
    await world.advance('1m');
    expect(world.ec2.volumes()).toHaveLength(1);
  });

  it('no shrink is advised for a volume that we have not mounted', async () => {
    const world = createWorld();
    await world.ready('data', { size: '10Gi' });
    const { warnings } = await world.apply('data', { size: '5Gi' });
    expect(warnings[0].message).toMatch(/spec\.mount/);
    await expect(world.call('grow', { name: 'data', to: '5Gi' })).rejects.toThrow(/spec\.mount/);
  });

  it('no move or restore is advised for a volume that is yet to be imported or created', async () => {
    const world = createWorld({ model: { latencies: { create: 60_000 } } });
    const volumeId = foreign(world);
    await expect(world.apply('old', { volumeId, zone: 'us-east-1b' })).rejects.toThrow('Once old is Ready');
    await world.apply('new', { size: '10Gi', zone: 'us-east-1a' });
    await world.advance('5s');
    await expect(world.apply('new', { size: '10Gi', zone: 'us-east-1b' })).rejects.toThrow('Once new is Ready');
    const fromSnapshot = world.ec2.takeSnapshot(volumeId);
    await expect(world.apply('new', { fromSnapshot })).rejects.toThrow('Once new is Ready');
  });

  it('a member whose name an unclaimed volume once had can be given that volume', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('db-data-0', { size: '1Gi', reclaimPolicy: 'Retain' });
    await world.delete('db-data-0');
    await world.advance('10m');
    const applySet = () => world.apply('db', { replicas: 1, templates: { data: { size: '1Gi' } } }, 'VolumeSet');
    await applySet();
    await world.advance('1m');
    expect((await world.status('db-data-0')).message).toContain('ebsctl delete set/db');
    await world.call('delete', { kind: 'VolumeSet', name: 'db' });
    await world.advance('1m');
    await world.ready('db-data-0', { volumeId });
    await applySet();
    await world.advance('1m');
    expect([(await world.status('db', 'VolumeSet')).phase, world.ec2.volumes().length]).toEqual(['Ready', 1]);
  });

  it('a volume that a move replaced is restored under another name', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '1Gi', zone: 'us-east-1a' });
    await world.call('move', { name: 'data', zone: 'us-east-1b' });
    await world.advance('30m');
    const advice = `ebsctl restore ${volumeId} --as NAME`;
    await expect(world.apply('old', { volumeId })).rejects.toThrow(advice);
    await expect(world.call('release', { name: volumeId })).rejects.toThrow(advice);
    await world.call('restore', { name: volumeId, as: 'old' });
    expect((await world.status('old')).volumeId).toBe(volumeId);
  });
});

import { describe, expect, it } from 'vitest';
import { handedOver, holders, ids, mutations } from '../support/fleet.js';
import { createWorld } from '../support/world.js';

const SIZE = { size: '1Gi' };
const lastAudit = async (world) => (await world.call('status')).lastAudit;

describe('while a listing is answered with a page that is not a listing', () => {
  it.each(['DescribeInstances', 'DescribeVolumes'])(
    'no volume is deleted, detached or Lost: %s (A5, R20)',
    async (action) => {
      const world = createWorld();
      const host = world.launch({ group: 'db' });
      const scratch = await world.ready('scratch', { ...SIZE, attach: { instance: host, onHostGone: 'Delete' } });
      const data = await world.ready('data', { ...SIZE, attach: { autoScalingGroup: 'db' } });
      await world.advance('1m');
      const since = world.now();

      // This is what the SDK makes of a 200 with HTML or with no body.
      const stop = world.onCall(action, () => ({ $metadata: { httpStatusCode: 200 } }), Infinity);
      for (const name of ['scratch', 'data']) await world.call('retry', { name });
      await world.advance('25m');
      stop();
      await world.advance('15m');

      expect(mutations(world, since)).toEqual([]);
      expect([scratch, data].map(({ volumeId }) => holders(world, volumeId))).toEqual([[host], [host]]);
      expect(world.events('Volume Lost')).toEqual([]);
      expect(await world.status('data')).toMatchObject({ phase: 'Ready' });
    },
  );
});

/** From now on, EC2 lists this volume without some of its fields. */
const listWithout = (world, volumeId, ...fields) =>
  world.onCall(
    'DescribeVolumes',
    async (proceed) => {
      const reply = await proceed();
      const missing = Object.fromEntries(fields.map((field) => [field, undefined]));
      return {
        ...reply,
        Volumes: reply.Volumes.map((each) => (each.VolumeId === volumeId ? { ...each, ...missing } : each)),
      };
    },
    Infinity,
  );

describe('an entry that is listed without a field that we need', () => {
  it('is skipped and reported by the audit, which still repairs the other volumes (E2)', async () => {
    const world = createWorld({ events: false });
    const odd = world.ec2.seedVolume();
    const { volumeId } = await world.ready('data', { ...SIZE, tags: { team: 'payments' } });
    await world.advance('6m');
    listWithout(world, odd, 'AvailabilityZone');
    world.ec2.untag(volumeId, 'team');
    await world.advance('15m');
    expect(await lastAudit(world)).toMatchObject({ volumes: 1, skippedVolumeIds: [odd] });
    expect(world.ec2.volume(volumeId).tags.team).toBe('payments');
  });

  it.each(['AvailabilityZone', 'VolumeId'])(
    'is never taken for a lost volume when it lacks its %s (E2, R20)',
    async (field) => {
      const world = createWorld();
      const { volumeId } = await world.ready('odd', SIZE);
      const other = await world.ready('other', SIZE);
      listWithout(world, volumeId, field);
      await world.call('apply', {
        documents: ['odd', 'other'].map((name) => ({
          apiVersion: 'ebs-reconciler/v1',
          kind: 'Volume',
          metadata: { name },
          spec: { size: '2Gi' },
        })),
      });
      await world.advance('30m');
      expect([volumeId, other.volumeId].map((id) => world.ec2.volume(id).sizeGiB)).toEqual([1, 2]);
      expect(world.events('Volume Lost')).toEqual([]);
      expect(await lastAudit(world)).toMatchObject({ lost: 0, unclaimed: 0 });
    },
  );

  it("keeps a blank volume from being made under that entry's name (E2, R2)", async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', SIZE);
    await world.deployment.store.write([{ remove: { kind: 'Volume', name: 'data' } }]);
    listWithout(world, volumeId, 'AvailabilityZone');
    await world.apply('data', SIZE);
    await world.advance('20m');
    expect(ids(world)).toEqual([volumeId]);
    expect(await world.status('data')).toMatchObject({
      reason: 'LookFailed',
      message: expect.stringContaining(volumeId),
    });
  });

  it('is not swept, while the volume beside it is (E2)', async () => {
    const world = createWorld();
    const [odd] = [handedOver(world), handedOver(world)];
    listWithout(world, odd, 'AvailabilityZone');
    const policy = { selector: { unclaimed: true }, unattachedFor: '1h', grace: '1h', action: 'Destroy' };
    await world.apply('leftovers', policy, 'SweepPolicy');
    await world.advance('3h');
    expect(ids(world)).toEqual([odd]);
  });
});

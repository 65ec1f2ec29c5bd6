import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { DATA, destroy, foreign, handedOver, holders, ids, KEEP, mutations, OURS } from '../support/fleet.js';
import { createWorld, never } from '../support/world.js';

describe('destroy', () => {
  it('deletes a volume after a snapshot, with no record (R6)', async () => {
    const world = createWorld();
    const volumeId = handedOver(world, { sizeGiB: 100 });
    expect(await destroy(world, volumeId)).toMatchObject({ change: 'accepted', sizeGiB: 100, monthlyUsd: 8 });
    expect(await world.names()).toEqual([]);
    await world.advance('5m');
    expect(ids(world)).toEqual([]);
    expect(world.ec2.snapshots()).toMatchObject([{ volumeId, state: 'completed', data: { writes: DATA } }]);
    expect(world.events('Volume Deleted')).toMatchObject([{ volumeId, reason: 'destroy' }]);
  });

  it('changes nothing on a dry run', async () => {
    const world = createWorld();
    expect(await destroy(world, handedOver(world), { dryRun: true })).toMatchObject({ change: 'accepted' });
    await world.advance('20m');
    expect(mutations(world)).toEqual([]);
  });

  it("reports each volume's own result, and leaves those that it refuses", async () => {
    const world = createWorld();
    const host = world.ec2.launch();
    const refused = {
      'root volume': world.ec2.volumes({ roots: true })[0].id,
      'managed by eks': handedOver(world, { managedBy: 'eks.amazonaws.com' }),
      'managed by ecs': handedOver(world, { tags: { AmazonECSManaged: 'true' } }),
      [TAG.keep]: handedOver(world, { tags: { [TAG.keep]: '' } }),
      shared: handedOver(world, { tags: { 'kubernetes.io/cluster/prod': 'shared' } }),
      'deployment prod': foreign(world, { tags: { [TAG.deployment]: 'prod' } }),
      'record data': (await world.ready('data', { size: '1Gi' })).volumeId,
    };
    world.ec2.tag(refused['root volume'], OURS);
    const idle = handedOver(world);
    const volumeIds = [...Object.values(refused), 'vol-0123456789abcdef0', idle];

    const { items } = await world.call('destroy', { volumeIds, detach: true });
    await world.advance('30m');

    expect(items).toMatchObject([
      ...Object.keys(refused).map((why) => ({ change: 'refused', message: expect.stringContaining(why) })),
      { change: 'absent' },
      { change: 'accepted' },
    ]);
    expect(volumeIds.filter((id) => world.ec2.volume(id))).toEqual(Object.values(refused));
    expect(holders(world, refused['root volume'])).toEqual([host]);
  });

  it('refuses a volume that a record is creating and has not seen yet', async () => {
    const world = createWorld();
    world.onCall('CreateVolume', async (proceed) => never(await proceed()));
    await world.apply('data', { size: '1Gi' });
    await world.advance('10s');
    expect(await destroy(world, ids(world)[0])).toMatchObject({ change: 'refused' });
  });

  it('touches nothing that was not handed over', async () => {
    const world = createWorld();
    const volumeId = foreign(world);
    await destroy(world, volumeId);
    await world.advance('1h');
    expect(mutations(world)).toEqual([]);
    expect(await world.status(volumeId, 'Trash')).toMatchObject({ reason: 'NeedsHandOver' });
  });

  it('detaches only with consent, and only after the grace period (R10)', async () => {
    const world = createWorld();
    const [volumeId, host] = [handedOver(world), world.ec2.launch()];
    world.ec2.attach(volumeId, host);
    expect(await destroy(world, volumeId)).toMatchObject({ change: 'refused' });
    await destroy(world, volumeId, { detach: true, grace: '1h' });
    await world.advance('59m');
    expect(holders(world, volumeId)).toEqual([host]);
    await world.advance('20m');
    expect(ids(world)).toEqual([]);
  });

  it('does not stretch consent to an attachment made afterwards (R10)', async () => {
    const world = createWorld();
    const [volumeId, host] = [handedOver(world), world.ec2.launch()];
    await destroy(world, volumeId, { detach: true, grace: '1h' });
    await world.advance('30m');
    world.ec2.attach(volumeId, host);
    await world.advance('2h');
    expect(holders(world, volumeId)).toEqual([host]);
  });

  it.each([
    ['keep', KEEP],
    ['shared with a cluster', { 'kubernetes.io/cluster/prod': 'shared' }],
  ])('stops at a volume that is tagged %s during the grace period', async (_what, tags) => {
    const world = createWorld();
    const volumeId = handedOver(world);
    await destroy(world, volumeId, { grace: '1h' });
    world.ec2.tag(volumeId, tags);
    await world.advance('2h');
    expect(ids(world)).toEqual([volumeId]);
    expect(await world.status(volumeId, 'Trash')).toMatchObject({ reason: 'KeepTag' });
  });

  it('keeps its grace period when asked again, unless a new one is named', async () => {
    const world = createWorld();
    const volumeId = handedOver(world);
    await destroy(world, volumeId, { grace: '1d' });
    expect((await destroy(world, volumeId)).message).toContain('after 1d');
    await world.advance('1h');
    expect(ids(world)).toEqual([volumeId]);
    await destroy(world, volumeId, { grace: '0' });
    await world.advance('5m');
    expect(ids(world)).toEqual([]);
  });

  it('takes the snapshot that a second request asks for', async () => {
    const world = createWorld();
    const volumeId = handedOver(world);
    await destroy(world, volumeId, { grace: '10m', keepSnapshotFor: '0' });
    await destroy(world, volumeId, { keepSnapshotFor: '30d' });
    await world.advance('20m');
    expect(world.ec2.snapshots()).toMatchObject([{ volumeId }]);
  });
});

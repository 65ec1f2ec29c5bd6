import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { DATA, destroy, foreign, handedOver, ids, mutations, OURS, unclaimed, usedGiB } from '../support/fleet.js';
import { createWorld, manifest } from '../support/world.js';

describe('an import', () => {
  it.each([
    { type: 'gp2', sizeGiB: 500 },
    { type: 'gp3', sizeGiB: 50, iops: 9000, throughput: 400 },
    { type: 'io2', sizeGiB: 20, iops: 5000 },
    { type: 'st1', sizeGiB: 125 },
  ])('changes nothing but our tags on an attached $type', async (seed) => {
    const world = createWorld();
    const volumeId = handedOver(world, { ...seed, tags: { team: 'pay' } });
    world.ec2.attach(volumeId, world.ec2.launch());
    const { tags, ...before } = world.ec2.volume(volumeId);

    await world.ready('old', { volumeId });
    await world.advance('1h');

    expect(world.ec2.volume(volumeId)).toEqual({ ...before, tags: expect.objectContaining(tags) });
    expect(world.ec2.volume(volumeId).tags[TAG.name]).toBe('old');
    expect(mutations(world)).toEqual(['CreateTags']);
  });

  it('takes neither size, performance nor a Delete policy from its pool, and is charged in full', async () => {
    const world = createWorld();
    await world.apply(
      'fast',
      { defaults: { size: '100Gi', type: 'io2', iops: 4000, reclaimPolicy: 'Delete' } },
      'Pool',
    );
    const volumeId = handedOver(world);
    await world.ready('old', { volumeId, pool: 'fast' });
    expect(await usedGiB(world, 'fast')).toBe(10);

    await world.delete('old');
    await world.advance('20m');
    expect(world.ec2.volume(volumeId)).toMatchObject({ type: 'gp3', sizeGiB: 10 });
    expect(await unclaimed(world)).toEqual([volumeId]);
  });

  it('is deleted, after a snapshot, once its own manifest says Delete', async () => {
    const world = createWorld();
    await world.ready('old', { volumeId: handedOver(world), reclaimPolicy: 'Delete' });
    await world.delete('old');
    await world.advance('10m');
    expect(ids(world)).toEqual([]);
    expect(world.ec2.snapshots()).toMatchObject([{ data: { writes: DATA } }]);
  });

  it('stays Retain when volumeId is dropped from the manifest', async () => {
    const world = createWorld();
    const volumeId = handedOver(world);
    await world.ready('old', { volumeId });
    await world.ready('old', { size: '10Gi' });
    await world.delete('old');
    await world.advance('20m');
    expect(ids(world)).toEqual([volumeId]);
  });

  it('touches nothing until the volume is handed over', async () => {
    const world = createWorld();
    const volumeId = foreign(world);
    await world.apply('old', { volumeId, size: '20Gi', attach: { instance: world.launch() } });
    await world.advance('1h');
    expect(await world.status('old')).toMatchObject({ phase: 'Pending', reason: 'NeedsHandOver' });
    expect(mutations(world)).toEqual([]);

    world.ec2.tag(volumeId, OURS);
    await world.advance('10m');
    expect(world.ec2.volume(volumeId)).toMatchObject({ sizeGiB: 20, state: 'in-use' });
  });

  it('never formats a volume that shows no filesystem', async () => {
    const world = createWorld();
    const volumeId = handedOver(world);
    const { data } = world.ec2.volume(volumeId);
    await world.apply('old', { volumeId, attach: { instance: world.launch() }, mount: { path: '/data' } });
    await world.advance('1h');
    expect((await world.status('old')).phase).not.toBe('Ready');
    expect(world.ec2.volume(volumeId).data).toEqual(data);
  });

  it.each([
    ["another deployment's", { tags: { [TAG.deployment]: 'prod' } }, {}, /deployment prod/],
    ["a service's", { managedBy: 'eks.amazonaws.com' }, {}, /managed by eks/],
    ['one in another zone', {}, { zone: 'us-east-1b' }, /is in us-east-1a/],
    ['a plain one as encrypted', {}, { encrypted: true }, /not encrypted/],
  ])('refuses %s', async (_what, seed, spec, message) => {
    const world = createWorld();
    await expect(world.apply('old', { volumeId: foreign(world, seed), ...spec })).rejects.toThrow(message);
    expect(await world.names()).toEqual([]);
  });

  it('refuses a volume that a record or the trash holds, or that does not exist', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '1Gi' });
    const trashed = handedOver(world);
    await destroy(world, trashed, { grace: '1d' });
    await expect(world.apply('old', { volumeId })).rejects.toThrow(/belongs to the record data/);
    await expect(world.apply('old', { volumeId: trashed })).rejects.toThrow(/ebsctl restore/);
    await expect(world.apply('old', { volumeId: 'vol-0123456789abcdef0' })).rejects.toThrow(/does not show/);
  });
});

describe('requests that race for one volume', () => {
  /** Holds the first write back until the other request has been answered, so that both were ruled on while it was free. */
  async function race(world, slow, quick) {
    let winner: unknown;
    world.onCall('write', async (proceed) => {
      winner = await world.deployment.request(quick);
      return proceed();
    });
    const loser = await world.rig.finish(world.deployment.request(slow));
    await world.advance('15m');
    expect(winner).toMatchObject({ ok: true });
    return loser;
  }
  const importing = (name, volumeId) => ({ op: 'apply', documents: [manifest('Volume', name, { volumeId })] });
  async function start() {
    const world = createWorld();
    await world.call('resume');
    await world.advance('30s');
    const volumeId = handedOver(world);
    return { world, volumeId, destroying: { op: 'destroy', volumeIds: [volumeId] } };
  }

  it('refuses the destroy when the import is stored first', async () => {
    const { world, volumeId, destroying } = await start();
    const loser = await race(world, destroying, importing('old', volumeId));
    expect(loser.result.items).toMatchObject([{ change: 'refused' }]);
    expect(ids(world)).toEqual([volumeId]);
    expect(await world.names('Trash')).toEqual([]);
  });

  it('refuses the import when the destroy is stored first', async () => {
    const { world, volumeId, destroying } = await start();
    expect(await race(world, importing('old', volumeId), destroying)).toMatchObject({ ok: false });
    expect(ids(world)).toEqual([]);
    expect(await world.names()).toEqual([]);
  });

  it('lets one of two imports have it', async () => {
    const { world, volumeId } = await start();
    expect(await race(world, importing('slow', volumeId), importing('quick', volumeId))).toMatchObject({ ok: false });
    expect(await world.names()).toEqual(['quick']);
  });
});

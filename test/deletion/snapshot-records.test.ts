import { describe, expect, it } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { MemoryStore } from '../../sandbox/memory-store.js';
import { ourChanges, watch } from '../support/ec2-truth.js';
import { createWorld } from '../support/world.js';

const snapshotIds = (world) => world.ec2.snapshots().map(({ id }) => id);
const rows = (world, kind) => world.deployment.store.items(kind);

/** A deleted volume, whose final snapshot is kept for two hours. */
async function deleted(world) {
  const { volumeId } = await world.ready('data', { size: '4Gi', keepSnapshotFor: '2h' });
  await world.delete('data');
  await world.advance('30m');
  return { volumeId, snapshotId: snapshotIds(world)[0] };
}

/** Snapshots that an earlier table knew of, and whose time is up. */
function expiredOrphans(world, count) {
  return Array.from({ length: count }, () => {
    const volumeId = world.ec2.seedVolume();
    const tags = {
      [TAG.deployment]: 'default',
      [TAG.disposal]: `${volumeId}/x`,
      [TAG.expiresAt]: new Date(world.now()).toISOString(),
    };
    return world.ec2.takeSnapshot(volumeId, tags);
  });
}

describe('the record of a snapshot', () => {
  it('rests with no due time, deletes the snapshot when its deletion expires, and then goes too', async () => {
    const world = createWorld();
    const { snapshotId } = await deleted(world);
    expect(rows(world, 'Snapshot').map(({ name, due }) => [name, due])).toEqual([[snapshotId, undefined]]);

    await world.advance('85m');
    expect(snapshotIds(world)).toEqual([snapshotId]);
    await world.advance('10m');
    expect([snapshotIds(world), await world.names('Trash')]).toEqual([[], []]);
    await world.advance('20m');
    expect(rows(world, 'Snapshot')).toEqual([]);
  });

  it.each(['lost', 'restored'])(
    'has stored an intent before each DeleteSnapshot, after the table was %s',
    async (fate) => {
      const world = createWorld();
      const orphans = expiredOrphans(world, 200);
      await world.call('pause');
      await world.call('resume');
      const [control] = rows(world, 'System').filter(({ name }) => name === 'control');
      world.deployment.store = new MemoryStore({ tableId: 'second' });
      if (fate === 'restored') await world.deployment.store.write([{ put: control }]);
      const announced = [];
      watch(world, (call, proceed) => {
        const row =
          call.action === 'DeleteSnapshot' &&
          world.deployment.store.peek({ kind: 'Snapshot', name: call.input.SnapshotId });
        if (row) announced.push(row.body.intent?.action.snapshotId);
        return proceed();
      });
      await world.advance('25m');

      expect((await world.call('status')).paused?.cause).toBe(fate === 'restored' ? 'TableChanged' : undefined);
      expect(snapshotIds(world)).toEqual([]);
      // A call that EC2 had throttled would be here twice.
      expect(announced.sort()).toEqual(orphans.sort());
    },
  );

  it('deletes nothing while a person has paused the deployment', async () => {
    const world = createWorld();
    const { snapshotId } = await deleted(world);
    await world.call('pause');
    await world.advance('3d');
    expect(snapshotIds(world)).toEqual([snapshotId]);
  });

  it.each([
    ['tagged keep', (world, id) => world.ec2.tag(id, { [TAG.keep]: '' })],
    ['no longer ours', (world, id) => world.ec2.untag(id, TAG.deployment)],
  ])('leaves a snapshot that was %s after the record was made', async (_what, change) => {
    const world = createWorld();
    const { snapshotId } = await deleted(world);
    change(world, snapshotId);
    await world.advance('2d');
    expect([snapshotIds(world), rows(world, 'Snapshot'), await world.names('Trash')]).toEqual([[snapshotId], [], []]);
  });

  it.each([
    ['removed', (row) => ({ remove: row })],
    ['damaged', (row) => ({ put: { ...row, body: '{' } })],
  ])('that was %s releases no hold, and leaks no snapshot', async (_what, change) => {
    const world = createWorld();
    const { snapshotId } = await deleted(world);
    await world.apply('full', { capacity: '1Gi' }, 'Pool');
    await world.apply('copy', { fromSnapshot: snapshotId, pool: 'full' });
    await world.advance('3h');
    await world.deployment.store.write(rows(world, 'Snapshot').map(change));
    await world.advance('3d');
    expect(snapshotIds(world)).toEqual([snapshotId]);
    expect((await world.status('data', 'Trash')).message).toContain('until copy has been restored');

    await world.apply('full', { capacity: '10Gi' }, 'Pool');
    await world.advance('1h');
    expect([snapshotIds(world), world.ec2.volumes().length, await world.names('Trash')]).toEqual([[], 1, []]);
  });

  /** Sends a restore while the worker is about to make a call, and then lets that call go ahead. */
  function restoreBefore(world, isCall) {
    const sent = {};
    watch(world, async (call, proceed) => {
      if (!sent.answer && isCall(call)) {
        sent.answer = 'on its way';
        sent.answer = await world.deployment.request({ op: 'restore', name: 'data' });
      }
      return proceed();
    });
    return sent;
  }

  it('keeps the snapshot for a restore that is stored just before the intent to delete it (R18)', async () => {
    const world = createWorld();
    const { snapshotId } = await deleted(world);
    const storesIntent = ({ action, input }) =>
      action === 'write' && input[0].some(({ put }) => put?.body.intent?.action.type === 'DeleteSnapshot');
    const sent = restoreBefore(world, storesIntent);
    await world.advance('3h');
    expect(sent.answer.ok).toBe(true);
    expect([snapshotIds(world), world.ec2.volumes().length]).toEqual([[snapshotId], 1]);
  });

  it('refuses a restore that comes after that intent', async () => {
    const world = createWorld();
    await deleted(world);
    const sent = restoreBefore(world, ({ action }) => action === 'DeleteSnapshot');
    await world.advance('3h');
    expect(sent.answer.error).toMatchObject({ code: 'Conflict', message: expect.stringContaining('has expired') });
    expect(await world.names()).toEqual([]);
  });

  it('goes by the tag once the entry in the trash has been removed', async () => {
    const world = createWorld();
    const { snapshotId } = await deleted(world);
    await world.apply('full', { capacity: '1Gi' }, 'Pool');
    await world.apply('copy', { fromSnapshot: snapshotId, pool: 'full' });
    await world.advance('3h');
    await world.deployment.store.write(rows(world, 'Disposal').map((remove) => ({ remove })));
    await world.delete('copy');
    await world.advance('1d');
    expect(snapshotIds(world)).toEqual([snapshotId]);
    await world.advance('1d');
    expect(snapshotIds(world)).toEqual([]);
  });

  it('is in a format that version 0.1.0 leaves alone, and tells that version of no delete that has not happened', async () => {
    const world = createWorld();
    await deleted(world);
    world.refuse('DeleteSnapshot', 'UnauthorizedOperation');
    await world.advance('3h');
    expect(rows(world, 'Snapshot').map(({ format }) => format)).toEqual([2]);
    expect(rows(world, 'Disposal').map(({ format, body }) => [format, body.expired])).toEqual([[1, undefined]]);
  });

  it('keeps trying when EC2 refuses, and the entry in the trash says why', async () => {
    const world = createWorld();
    const { volumeId, snapshotId } = await deleted(world);
    const stop = world.refuse('DeleteSnapshot', 'UnauthorizedOperation');
    await world.advance('3h');
    expect(snapshotIds(world)).toEqual([snapshotId]);
    expect((await world.status('data', 'Trash')).reason).toBe('AccessDenied');
    expect((await world.call('status')).lastAudit.stuckRecords).toEqual([`Disposal/${volumeId}`]);

    stop();
    await world.advance('10m');
    expect([snapshotIds(world), await world.names('Trash')]).toEqual([[], []]);
  });
});

describe('work that version 0.1.0 left in mid-flight', () => {
  const intentFor = (world, snapshotId) => ({
    id: 'old',
    action: { type: 'DeleteSnapshot', snapshotId },
    at: world.now(),
    expiresAt: world.now() + 60_000,
  });

  /** Rewrites a row as that version would have stored it, with no records of snapshots. */
  async function asReleased(world, row, change) {
    const put = { ...row, revision: 'released', due: { lane: 'main', at: world.now() }, body: change(row.body) };
    await world.deployment.store.write([{ put }, ...rows(world, 'Snapshot').map((remove) => ({ remove }))]);
  }

  it('finishes an expiry that had deleted one snapshot, and was deleting another', async () => {
    const world = createWorld();
    const { snapshotId } = await deleted(world);
    const intent = intentFor(world, snapshotId);
    await asReleased(world, rows(world, 'Disposal')[0], (body) => ({
      ...body,
      expiresAt: world.now(),
      expired: ['snap-0123456789abcdef0'],
      intent,
    }));
    await world.advance('5m');
    expect([snapshotIds(world), await world.names('Trash')]).toEqual([[], []]);
  });

  it('finishes a move of a hard disk that was deleting a failed snapshot', async () => {
    const world = createWorld();
    await world.ready('data', { size: '125Gi', type: 'st1', zone: 'us-east-1a' });
    world.cloud.injectOnce('failedSnapshot');
    await world.call('move', { name: 'data', zone: 'us-east-1b' });
    await world.until(() => ourChanges(world, 'CreateSnapshot').length > 0);
    await world.call('pause');
    await world.until(() => world.ec2.snapshots()[0].state === 'error');
    const [failedId] = snapshotIds(world);
    await asReleased(world, rows(world, 'Volume')[0], ({ migration, ...body }) => ({
      ...body,
      intent: intentFor(world, failedId),
      migration: { ...migration, snapshots: { ...migration.snapshots, current: undefined, failedId } },
    }));
    await world.call('resume');
    await world.advance('1h');

    const { phase, volumeId } = await world.status('data');
    expect([phase, world.ec2.volume(volumeId).zone]).toEqual(['Ready', 'us-east-1b']);
    expect(snapshotIds(world)).not.toContain(failedId);
  });
});

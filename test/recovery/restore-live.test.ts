import { describe, expect, it } from 'vitest';
import { toSeenVolume } from '../../functions/aws/ec2-seen.js';
import { TAG } from '../../functions/core/ebs/tags.js';
import { assess, isDestroyCandidate, isIdle } from '../../functions/core/scan/finding.js';
import { destroy, ids } from '../support/fleet.js';
import { expectInService, holders, pulled, served, untilStatus } from '../support/served.js';

const restore = (world, more) => world.call('restore', { name: 'data', ...more });

/** `data` in service, with a write that its own snapshot lacks, and a snapshot of another volume. */
async function scene(spec = {}) {
  const { world, volumeId, host } = await served(spec);
  const own = world.ec2.takeSnapshot(volumeId);
  world.hosts.write(volumeId, { id: 'later' });
  const walId = world.ec2.seedVolume({ sizeGiB: 10, writes: ['wal'], filesystem: {} });
  const other = world.ec2.takeSnapshot(walId);
  world.ec2.deleteVolume(walId);
  return { world, host, volumeId, walId, own, other };
}

describe('A6: restoring over a live volume', () => {
  it('shows what it would replace, and changes nothing', async () => {
    const { world, volumeId, own } = await scene();
    const preview = await restore(world, { snapshot: own, dryRun: true });
    expect(preview).toMatchObject({ replaces: volumeId, message: expect.stringMatching(/db will stop.*--undo/) });
    expect(preview.warnings ?? []).toEqual([]);
    await world.advance('10m');
    expect([await expectInService(world, ['first', 'later'])]).toEqual(ids(world));
  });

  it("goes ahead with a warning when the snapshot is another volume's", async () => {
    const { world, walId, other } = await scene();
    expect((await restore(world, { snapshot: other })).warnings).toEqual([expect.stringContaining(walId)]);
    await world.advance('10m');
    await expectInService(world, ['wal']);
  });

  it("needs consent for another volume's snapshot over a protected volume", async () => {
    const { world, other } = await scene({ protected: true });
    expect((await restore(world, { snapshot: other, dryRun: true })).needsConfirm).toBe(true);
    await expect(restore(world, { snapshot: other })).rejects.toMatchObject({ code: 'Protected' });
    await world.advance('10m');
    await expectInService(world, ['first', 'later']);

    await restore(world, { snapshot: other, confirm: true });
    await world.advance('10m');
    await expectInService(world, ['wal']);
  });

  it.each(['restore', 'shrink'])("needs none for the record's own snapshot, also from before a %s", async (op) => {
    const { world, own } = await scene({ protected: true });
    await world.call(op, { name: 'data', ...(op === 'shrink' ? { to: '20Gi' } : { snapshot: own }) });
    await world.advance('20m');
    expect((await restore(world, { snapshot: own })).warnings ?? []).toEqual([]);
    await world.advance('10m');
    await expectInService(world);
  });

  it('says that the snapshot was not used when it only cancels a deletion', async () => {
    const { world, volumeId, own } = await scene();
    await world.call('pause');
    await world.delete('data');
    expect((await restore(world, { snapshot: own })).warnings).toEqual([expect.stringContaining('--snapshot')]);
    await world.call('resume');
    await world.advance('10m');
    expect(await expectInService(world, ['first', 'later'])).toBe(volumeId);
  });

  it('never lists the original as idle, even with no deployment to ask', async () => {
    const { world, volumeId, own } = await scene();
    await restore(world, { snapshot: own });
    await world.advance('15m');
    const [original] = world.cloud.call('ec2', 'DescribeVolumes', { VolumeIds: [volumeId] }).Volumes;
    const finding = assess(toSeenVolume(original), 'us-east-1', { name: 'default', state: 'absent' });
    expect([finding.attached, isIdle(finding), isDestroyCandidate(finding)]).toEqual([false, false, false]);
  });

  it('never sweeps the original, though a person can destroy it', async () => {
    const { world, volumeId, own } = await scene();
    await restore(world, { snapshot: own });
    const policy = { selector: { unclaimed: true }, unattachedFor: '1h', grace: '1h', action: 'Destroy' };
    await world.apply('all', policy, 'SweepPolicy');
    await world.advance('6h');
    expect((await world.status('all', 'SweepPolicy')).matches).toMatchObject([{ volumeId, state: 'Kept' }]);

    await destroy(world, volumeId);
    await world.advance('15m');
    expect(ids(world)).not.toContain(volumeId);
    await expect(restore(world, { undo: true })).rejects.toMatchObject({ code: 'Refused' });
  });
});

describe('A6: restore --undo', () => {
  it.each(['0s', '3s', '1m', '2d'])('switches back %s after the switch, and keeps both volumes', async (later) => {
    const { world, volumeId, other } = await scene();
    await restore(world, { snapshot: other });
    const { volumeId: restoredId } = await untilStatus(world, 'data', ({ migration }) => !migration);
    await world.advance(later);
    expect((await restore(world, { undo: true })).replaces).toBe(restoredId);
    await world.advance('26h');

    expect(await expectInService(world, ['first', 'later'])).toBe(volumeId);
    expect([holders(world, restoredId), pulled(world)]).toEqual([[], []]);
    expect([volumeId, restoredId].map((id) => world.ec2.volume(id).tags[TAG.replacedBy])).toEqual([
      undefined,
      volumeId,
    ]);
  });

  it('goes back one restore at a time, across zones, and then has nothing to undo', async () => {
    const { world, volumeId, own, other } = await scene({ zone: 'us-east-1a' });
    world.launch({ group: 'db', zone: 'us-east-1b' });
    for (const request of [{ snapshot: own }, { snapshot: other, zone: 'us-east-1b' }, { undo: true }]) {
      await restore(world, request);
      await world.advance('15m');
    }
    await expectInService(world);
    await restore(world, { undo: true });
    await world.advance('15m');
    expect(await expectInService(world, ['first', 'later'])).toBe(volumeId);
    expect((await world.get('data')).spec.zone).toBe('us-east-1a');
    await expect(restore(world, { undo: true })).rejects.toThrow(/nothing to undo/);
  });

  it('R12: counts once when its write was stored and seemed to fail', async () => {
    const { world, own, other } = await scene();
    for (const snapshot of [own, other]) {
      await restore(world, { snapshot });
      await world.advance('15m');
    }
    world.onCall('write', async (proceed) => {
      await proceed();
      await world.deployment.request({ op: 'retry', name: 'data' });
      return false;
    });
    await restore(world, { undo: true });
    await world.advance('15m');
    await expectInService(world);
  });

  it('R21: is refused while someone else has the original attached', async () => {
    const { world, volumeId, own } = await scene();
    await restore(world, { snapshot: own });
    await world.advance('15m');
    const visitor = world.launch();
    world.ec2.attach(volumeId, visitor);
    await expect(restore(world, { undo: true })).rejects.toThrow(visitor);
    await expectInService(world);
  });

  it('is refused together with a snapshot', async () => {
    const { world, own } = await scene();
    await expect(restore(world, { undo: true, snapshot: own })).rejects.toMatchObject({ code: 'Invalid' });
  });
});

it('warns that the original of a move lacks what was written since', async () => {
  const { world, volumeId } = await served();
  await world.call('move', { name: 'data', zone: 'us-east-1b' });
  await world.advance('1h');
  const { warnings } = await world.call('restore', { name: volumeId, as: 'earlier' });
  expect(warnings).toEqual([expect.stringContaining(`${volumeId} lacks everything written since`)]);
});

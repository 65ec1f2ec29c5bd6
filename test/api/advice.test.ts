import { describe, expect, it } from 'vitest';
import { backUpTable, useTable } from '../support/fleet.js';
import { mounted } from '../support/specs.js';
import { createWorld } from '../support/world.js';

const KEEP = 'ebs-reconciler:keep';

async function restoreTable(world) {
  const backup = backUpTable(world);
  await world.advance('1s');
  useTable(world, backup);
  await world.call('resume');
  await world.advance('20m');
}

/** We have deleted the volume of `data`, and someone has brought it back under its old id. */
async function backFromRecycleBin() {
  const world = createWorld({ model: { recycleBinMs: 86_400_000 } });
  const { volumeId } = await world.ready('data', { size: '4Gi', zone: 'us-east-1a' });
  await world.delete('data');
  await world.advance('10m');
  world.cloud.call('ec2', 'RestoreVolumeFromRecycleBin', { VolumeId: volumeId });
  await world.advance('10m');
  return { world, volumeId };
}

describe('P4: advice that the simulator found to be refused, or untrue', () => {
  it('says to detach the volume that an undo would go back to', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '4Gi', zone: 'us-east-1a' });
    await world.call('restore', { name: 'data', snapshot: world.ec2.takeSnapshot(volumeId) });
    await world.advance('10m');
    const instance = world.launch();
    world.ec2.attach(volumeId, instance, { device: '/dev/sdz' });
    world.cloud.call('ec2', 'DeleteVolume', { VolumeId: (await world.status('data')).volumeId });
    await world.advance('30m');

    expect((await world.status('data')).message).toMatch(new RegExp(`detach it from ${instance}.*--undo`));
    world.ec2.detach(volumeId);
    await world.advance('1m');
    await world.call('restore', { name: 'data', undo: true });
    expect((await world.status('data')).volumeId).toBe(volumeId);
  });

  it('offers no restore once the delete may have been sent', async () => {
    const world = createWorld();
    await world.ready('data', { size: '4Gi', zone: 'us-east-1a' });
    world.refuse('DeleteVolume', 'UnauthorizedOperation');
    await world.delete('data');
    await world.advance('10m');
    await restoreTable(world);

    await expect(world.call('restore', { name: 'data' })).rejects.toThrow(/too far into its deletion to cancel/);
    expect((await world.status('data')).message).toMatch(/To go on, run: ebsctl delete data$/);
  });

  it('says to remove the keep tag, and to detach the volume, before a destroy is confirmed', async () => {
    const world = createWorld();
    const volumeId = world.ec2.seedVolume({ tags: { 'ebs-reconciler:deployment': 'default' } });
    await world.advance('6m');
    await world.call('destroy', { volumeIds: [volumeId], grace: '1d' });
    world.ec2.tag(volumeId, { [KEEP]: 'true' });
    const instance = world.launch();
    world.ec2.attach(volumeId, instance, { device: '/dev/sdz' });
    await restoreTable(world);

    expect((await world.status(volumeId, 'Trash')).message).toMatch(
      new RegExp(`remove its tag ${KEEP}, detach it from ${instance}.*, and then run`),
    );
  });

  it('does not say that a lost volume is on a host', async () => {
    const world = createWorld();
    const first = world.launch({ group: 'db' });
    const serving = (path) => ({ ...mounted(), attach: { autoScalingGroup: 'db' }, mount: { path, services: ['db'] } });
    const { volumeId } = await world.ready('logs', serving('/logs'));
    await world.ready('data', serving('/data'));
    // A lost record no longer reviews its host, so it may name one that its sharers have left.
    world.cloud.call('ec2', 'TerminateInstances', { InstanceIds: [first] });
    await world.call('pause', { name: 'logs' });
    await world.advance('5m');
    world.cloud.call('ec2', 'DeleteVolume', { VolumeId: volumeId });
    await world.call('resume', { name: 'logs' });
    world.launch({ group: 'db' });
    await world.advance('30m');

    expect((await world.status('logs')).phase).toBe('Lost');
    expect((await world.status('data')).message ?? '').not.toContain(`is on ${first}`);
  });

  it('says what is in the way of a move, in the place of the command', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '4Gi', zone: 'us-east-1a' });
    const length = 50 - Object.keys(world.ec2.volume(volumeId).tags).length;
    world.ec2.tag(volumeId, Object.fromEntries(Array.from({ length }, (_, index) => [`cost-${index}`, 'x'])));
    world.launch({ group: 'db', zone: 'us-east-1b' });
    await world.apply('data', { size: '4Gi', attach: { autoScalingGroup: 'db' } });
    await world.advance('15m');

    const { reason, message } = await world.status('data');
    expect([reason, message.includes('ebsctl move')]).toEqual(['ZoneMismatch', false]);
    expect(message).toContain('too many tags');
  });

  it('does not say to release the new volume of a move, when that volume has lost our tag', async () => {
    const world = createWorld();
    await world.ready('data', { size: '4Gi', zone: 'us-east-1a' });
    world.onCall('CreateVolume', (proceed) => {
      const created = proceed();
      world.cloud.call('ec2', 'DeleteTags', {
        Resources: [created.VolumeId],
        Tags: [{ Key: 'ebs-reconciler:deployment' }],
      });
      return created;
    });
    await world.call('move', { name: 'data', zone: 'us-east-1b' });
    await world.advance('30m');

    const { reason, message } = await world.status('data');
    expect([reason, message.includes('ebsctl release')]).toEqual(['NeedsHandOver', false]);
  });

  it('does not say to move a root volume', async () => {
    const world = createWorld();
    const [{ volumeId }] = world.ec2.instance(world.launch()).attachments;
    world.ec2.tag(volumeId, { 'ebs-reconciler:deployment': 'default' });
    await world.ready('root', { volumeId });
    world.launch({ group: 'db', zone: 'us-east-1b' });
    await world.apply('root', { volumeId, attach: { autoScalingGroup: 'db' } });
    await world.advance('15m');

    const { reason, message } = await world.status('root');
    expect([reason, message.includes('ebsctl move')]).toEqual(['ZoneMismatch', false]);
    expect(message).toContain('is the root volume of');
  });

  it('restores under another name while an unconfirmed delete keeps the old one', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '4Gi', zone: 'us-east-1a' });
    const backups = [];
    world.onCall('DeleteVolume', (proceed) => {
      backups.push(backUpTable(world));
      return proceed();
    });
    await world.delete('data');
    await world.advance('10m');
    useTable(world, backups[0]);
    await world.call('resume');
    await world.advance('30m');

    expect((await world.status('data')).message).not.toContain('restore data');
    const [, as] = (await world.status(volumeId, 'Trash')).message.match(/--as (\S+)/);
    await world.call('restore', { name: volumeId, as });
    await world.advance('5m');
    expect((await world.status(as)).phase).toBe('Ready');
  });

  it('restores from the trash by id, though that id is back from the Recycle Bin and has a record', async () => {
    const { world, volumeId } = await backFromRecycleBin();
    await world.ready('data', { volumeId });

    await world.call('restore', { name: volumeId, as: 'copy' });
    await world.advance('5m');
    const { snapshotId } = world.ec2.volume((await world.status('copy')).volumeId);
    expect(world.ec2.snapshot(snapshotId).volumeId).toBe(volumeId);
  });

  it('says to detach before a destroy on a restored table, which cannot know that the volume is out of service', async () => {
    const world = createWorld();
    const instance = world.launch();
    const { volumeId } = await world.ready('data', { size: '4Gi', attach: { instance } });
    const denied = world.refuse('DetachVolume', 'UnauthorizedOperation');
    await world.call('restore', { name: 'data', snapshot: world.ec2.takeSnapshot(volumeId) });
    await world.advance('10m');
    await restoreTable(world);
    denied();

    expect((await world.status(volumeId, 'Trash')).message).toContain(
      `was to be kept, detach it from ${instance}, and then run`,
    );
    await world.call('destroy', { volumeIds: [volumeId] });
    await world.advance('25h');
    expect(world.ec2.volume(volumeId).attachments).toHaveLength(1);
  });

  it("goes by the record, and not by an old entry in the trash, when a restore by id names the record's snapshot", async () => {
    const { world, volumeId } = await backFromRecycleBin();
    await world.ready('data', { volumeId, protected: true });
    const snapshot = world.ec2.takeSnapshot(volumeId);

    await world.call('restore', { name: volumeId, snapshot, as: 'copy' });
    expect((await world.get('copy')).spec.protected).toBe(true);
    world.cloud.call('ec2', 'DeleteVolume', { VolumeId: volumeId });
    await world.advance('20m');
    expect((await world.call('restore', { name: volumeId, as: 'newest' })).message).toContain(snapshot);
  });

  it('leaves a volume in the trash on its host once it is tagged keep, and names the tag', async () => {
    const world = createWorld();
    const volumeId = world.ec2.seedVolume({ tags: { 'ebs-reconciler:deployment': 'default' } });
    await world.advance('6m');
    world.ec2.attach(volumeId, world.launch(), { device: '/dev/sdz' });
    await world.advance('1m');
    await world.call('destroy', { volumeIds: [volumeId], grace: '1h', detach: true });
    world.ec2.tag(volumeId, { [KEEP]: 'true' });
    await world.advance('2h');

    expect((await world.status(volumeId, 'Trash')).reason).toBe('KeepTag');
    expect(world.ec2.volume(volumeId).attachments).toHaveLength(1);
  });

  it('restores from the trash under the old name, though the volume is back and has a record of another name', async () => {
    const { world, volumeId } = await backFromRecycleBin();
    await world.ready('other', { volumeId });

    await world.call('restore', { name: volumeId });
    await world.advance('5m');
    expect([(await world.status('data')).phase, (await world.status('other')).volumeId]).toEqual(['Ready', volumeId]);
  });
});

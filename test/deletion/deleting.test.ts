import { describe, expect, it } from 'vitest';
import { mounted } from '../support/specs.js';
import { createWorld, refusal } from '../support/world.js';

const reasonsLogged = (world) => world.log.map(({ reason }) => reason);

describe('bugs that the simulator found in creating and deleting', () => {
  it('takes a throttled read of the table for a failed look, not for a bug', async () => {
    const world = createWorld();
    await world.apply('pool', { capacity: '10Gi' }, 'Pool');
    const stop = world.onCall(
      'get',
      (proceed, { invocation, input: [keys] }) => {
        if (invocation.name === 'reconcile' && keys.length === 1 && keys[0].kind === 'Pool')
          throw refusal('ThrottlingException');
        return proceed();
      },
      Infinity,
    );
    await world.apply('data', { size: '4Gi', pool: 'pool' });
    await world.advance('10s');
    stop();
    await world.advance('1m');

    expect(reasonsLogged(world)).toContain('Settling');
    expect(reasonsLogged(world)).not.toContain('InternalError');
    expect(world.ec2.volumes()).toHaveLength(1);
  });

  it('deletes a volume whose create ends in error after the record was deleted', async () => {
    const world = createWorld();
    world.cloud.injectOnce('createEndsInError');
    await world.apply('data', { size: '4Gi' });
    await world.until(() => world.ec2.volumes().length > 0);
    await world.delete('data');
    await world.advance('10m');

    expect(world.ec2.volumes()).toEqual([]);
    expect(await world.names()).toEqual([]);
  });

  it('deletes a voided snapshot that has failed since, which would use up the limit of unfinished ones', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', { size: '125Gi', type: 'st1' });
    await world.delete('data');
    await world.until(() => world.ec2.snapshots().length > 0);
    world.cloud.injectOnce('failedSnapshot');
    world.ec2.tag(volumeId, { 'ebs-reconciler:keep': '' });
    await world.advance('5m');
    expect(world.ec2.snapshots().map(({ state }) => state)).toEqual(['error']);
    world.ec2.untag(volumeId, 'ebs-reconciler:keep');
    world.refuse('DeleteSnapshot', 'UnauthorizedOperation', 1);
    await world.advance('20m');

    expect(world.ec2.volumes()).toEqual([]);
    expect(world.ec2.snapshots().map(({ state }) => state)).toEqual(['completed']);
  });

  it("keeps a backup's copy of a volume that we never saw, when its record is deleted (R4)", async () => {
    const world = createWorld();
    world.loseReply('CreateVolume');
    await world.apply('data', { size: '4Gi' });
    await world.until(() => world.ec2.volumes().length > 0);
    await world.call('pause', { name: 'data' });
    await world.advance('6m');
    const [{ id, tags }] = world.ec2.volumes();
    const copy = world.ec2.seedVolume({ snapshotId: world.ec2.takeSnapshot(id), tags });
    world.ec2.deleteVolume(id);
    await world.delete('data');
    await world.call('resume', { name: 'data' });
    await world.advance('20m');

    expect([await world.names(), world.ec2.volumes().map((each) => each.id)]).toEqual([[], [copy]]);
  });

  it('keeps a grace period that is named after a delete was tried, and warns that the first may land (R8)', async () => {
    const world = createWorld();
    const volumeId = world.ec2.seedVolume({ tags: { 'ebs-reconciler:deployment': 'default' } });
    const refused = world.refuse('DeleteVolume', 'IncorrectState');
    await world.call('destroy', { volumeIds: [volumeId], keepSnapshotFor: '0' });
    await world.advance('5m');
    world.ec2.attach(volumeId, world.launch(), { device: '/dev/sdz' });
    refused();
    const { items } = await world.call('destroy', { volumeIds: [volumeId], grace: '3h', detach: true });
    await world.advance('2h');

    expect(world.ec2.volume(volumeId)?.state).toBe('in-use');
    expect(items[0].message).toMatch(/starts after 3h.*may still take effect/);
    expect((await world.status(volumeId, 'Trash')).message).toMatch(/tag it ebs-reconciler:keep/);
    await world.advance('2h');
    expect(world.ec2.volumes()).toEqual([]);
  });

  it('does not say that a volume stays, when its rollback is deleting it', async () => {
    const world = createWorld();
    world.refuse('AttachVolume', 'IncorrectState');
    world.refuse('CreateSnapshot', 'IncorrectState');
    await world.apply('data', { size: '4Gi', attach: { instance: world.launch() }, giveUpAfter: '1m' });
    await world.advance('20m');
    const [{ id }] = world.ec2.volumes();
    expect((await world.status('data')).phase).toBe('Failed');

    await expect(world.call('release', { name: 'data' })).rejects.toThrow(`ebsctl restore ${id}`);
    await world.call('restore', { name: id, as: 'kept' });
    await world.call('release', { name: 'kept' });
    await world.call('release', { name: 'data' });
    await world.advance('20m');
    expect([await world.names(), world.ec2.volumes().map((each) => each.id)]).toEqual([[], [id]]);
  });

  it('does not release as unclaimed a volume that a record is creating', async () => {
    const world = createWorld();
    world.loseReply('CreateVolume');
    await world.apply('data', { size: '4Gi' });
    await world.until(() => world.ec2.volumes().length > 0);
    await world.call('pause', { name: 'data' });
    await world.advance('1m');
    const [{ id }] = world.ec2.volumes();

    await expect(world.call('release', { name: id })).rejects.toThrow(/being created for the record data/);
    await world.call('resume', { name: 'data' });
    await world.advance('5m');
    expect(await world.status('data')).toMatchObject({ phase: 'Ready', volumeId: id });
  });

  it('never reaps the late volume of a record that was released', async () => {
    const world = createWorld();
    world.landLate('CreateVolume', '8m');
    await world.apply('data', { size: '4Gi' });
    await world.advance('1s');
    await world.call('release', { name: 'data' });
    await world.advance('1h');

    expect([await world.names(), world.ec2.volumes().length]).toEqual([[], 1]);
  });

  describe('a volume that comes back from the Recycle Bin with its id', () => {
    async function returned() {
      const world = createWorld({ model: { recycleBinMs: 86_400_000 } });
      const { volumeId } = await world.ready('data', { size: '4Gi' });
      await world.delete('data');
      await world.advance('10m');
      world.cloud.call('ec2', 'RestoreVolumeFromRecycleBin', { VolumeId: volumeId });
      await world.advance('15m');
      return { world, volumeId };
    }

    it('is reported, and kept, though the trash still lists it', async () => {
      const { world, volumeId } = await returned();
      expect((await world.call('status')).lastAudit.unclaimedIds).toEqual([volumeId]);
      await world.advance('8d');
      expect(world.ec2.volume(volumeId).state).toBe('available');
    });

    it('keeps a blank disk from taking its name, and can be imported (R2)', async () => {
      const { world, volumeId } = await returned();
      await world.apply('data', { size: '4Gi' });
      await world.advance('5m');
      expect((await world.status('data')).reason).toBe('UnclaimedNamesake');

      await world.ready('data', { volumeId });
      expect(world.ec2.volumes().map(({ id }) => id)).toEqual([volumeId]);
    });
  });

  it('does not restore an older snapshot while reads lag behind the final one', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', mounted(world.launch()));
    world.ec2.takeSnapshot(volumeId);
    await world.advance('10m');
    world.hosts.write(volumeId, { id: 'row' });
    await world.delete('data');
    await world.until(() => !world.ec2.volume(volumeId));
    await world.advance('10s');
    const stale = async (proceed) => {
      const reply = await proceed();
      return { ...reply, Snapshots: reply.Snapshots.filter(({ Description }) => !Description?.startsWith('Final')) };
    };
    const caughtUp = world.onCall('DescribeSnapshots', stale, Infinity);

    await expect(world.call('restore', { name: 'data' })).rejects.toThrow(/does not show .* as completed yet/);
    caughtUp();
    await world.call('restore', { name: 'data' });
    await world.advance('5m');
    expect(world.ec2.volume((await world.status('data')).volumeId).data.writes).toEqual(['row']);
  });

  it.each([
    { encrypted: true, kmsKeyId: 'arn:aws:kms:us-east-1:111122223333:key/11111111-2222-4333-8444-555555555555' },
    { encrypted: false, kmsKeyId: 'alias/data' },
  ])(
    'R22: does not claim $kmsKeyId for a volume that a restore takes back from its rollback',
    async ({ encrypted, kmsKeyId }) => {
      const world = createWorld();
      world.loseReply('CreateVolume');
      const held = world.refuse('CreateSnapshot', 'RequestLimitExceeded');
      await world.apply('data', { size: '4Gi', zone: 'us-east-1a', encrypted });
      await world.until(() => world.ec2.volumes().length > 0);
      const [{ id }] = world.ec2.volumes();
      await world.apply('data', { size: '4Gi', zone: 'us-east-1a', kmsKeyId });
      await world.advance('10m');
      await world.call('restore', { name: id, as: 'copy' });
      held();
      await world.advance('10m');

      const { spec, status } = await world.get('copy');
      expect([status.volumeId, spec.kmsKeyId]).toEqual([id, world.ec2.volume(id).kmsKeyId]);
    },
  );

  it('R22: is not Ready with a key that was named while its import waited for the hand-over', async () => {
    const world = createWorld();
    const volumeId = world.ec2.seedVolume({});
    const kmsKeyId = 'arn:aws:kms:us-east-1:111122223333:key/11111111-2222-4333-8444-555555555555';
    await world.apply('data', { volumeId });
    await world.apply('data', { volumeId, kmsKeyId });
    world.ec2.tag(volumeId, { 'ebs-reconciler:deployment': 'default' });
    await world.advance('15m');

    expect((await world.status('data')).reason).toBe('SpecNotPossible');
  });
});

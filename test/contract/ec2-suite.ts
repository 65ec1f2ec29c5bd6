import { afterAll, describe, expect, it } from 'vitest';
import { classify } from '../../functions/aws/errors.js';
import { DAY, HOUR } from '../../functions/core/util/time.js';

const refusal = (call) =>
  call.then(
    () => ({ name: 'no error' }),
    (error) => ({ name: error.name, message: error.message, status: error.$metadata?.httpStatusCode, error }),
  );
const codeOf = async (call) => (await refusal(call)).name;

/** The classifier goes partly by the text of messages, which AWS does not document. A mismatch lets the test go on. */
function expectKind(action, { name, message, error }, kind, more = {}) {
  const what = `how functions/aws/errors.ts reads the answer to ${action}, "${name}: ${message}"`;
  expect.soft(classify(action, error), what).toMatchObject({ kind, ...more });
}

/** What the reconciler relies on EC2 for. Where AWS may answer in two ways, both pass. */
export function ec2Contract(name, account) {
  const { ec2, eventually, until, volume, volumes, request, available } = account;
  const create = async (fields) => ec2.createVolume(await request(fields));
  const gone = (id) =>
    until(
      () => codeOf(volume(id)),
      (code) => code === 'InvalidVolume.NotFound',
    );

  describe(`the EC2 contract, on ${name}`, () => {
    afterAll(account.cleanUp);

    it('creates gp2 by default, and describes more than it first replied', async () => {
      const reply = await create({ VolumeType: undefined, tags: { note: 'a <b> & "c"' } });
      expect(reply).toMatchObject({ State: 'creating', VolumeType: 'gp2', Size: 1, Iops: 100, SnapshotId: '' });
      expect(reply.CreateTime).toBeInstanceOf(Date);
      expect(reply.Attachments).toBeUndefined();

      const seen = await until(
        () => volume(reply.VolumeId),
        ({ State }) => State === 'available',
      );
      expect(seen).toMatchObject({ Attachments: [], Operator: { Managed: false } });
      expect(seen.Tags).toContainEqual({ Key: 'note', Value: 'a <b> & "c"' });
    });

    it('silently raises a low gp3 request to the baseline', async () => {
      expect(await create({ Iops: 100, Throughput: 1 })).toMatchObject({ Iops: 3000, Throughput: 125 });
    });

    it('refuses what is outside the limits', async () => {
      expect(await codeOf(create({ VolumeType: 'st1', Size: 1 }))).toBe('InvalidParameterValue');
      expect(await codeOf(create({ Iops: 3001 }))).toBe('InvalidParameterValue');
      expect(await codeOf(create({ tags: { 'aws:mine': 'x' } }))).toBe('InvalidParameterValue');
      expect(await codeOf(create({ AvailabilityZone: undefined }))).toBe('MissingParameter');
      expect(await codeOf(create({ KmsKeyId: 'alias/aws/ebs' }))).toBe('InvalidParameterDependency');
    });

    it('makes nothing in a dry run', async () => {
      const answer = await refusal(create({ DryRun: true, tags: { dry: 'run' } }));
      expect(answer).toMatchObject({ name: 'DryRunOperation', status: 412 });
      expect(await volumes({ Name: 'tag-key', Values: ['dry'] })).toEqual([]);
    });

    it('answers a replay with the same volume, until that is deleted', async () => {
      const original = await request();
      const { VolumeId } = await ec2.createVolume(original);
      expect((await ec2.createVolume(original)).VolumeId).toBe(VolumeId);
      for (const change of [{ Size: 2 }, { Iops: 3000 }]) {
        const mismatch = await refusal(ec2.createVolume({ ...original, ...change }));
        expect(mismatch.name).toBe('IdempotentParameterMismatch');
        expectKind('CreateVolume', mismatch, 'tokenMismatch');
      }

      await eventually(() => ec2.deleteVolume({ VolumeId }));
      await gone(VolumeId);
      const spent = await until(
        () => refusal(ec2.createVolume(original)),
        (answer) => answer.name !== 'no error',
      );
      expect(spent.name).toBe('IdempotentParameterMismatch');
      expectKind('CreateVolume', spent, 'alreadyDeleted');
    });

    it('fails a list of ids for one that is gone, where a filter just leaves it out', async () => {
      const ids = [(await available()).VolumeId, (await available()).VolumeId];
      await ec2.deleteVolume({ VolumeId: ids[1] });
      await gone(ids[1]);
      await eventually(async () => {
        expect(await codeOf(ec2.describeVolumes({ VolumeIds: ids }))).toBe('InvalidVolume.NotFound');
        expect(await volumes({ Name: 'volume-id', Values: ids })).toMatchObject([{ VolumeId: ids[0] }]);
      });
      expect(await codeOf(ec2.deleteVolume({ VolumeId: ids[1] }))).toBe('InvalidVolume.NotFound');
      expect(await codeOf(ec2.describeVolumes({ VolumeIds: [ids[0]], MaxResults: 5 }))).toBe(
        'InvalidParameterCombination',
      );
    });

    it('pages, and reads wildcards in a filter unless they are escaped', async () => {
      for (const word of ['a*', 'ab', 'ac', 'ad', 'ae', 'af', 'Ag']) await create({ tags: { word } });
      const count = async (value) => (await volumes({ Name: 'tag:word', Values: [value] })).length;
      await eventually(async () => {
        expect([await count('a*'), await count('a\\*'), await count('?g'), await count('AB')]).toEqual([6, 1, 1, 0]);
      });
    });

    it('refuses an unknown filter, and more than 200 values', async () => {
      const Values = Array.from({ length: 201 }, (_, index) => `value-${index}`);
      expect(await codeOf(ec2.describeVolumes({ Filters: [{ Name: 'tag:word', Values }] }))).toBe(
        'FilterLimitExceeded',
      );
      expect(await codeOf(volumes({ Name: 'colour', Values: ['red'] }))).toBe('InvalidParameterValue');
    });

    it('adds tags, and removes one only if its value matches', async () => {
      const { VolumeId } = await available();
      const Resources = [VolumeId];
      await ec2.createTags({ Resources, Tags: ['a', 'b', 'c'].map((Key) => ({ Key, Value: '1' })) });
      await ec2.deleteTags({ Resources, Tags: [{ Key: 'a' }, { Key: 'b', Value: '2' }, { Key: 'c', Value: '1' }] });
      const Filters = [
        { Name: 'resource-id', Values: Resources },
        { Name: 'key', Values: ['a', 'b', 'c'] },
      ];
      await eventually(async () => {
        expect((await ec2.describeTags({ Filters })).Tags).toEqual([
          { ResourceId: VolumeId, ResourceType: 'volume', Key: 'b', Value: '1' },
        ]);
      });
    });

    it('grows and never shrinks, four times a day, counting a change of nothing', async () => {
      const { VolumeId } = await available({ Size: 2 });
      const latest = async () =>
        (await ec2.describeVolumesModifications({ VolumeIds: [VolumeId] })).VolumesModifications[0];
      expect(await codeOf(latest())).toBe('InvalidVolumeModification.NotFound');
      const smaller = await refusal(ec2.modifyVolume({ VolumeId, Size: 1 }));
      expect(smaller.name).toBe('InvalidParameterValue');
      expectKind('ModifyVolume', smaller, 'mightPass');

      for (const Size of [3, 3, 4, 5]) {
        const { VolumeModification: begun } = await eventually(() => ec2.modifyVolume({ VolumeId, Size }));
        expect(begun).toMatchObject({ ModificationState: 'modifying', TargetSize: Size });
        await until(latest, (seen) => seen.TargetSize === Size && seen.ModificationState === 'completed');
      }
      await until(
        () => volume(VolumeId),
        ({ Size }) => Size === 5,
      );
      const fifth = await refusal(ec2.modifyVolume({ VolumeId, Size: 6 }));
      expect(fifth.name).toBe('VolumeModificationRateExceeded');
      // The four took minutes, so a day after the first is within the hour before a day after the last.
      const dayAfterLast = (await latest()).StartTime.getTime() + DAY;
      const retryAt = expect.toSatisfy((at) => at <= dayAfterLast && at > dayAfterLast - HOUR);
      expectKind('ModifyVolume', fifth, 'modificationBudget', { retryAt });
    });

    it('restores a snapshot only once it has completed, without its tags, and after its volume has gone', async () => {
      const { VolumeId } = await available({ Size: 2 });
      const TagSpecifications = [account.tagged('snapshot', { only: 'here' })];
      const { SnapshotId, State } = await ec2.createSnapshot({ VolumeId, TagSpecifications });
      expect(State).toBe('pending');
      expect(['IncorrectState', 'InvalidSnapshot.NotFound']).toContain(await codeOf(create({ SnapshotId, Size: 2 })));

      const [done] = await until(account.snapshots, ([snapshot]) => snapshot?.State === 'completed');
      expect(done).toMatchObject({ SnapshotId, VolumeId, VolumeSize: 2, Progress: '100%' });
      await ec2.deleteVolume({ VolumeId });
      const restored = await available({ SnapshotId, Size: undefined });
      expect(restored).toMatchObject({ SnapshotId, Size: 2 });
      expect(restored.Tags.map(({ Key }) => Key)).not.toContain('only');
    });

    it('attaches, guards and detaches a volume, and deletes on termination only what is marked', async () => {
      const { InstanceId, RootDeviceName, BlockDeviceMappings } = await account.launch();
      const [{ VolumeId }, { VolumeId: other }] = [await available(), await available()];
      const { VolumeId: far } = await available({ AvailabilityZone: (await account.zones())[1] });
      const attach = (id, Device) => ec2.attachVolume({ VolumeId: id, InstanceId, Device });
      const attached = (id) =>
        until(
          () => volume(id),
          ({ Attachments }) => Attachments[0]?.State === 'attached',
        );
      const free = (id) =>
        until(
          () => volume(id),
          ({ State }) => State === 'available',
        );

      expect(await attach(VolumeId, '/dev/sdf')).toMatchObject({ State: 'attaching', InstanceId });
      expect(await attached(VolumeId)).toMatchObject({
        State: 'in-use',
        Attachments: [{ InstanceId, Device: '/dev/sdf', DeleteOnTermination: false }],
      });
      expect(await codeOf(ec2.deleteVolume({ VolumeId }))).toBe('VolumeInUse');
      expect(await codeOf(attach(VolumeId, '/dev/sdg'))).toBe('VolumeInUse');
      expect(await codeOf(attach(far, '/dev/sdg'))).toBe('InvalidVolume.ZoneMismatch');
      const taken = await refusal(attach(other, '/dev/sdf'));
      expect(taken.name).toBe('InvalidParameterValue');
      expectKind('AttachVolume', taken, 'deviceTaken');
      const root = BlockDeviceMappings.find(({ DeviceName }) => DeviceName === RootDeviceName).Ebs.VolumeId;
      const rooted = await refusal(ec2.detachVolume({ VolumeId: root, InstanceId }));
      expect(['IncorrectState', 'OperationNotPermitted']).toContain(rooted.name);
      expectKind('DetachVolume', rooted, 'mightPass');

      await ec2.detachVolume({ VolumeId, InstanceId });
      await free(VolumeId);
      const again = await refusal(ec2.detachVolume({ VolumeId, InstanceId }));
      expect(again.name).toBe('IncorrectState');
      expectKind('DetachVolume', again, 'notAttached');

      await attach(VolumeId, '/dev/sdg');
      await attach(other, '/dev/sdh');
      await Promise.all([attached(VolumeId), attached(other)]);
      await ec2.modifyInstanceAttribute({
        InstanceId,
        BlockDeviceMappings: [{ DeviceName: '/dev/sdh', Ebs: { DeleteOnTermination: true } }],
      });
      const { TerminatingInstances } = await ec2.terminateInstances({ InstanceIds: [InstanceId] });
      expect(TerminatingInstances).toMatchObject([{ InstanceId, CurrentState: { Name: 'shutting-down' } }]);
      await Promise.all([gone(root), gone(other), free(VolumeId)]);
      expectKind('AttachVolume', await refusal(attach(VolumeId, '/dev/sdf')), 'hostNotReady');
    });
  });
}

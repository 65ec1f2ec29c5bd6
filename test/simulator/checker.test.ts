import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../functions/core/time.js';
import { unconverged } from '../../simulator/check/convergence.js';
import { landMutation } from '../../simulator/faults/landing.js';
import { connect } from '../../simulator/faults/triggers.js';
import { apply, launch } from '../../simulator/people/props.js';
import { Stage } from '../../simulator/stage.js';

/** A mounted volume with a write on it, and a way to make calls in the worker's name that the engine never would. */
async function inService() {
  const stage = new Stage(1, new Map());
  const { cloud, deployment, rig } = stage;
  const instanceId = launch(stage);
  connect(stage, deployment);
  apply(stage, 'Volume', 'a', { size: '4Gi', attach: { instance: instanceId }, mount: { path: '/data' } });
  await rig.runUntil(stage.now + 6 * MINUTE);
  const [{ id: volumeId }] = cloud.ec2.volumes();
  cloud.hosts.write(volumeId);
  const misbehave = (action, input) => {
    const call = { invocation: { name: 'reconcile', serial: 0, startedAt: stage.now }, service: 'ec2', action, input };
    const proceed = () => cloud.call('ec2', action, input, { actor: 'ebs-reconciler-default-reconcile' });
    try {
      landMutation(stage, deployment, call, proceed, stage.now);
    } catch (error) {
      expect(error.name).toBe('UnauthorizedOperation');
    }
    return stage.violation?.check;
  };
  expect(stage.violation ?? unconverged(stage)).toBeUndefined();
  return { stage, cloud, instanceId, volumeId, misbehave };
}

describe("the simulator's checker", () => {
  it('objects to a detach of a mounted volume', async () => {
    const { misbehave, volumeId, instanceId } = await inService();
    expect(misbehave('DetachVolume', { VolumeId: volumeId, InstanceId: instanceId })).toMatch(/had mounted/);
  });

  it('objects to force without consent', async () => {
    const { misbehave, volumeId, instanceId } = await inService();
    expect(misbehave('DetachVolume', { VolumeId: volumeId, InstanceId: instanceId, Force: true })).toMatch(/forced/);
  });

  it('objects to a modification that changes nothing', async () => {
    const { misbehave, volumeId } = await inService();
    expect(misbehave('ModifyVolume', { VolumeId: volumeId, Size: 4 })).toMatch(/no change/);
  });

  it('objects to a try on a foreign volume, although IAM refuses it', async () => {
    const { misbehave, cloud } = await inService();
    expect(misbehave('DeleteVolume', { VolumeId: cloud.ec2.seedVolume() })).toMatch(/foreign/);
  });

  it("objects to the deletion of a copy, or of someone's snapshot, that carries our tags", async () => {
    const first = await inService();
    const copy = first.cloud.ec2.seedVolume({ tags: first.cloud.ec2.volume(first.volumeId).tags });
    expect(first.misbehave('DeleteVolume', { VolumeId: copy })).toMatch(/nobody asked/);

    const { cloud, volumeId, misbehave } = await inService();
    const SnapshotId = cloud.ec2.takeSnapshot(volumeId, cloud.ec2.volume(volumeId).tags);
    expect(misbehave('DeleteSnapshot', { SnapshotId })).toMatch(/someone else's snapshot/);
  });

  it('objects to a second volume for one record', async () => {
    const { misbehave, cloud, volumeId } = await inService();
    const Tags = Object.entries(cloud.ec2.volume(volumeId).tags).map(([Key, Value]) => ({ Key, Value }));
    const input = { AvailabilityZone: 'us-east-1a', Size: 4, TagSpecifications: [{ ResourceType: 'volume', Tags }] };
    expect(misbehave('CreateVolume', input)).toMatch(/two volumes/);
  });

  it('does not take Ready on trust', async () => {
    const { stage, cloud, volumeId } = await inService();
    cloud.hosts.unmount(volumeId);
    expect(unconverged(stage)?.check).toMatch(/without its mount/);
  });
});

import { expect, it } from 'vitest';
import { newAttach } from '../../functions/core/disk/attach-record.js';
import { planDetach } from '../../functions/core/disk/detach.js';
import { newDisk } from '../../functions/core/disk/record.js';
import { HOUR, MINUTE } from '../../functions/core/util/time.js';
import { kill, ourChanges } from '../support/ec2-truth.js';
import { destroy, handedOver, holders, ids } from '../support/fleet.js';
import { createWorld } from '../support/world.js';

it('does not modify twice when a retry in doubt follows a failed modification (R9)', async () => {
  const world = createWorld({ model: { latencies: { modifying: 500, optimizing: 1000 } } });
  const { volumeId } = await world.ready('data', { size: '10Gi' });
  world.cloud.injectOnce('failedModification');
  world.onCall('ModifyVolume', (proceed) => proceed());
  world.landLate('ModifyVolume', '3m');
  await world.apply('data', { size: '20Gi' });
  await world.advance('20m');
  expect(world.ec2.volume(volumeId).sizeGiB).toBe(20);
  expect(ourChanges(world, 'ModifyVolume')).toHaveLength(2);
});

it("does not take someone else's failed modification for the end of ours, which is in doubt (R9)", async () => {
  const world = createWorld({ model: { latencies: { modifying: 500, optimizing: 1000 } } });
  const { volumeId } = await world.ready('data', { size: '10Gi' });
  world.cloud.injectOnce('failedModification');
  world.cloud.call('ec2', 'ModifyVolume', { VolumeId: volumeId, Size: 20 });
  await world.advance('2s');
  world.landLate('ModifyVolume', '3m');
  await world.apply('data', { size: '20Gi' });
  await world.advance('20m');
  expect(world.ec2.volume(volumeId).sizeGiB).toBe(20);
  expect(ourChanges(world, 'ModifyVolume')).toHaveLength(1);
});

it('undoes an attach that lands after its worker died and the spec dropped it (R9)', async () => {
  const world = createWorld();
  const spec = { size: '1Gi', zone: 'us-east-1a' };
  const { volumeId } = await world.ready('data', spec);
  world.onCall('AttachVolume', (proceed, { invocation }) => {
    world.rig.clock.at(world.now() + 4 * MINUTE, proceed);
    return kill(world, invocation);
  });
  await world.apply('data', { ...spec, attach: { instance: world.launch() } });
  await world.advance('5s');
  await world.apply('data', spec);
  await world.advance('30m');
  expect(ourChanges(world, 'AttachVolume')).toHaveLength(1);
  expect(holders(world, volumeId)).toEqual([]);
});

it('does not pull the volume from its next user when our detach lands late (R10)', async () => {
  const world = createWorld();
  const [ours, theirs] = [world.launch(), world.launch()];
  const { volumeId } = await world.ready('data', { size: '1Gi', attach: { instance: ours } });
  world.landLate('DetachVolume', '2m');
  await world.apply('data', { size: '1Gi' });
  await world.advance('10s');
  world.ec2.detach(volumeId);
  await world.advance('10s');
  world.ec2.attach(volumeId, theirs);
  await world.advance('10m');
  expect(holders(world, volumeId)).toEqual([theirs]);
});

it('keeps a volume that someone has attached again where ours was (R10)', async () => {
  const world = createWorld();
  const host = world.launch();
  const { volumeId, device } = await world.ready('data', { size: '1Gi', attach: { instance: host } });
  await world.call('detach', { name: 'data' });
  await world.until(() => holders(world, volumeId).length === 0);
  world.ec2.attach(volumeId, host, { device });
  await world.delete('data');
  await world.advance('1h');
  expect(ids(world)).toEqual([volumeId]);
  expect(holders(world, volumeId)).toEqual([host]);
});

it('keeps a volume that someone attached after the consent to detach it (R10)', async () => {
  const world = createWorld();
  const volumeId = handedOver(world);
  await destroy(world, volumeId, { detach: true, grace: '10m' });
  await world.advance('5m');
  world.ec2.attach(volumeId, world.ec2.launch());
  await world.advance('1h');
  expect(ids(world)).toEqual([volumeId]);
});

it('forces only an attach that is older than the consent (R10)', () => {
  const place = { instanceId: 'i-1', device: '/dev/sdf' };
  const attach = { ...newAttach(place.instanceId, place.device, HOUR), detach: { state: 'wanted', since: 2 * HOUR } };
  const disk = { ...newDisk({ id: 'vol-1' }, 'created', 0), attaches: [attach] };
  const seen = {
    volume: () => ({ attachments: [{ ...place, state: 'attached', attachedAt: HOUR }] }),
    instance: () => ({ state: 'running' }),
  };
  const withConsentAt = (at) => planDetach(disk, { consent: { force: true, at }, remedies: {} }, seen, 3 * HOUR);
  expect(withConsentAt(HOUR + 1)).toMatchObject({ action: { type: 'DetachVolume', force: true } });
  expect(withConsentAt(HOUR - 1)).toMatchObject({ action: { type: 'DetachVolume', force: false } });
});

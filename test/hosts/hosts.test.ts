import { describe, expect, it } from 'vitest';
import { mounted } from '../support/specs.js';
import { createWorld, never, timeout } from '../support/world.js';

describe('bugs that the simulator found in attaching and mounting', () => {
  it('does not choose a host that a search shows running and a look by id shows terminated', async () => {
    const world = createWorld();
    const host = world.launch({ group: 'db' });
    const stale = (service, action) => world.cloud.call(service, action, {});
    const [running, inService] = [
      stale('ec2', 'DescribeInstances'),
      stale('autoscaling', 'DescribeAutoScalingInstances'),
    ];
    world.ec2.terminate(host);
    world.onCall(
      'DescribeInstances',
      (proceed, { input }) => (input.Filters[0].Name === 'instance-id' ? proceed() : running),
      Infinity,
    );
    world.onCall('DescribeAutoScalingInstances', () => inService, Infinity);

    await world.apply('data', { size: '4Gi', attach: { autoScalingGroup: 'db' } });
    await world.advance('10s');
    expect((await world.status('data')).reason).toBe('NoHost');
  });

  it('takes another device name when the guest keeps the old one after a forced detach', async () => {
    const world = createWorld({ model: { faults: { staleRead: 0 }, quirks: { forcedDetachKeepsDeviceName: true } } });
    const { volumeId, device } = await world.ready('data', mounted(world.launch()));
    await world.advance('6m');
    world.ec2.detach(volumeId, { force: true });
    await world.advance('20m');

    expect(world.hosts.mountOf(volumeId)?.path).toBe('/data');
    expect(world.ec2.volume(volumeId).attachments[0].device).not.toBe(device);
    expect(world.cloud.counts.calls.AttachVolume).toBeLessThan(6);
  });

  it("says so when someone else's attach to the right host never finishes", async () => {
    const world = createWorld();
    const instance = world.launch();
    const { volumeId } = await world.ready('data', { size: '4Gi', zone: 'us-east-1a' });
    world.cloud.injectOnce('stuckAttach');
    world.cloud.call('ec2', 'AttachVolume', { VolumeId: volumeId, InstanceId: instance, Device: '/dev/sdz' });
    await world.call('attach', { name: 'data', instance });
    await world.advance('10m');

    expect((await world.status('data')).reason).toBe('ForeignAttachment');
    expect(world.ec2.volume(volumeId).attachments[0].state).toBe('attaching');
  });

  it("says so when someone else's detach hangs on our mount", async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('data', mounted(world.launch()));
    world.ec2.detach(volumeId);
    await world.advance('15m');

    expect((await world.status('data')).reason).toBe('DetachStuck');
  });

  it("gives an import a host of its group in the volume's zone, though an older one is elsewhere", async () => {
    const world = createWorld();
    world.launch({ group: 'db', zone: 'us-east-1b' });
    await world.advance('1m');
    const instance = world.launch({ group: 'db' });
    const volumeId = world.ec2.seedVolume({ tags: { 'ebs-reconciler:deployment': 'default' } });
    await world.ready('data', { volumeId, attach: { autoScalingGroup: 'db' } });

    expect(world.ec2.volume(volumeId).attachments[0].instanceId).toBe(instance);
  });

  it('waits for a stopped host to run before it unmounts a volume that stays attached', async () => {
    const world = createWorld();
    const instance = world.launch();
    const { volumeId } = await world.ready('data', mounted(instance));
    world.ec2.stop(instance);
    await world.apply('data', { ...mounted(instance), mount: undefined });
    await world.advance('20m');
    expect((await world.status('data')).reason).toBe('HostStopped');

    world.ec2.start(instance);
    await world.advance('10m');
    expect([(await world.status('data')).phase, world.hosts.mountOf(volumeId)]).toEqual(['Ready', undefined]);
  });

  it('mounts again after an attach, whatever a command from the last attachment reported', async () => {
    const world = createWorld();
    const instance = world.launch();
    world.onCall('GetCommandInvocation', async () => {
      await world.rig.clock.sleep(10_000);
      world.ec2.detach(world.ec2.volumes()[0].id, { force: true });
      return { Status: 'Pending' };
    });
    await world.apply('data', mounted(instance));
    await world.advance('20m');
    expect(world.hosts.mountOf(world.ec2.volumes()[0].id)?.path).toBe('/data');
  });

  it('mounts again what was pulled and attached again between two looks', async () => {
    const world = createWorld({ events: false });
    const instance = world.launch();
    const { volumeId, device } = await world.ready('data', mounted(instance));
    await world.advance('1m');
    world.ec2.detach(volumeId, { force: true });
    world.ec2.attach(volumeId, instance, { device });
    await world.advance('15m');

    expect(world.hosts.mountOf(volumeId)?.path).toBe('/data');
  });

  it('unmounts what a stopped host has mounted again at boot, before it repeats a detach', async () => {
    const world = createWorld({
      model: { quirks: { detachWhileMounted: 'pulled', commandToStoppedInstance: 'refused' } },
    });
    const instance = world.launch();
    const { volumeId } = await world.ready('data', mounted(instance));
    world.ec2.stop(instance);
    world.onCall('DetachVolume', () => {
      world.ec2.start(instance);
      throw timeout();
    });
    await world.call('detach', { name: 'data' });
    await world.advance('15m');

    const { state, data } = world.ec2.volume(volumeId);
    expect([state, data.filesystem.condition]).toEqual(['available', 'clean']);
  });

  it('does not format a volume that was attached raw, though a mount was declared before we saw that', async () => {
    const world = createWorld({ events: false });
    const instance = world.launch();
    const { volumeId } = await world.ready('data', { size: '4Gi', zone: 'us-east-1a' });
    world.onCall('AttachVolume', (proceed) => proceed() && never());
    await world.call('attach', { name: 'data', instance });
    await world.advance('10s');
    world.hosts.write(volumeId, { id: 'raw' });
    await world.apply('data', { ...mounted(instance), zone: 'us-east-1a' });
    await world.advance('15m');

    expect(world.ec2.volume(volumeId).data.writes).toEqual(['raw']);
    expect((await world.status('data')).reason).toBe('NoFilesystem');
  });

  it('does not format the copy of a raw volume that was moved before we saw it attached', async () => {
    const world = createWorld({ events: false });
    const spec = { size: '4Gi', attach: { tags: { role: 'db' } } };
    world.launch({ tags: { role: 'db' } });
    world.onCall('AttachVolume', (proceed) => proceed() && never());
    await world.apply('data', spec);
    await world.advance('15s');
    world.hosts.write(world.ec2.volumes()[0].id, { id: 'raw' });
    await world.call('move', { name: 'data', zone: 'us-east-1b' });
    await world.advance('40m');
    await world.apply('data', { ...spec, mount: { path: '/data' } });
    world.launch({ zone: 'us-east-1b', tags: { role: 'db' } });
    await world.advance('20m');

    const { volumeId, reason } = await world.status('data');
    expect(world.ec2.volume(volumeId)).toMatchObject({ zone: 'us-east-1b', data: { writes: ['raw'] } });
    expect(reason).toBe('NoFilesystem');
  });

  it('says that a host has opted out, when it did so after an attach that never landed', async () => {
    const world = createWorld();
    const instance = world.launch();
    const tag = { Resources: [instance], Tags: [{ Key: 'ebs-reconciler:host:default' }] };
    world.onCall('AttachVolume', () => {
      world.cloud.call('ec2', 'DeleteTags', tag);
      throw timeout();
    });
    await world.apply('data', { size: '4Gi', attach: { instance } });
    await world.advance('5m');

    expect((await world.status('data')).reason).toBe('HostNotOptedIn');
  });

  it("makes no service wait for a mount of the host's root volume, which could never be undone", async () => {
    const world = createWorld();
    const instance = world.launch();
    const [{ volumeId }] = world.ec2.instance(instance).attachments;
    world.ec2.tag(volumeId, { 'ebs-reconciler:deployment': 'default' });
    await world.apply('root', { volumeId, attach: { instance }, mount: { path: '/srv', services: ['db'] } });
    await world.advance('1m');
    expect((await world.status('root')).reason).toBe('RootVolume');
    await world.call('detach', { name: 'root' });
    await world.apply('data', { ...mounted(instance), mount: { path: '/data', services: ['db'] } });
    await world.advance('10m');

    expect(world.hosts.services(instance)).toEqual(['db']);
  });
});

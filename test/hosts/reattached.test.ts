import { expect, it } from 'vitest';
import { served } from '../support/served.js';

it.each(['the same', 'another'])(
  'R10: unmounts a volume that a person attached again as %s device, although a stale read shows the gap',
  async (which) => {
    const { world, host, volumeId } = await served({ keepSnapshotFor: '0' });
    await world.advance('20m');
    const { device } = await world.status('data');
    world.hosts.unmount(volumeId);
    world.ec2.detach(volumeId);
    await world.until(() => world.ec2.volume(volumeId).state === 'available');
    let gap = null;
    world.onCall('DescribeVolumes', async (proceed) => {
      gap = await proceed();
      return gap;
    });
    await world.until(() => gap);
    world.ec2.attach(volumeId, host, { device: which === 'the same' ? device : '/dev/sdz' });
    await world.until(() => world.hosts.mountOf(volumeId));
    await world.advance('10s');

    world.onCall('DescribeVolumes', async () => gap);
    await world.delete('data', { detach: true });
    await world.advance('30m');
    expect(world.ec2.volume(volumeId)).toBeUndefined();
    const steps = world.cloud.journal.map(({ action }) => action);
    expect(steps.slice(steps.lastIndexOf('Mount')).filter((step) => /^(Unmount|DetachVolume)$/.test(step))[0]).toBe(
      'Unmount',
    );
  },
);

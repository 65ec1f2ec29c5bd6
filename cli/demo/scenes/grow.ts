import type { Scene } from '../stage.js';

export const grow: Scene = {
  title: 'Grow it',
  async play(stage) {
    const before = await stage.ec2.only('data');
    await stage.ebsctl('grow data --to 20Gi');
    await stage.settle('data');

    const { id, sizeGiB, instanceId } = await stage.ec2.only('data');
    const isSame = id === before.id && instanceId === before.instanceId;
    stage.check(isSame && sizeGiB === 20, 'The same volume has 20 GiB, and is still attached.');
  },
};

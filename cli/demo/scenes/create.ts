import type { Scene } from '../stage.js';

export const create: Scene = {
  title: 'Declare a volume',
  async play(stage) {
    await stage.ebsctl('apply -f examples/demo/data.yaml');
    await stage.settle('data');

    const { id, sizeGiB, state } = await stage.ec2.only('data');
    stage.check(sizeGiB === 10 && state === 'available', `EC2 has ${id}, of 10 GiB.`);
  },
};

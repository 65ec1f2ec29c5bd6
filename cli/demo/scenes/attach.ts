import type { Scene } from '../stage.js';

export const attach: Scene = {
  title: 'Attach it',
  async play(stage) {
    const host = stage.ec2.launch();
    await stage.ebsctl(`attach data --instance ${host}`);
    await stage.settle('data');

    stage.check((await stage.ec2.only('data')).instanceId === host, `EC2 shows it attached to ${host}.`);
  },
};

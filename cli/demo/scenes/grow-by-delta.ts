import type { Scene } from '../stage.js';

export const growByDelta: Scene = {
  title: 'Grow by a difference, from a pool',
  async play(stage) {
    await stage.ebsctl('apply -f examples/demo/pool.yaml');
    await stage.settle('reports');
    await stage.ebsctl('grow reports --by 10Gi --request-id ticket-42');
    stage.say('A script sends the same request again.');
    await stage.ebsctl('grow reports --by 10Gi --request-id ticket-42');
    await stage.settle('reports');

    stage.check(
      (await stage.ec2.only('reports')).sizeGiB === 50,
      'It went from 40 to 50 GiB: the request counted once.',
    );
  },
};

import type { Scene } from '../stage.js';

export const failure: Scene = {
  title: 'Roll back a volume that cannot be created',
  async play(stage) {
    stage.say('This volume asks for the rest of the pool, with a KMS key that is disabled.');
    stage.sandbox.cloud.ec2.setKeyState('alias/retired', 'disabled');
    await stage.ebsctl('apply -f examples/demo/doomed.yaml');
    await stage.settle('doomed', 1);
    await stage.until('the pool has room', async () => (await stage.client.get('Pool', 'team')).status.usedGiB === 50);
    await stage.ebsctl('get pool team');
    stage.check((await stage.ec2.named('doomed')).length === 0, 'It left no volume behind.');

    await stage.ebsctl('grow reports --by 50Gi');
    await stage.settle('reports');
    stage.check((await stage.ec2.only('reports')).sizeGiB === 100, 'Its 50 GiB went to another volume.');
  },
};

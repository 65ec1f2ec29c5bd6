import { afterAll, expect } from 'vitest';
import { QUIRK_CHOICES } from '../../sandbox/model/cloud.js';
import { serve, setUp } from '../model/support.js';
import { openAccount } from './ec2-account.js';
import { ec2Contract } from './ec2-suite.js';

const otherAnswers = Object.fromEntries(Object.entries(QUIRK_CHOICES).map(([name, choices]) => [name, choices[1]]));

for (const [name, options] of [
  ['the model', {}],
  ['the model with every quirk turned, and empty pages', { quirks: otherAnswers, faults: { emptyPage: 0.3 } }],
]) {
  const { cloud, advance, now } = setUp(options);
  const bystander = cloud.ec2.seedVolume();
  const server = await serve(cloud);

  ec2Contract(name, openAccount({ connection: server.clientConfig, pause: advance, now, imageId: 'ami-12345678' }));

  afterAll(async () => {
    await server.close();
    expect(cloud.ec2.volumes({ roots: true }).map(({ id }) => id)).toEqual([bystander]);
    expect([...cloud.ec2.snapshots(), ...cloud.ec2.instances()]).toEqual([]);
  });
}

import { expect, it, vi } from 'vitest';
import { hostTag } from '../../functions/core/ebs/tags.js';
import { VERSION } from '../../functions/core/reconcile/settings.js';
import { page, standIn, volume } from './stand-in.js';

it.each([
  ['3.2.9999.0', 1],
  ['3.3.987.0', 1],
  ['3.3.2746.0', 0],
  ['3.3.10000.0', 0],
  ['4.0.0.0', 0],
  [undefined, 0],
])('doctor judges the SSM agent %s with exit code %i', async (AgentVersion, code) => {
  const { cloud, ebsctl } = await standIn({
    status: () => ({ deployment: 'default', version: VERSION, formatVersion: 1 }),
    list: () => page(volume('data', {}, {}, { attach: { instance }, mount: { path: '/data' } })),
  });
  const instance = cloud.ec2.launch({ tags: { [hostTag('default')]: 'true' } });
  const call = cloud.call.bind(cloud);
  vi.spyOn(cloud, 'call').mockImplementation((...request) => {
    const output = call(...request);
    for (const each of output.InstanceInformationList ?? []) each.AgentVersion = AgentVersion;
    return output;
  });

  const result = await ebsctl('doctor');
  expect(result.code).toBe(code);
  expect(result.stdout.includes(`--document-name AWS-UpdateSSMAgent --instance-ids ${instance}`)).toBe(code === 1);
});

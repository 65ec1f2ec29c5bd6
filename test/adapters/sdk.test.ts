import { DescribeVolumesCommand, EC2Client } from '@aws-sdk/client-ec2';
import { afterEach, beforeEach, expect, it } from 'vitest';
import { createEc2 } from '../../functions/aws/ec2.js';
import { createHosts } from '../../functions/aws/hosts.js';
import { connect } from '../../functions/aws/sdk/connection.js';
import { connectEc2 } from '../../functions/aws/sdk/ec2.js';
import { connectSsm } from '../../functions/aws/sdk/ssm.js';
import { Cloud } from '../../sandbox/model/cloud.js';
import { createModelServices } from '../../sandbox/wire/model.js';
import { serve } from '../sandbox/serve.js';

let cloud: Cloud;
let server: Awaited<ReturnType<typeof serve>>;

beforeEach(async () => {
  cloud = new Cloud({ now: Date.now, random: () => 0.5 });
  server = await serve(createModelServices(cloud, () => {}));
});
afterEach(() => server.close());

function once(fault) {
  let calls = 0;
  server.gateway.interceptors.add(() => (calls++ === 0 ? fault : undefined));
}

it.each([
  [{ loseReply: true }, 'outcomeUnknown', 1],
  [{ fail: { code: 'InternalError', status: 500 } }, 'outcomeUnknown', 0],
  [{ fail: { code: 'RequestLimitExceeded', status: 503 } }, 'throttled', 0],
])('never repeats an EC2 mutation after %j (R12)', async (fault, kind, snapshots) => {
  const action = { type: 'CreateSnapshot', volumeId: cloud.ec2.seedVolume(), description: '', tags: {} } as const;
  once(fault);
  expect(await createEc2(connectEc2(server.connection)).perform(action)).toMatchObject({ failure: { kind } });
  expect(cloud.ec2.snapshots()).toHaveLength(snapshots);
});

it('never repeats a command whose reply was lost (R12)', async () => {
  const request = { operation: 'unmount', volumeId: cloud.ec2.seedVolume(), device: '/dev/sdf' } as const;
  once({ loseReply: true });
  const hosts = createHosts(connectSsm(server.connection), 'ebs-reconciler-default-host');
  const outcome = await hosts.send([cloud.ec2.launch()], request, { sequence: 1, deadline: Date.now() + 60_000 });
  expect(outcome).toMatchObject({ failure: { kind: 'outcomeUnknown' } });
  expect(cloud.counts.calls.SendCommand).toBe(1);
});

it('repeats a read', async () => {
  once({ loseReply: true });
  expect(await createEc2(connectEc2(server.connection)).zones()).toEqual(cloud.config.zones);
});

it.each([
  { maxAttempts: 1, attemptTimeoutMs: 20, totalTimeoutMs: 600_000 },
  { maxAttempts: 1, attemptTimeoutMs: 600_000, totalTimeoutMs: 20 },
])('gives up on a call that is never answered, with %j (R12)', async (patience) => {
  server.gateway.interceptors.add(() => new Promise(() => {}));
  const call = connect((config) => new EC2Client(config), server.connection, {
    DescribeVolumes: [DescribeVolumesCommand, patience],
  });
  await expect(createEc2(call).volumes({})).rejects.toMatchObject({ failure: { kind: 'outcomeUnknown' } });
});

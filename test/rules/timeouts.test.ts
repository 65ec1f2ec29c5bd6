import { setTimeout as sleep } from 'node:timers/promises';
import { DescribeVolumesCommand, EC2Client } from '@aws-sdk/client-ec2';
import { expect, it, onTestFinished } from 'vitest';
import { connect } from '../../functions/aws/sdk/connection.js';
import { Cloud } from '../../sandbox/model/cloud.js';
import { createModelServices } from '../../sandbox/wire/model.js';
import { serve } from '../sandbox/serve.js';

/** It turns a hang into a failed assertion, and is waited out only then. */
const HUNG_AFTER_MS = 30_000;

it.each([
  ['an attempt', { maxAttempts: 1, attemptTimeoutMs: 20, totalTimeoutMs: 600_000 }],
  ['a whole request', { maxAttempts: 1, attemptTimeoutMs: 600_000, totalTimeoutMs: 20 }],
])('ends %s that gets no answer (R12)', async (_what, patience) => {
  const server = await serve(createModelServices(new Cloud({ now: Date.now, random: () => 0.5 }), () => {}));
  onTestFinished(() => server.close());
  server.gateway.interceptors.add(() => new Promise(() => {}));
  const call = connect((config) => new EC2Client(config), server.connection, {
    DescribeVolumes: [DescribeVolumesCommand, patience],
  });
  const ended = call('DescribeVolumes', {}).catch(({ name }) => name);
  expect(await Promise.race([ended, sleep(HUNG_AFTER_MS, 'hung', { ref: false })])).toMatch(/Timeout|Abort/);
});

import { setTimeout as sleep } from 'node:timers/promises';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { SFNClient } from '@aws-sdk/client-sfn';
import { fromEnv } from '@aws-sdk/credential-provider-env';
import { WAITER_VARIABLE } from './contract.js';
import { createHandler } from './handler.js';
import { invokeWith, respond, startWaiterWith } from './transport.js';

// Lambda drops idle connections while a function is frozen, so we keep no connection open for a later call.
const config = () => ({
  credentials: fromEnv(),
  requestHandler: { httpAgent: { keepAlive: false }, httpsAgent: { keepAlive: false } },
});

export const handler = createHandler({
  invoke: invokeWith(new LambdaClient({ ...config(), maxAttempts: 1 })),
  startWaiter: startWaiterWith(new SFNClient(config()), process.env[WAITER_VARIABLE]),
  respond,
  clock: { now: Date.now, sleep },
});

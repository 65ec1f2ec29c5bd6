import { setTimeout as sleep } from 'node:timers/promises';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { fromEnv } from '@aws-sdk/credential-provider-env';
import { createHandler } from './handler.js';
import { invokeWith, respond } from './transport.js';

export const handler = createHandler({
  invoke: invokeWith(new LambdaClient({ credentials: fromEnv(), maxAttempts: 1 })),
  respond,
  clock: { now: Date.now, sleep },
});

import { setTimeout as sleep } from 'node:timers/promises';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { createHandler } from './handler.js';
import { invokeWith, respond } from './transport.js';

export const handler = createHandler({
  invoke: invokeWith(new LambdaClient({ maxAttempts: 1 })),
  respond,
  clock: { now: Date.now, sleep },
});

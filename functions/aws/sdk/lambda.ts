import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import type { LambdaApi, LambdaCall } from '../worker.js';
import { type Connection, connect, SAFE_TO_REPEAT } from './connection.js';

export function connectLambda(connection: Connection): LambdaCall {
  return connect<LambdaApi>((config) => new LambdaClient(config), connection, {
    Invoke: [InvokeCommand, SAFE_TO_REPEAT],
  });
}

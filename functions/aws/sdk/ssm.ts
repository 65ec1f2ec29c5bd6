import { GetCommandInvocationCommand, SendCommandCommand, SSMClient } from '@aws-sdk/client-ssm';
import type { SsmApi, SsmCall } from '../hosts.js';
import { type Connection, connect, ONE_TRY, SAFE_TO_REPEAT } from './connection.js';

export function connectSsm(connection: Connection): SsmCall {
  return connect<SsmApi>((config) => new SSMClient(config), connection, {
    // R12: the SDK repeats no SSM command. Mutation: use [it[0], SAFE_TO_REPEAT].
    SendCommand: [SendCommandCommand, ONE_TRY],
    GetCommandInvocation: [GetCommandInvocationCommand, SAFE_TO_REPEAT],
  });
}

import { InvokeCommand, type LambdaClient } from '@aws-sdk/client-lambda';
import { type SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { MINUTE, SECOND } from '../core/util/time.js';
import type { Dependencies } from './handler.js';

const INVOKE_TIMEOUT_MS = 2 * MINUTE;
const START_TIMEOUT_MS = 5 * SECOND;
const RESPOND_TIMEOUT_MS = 5 * SECOND;

export const invokeWith =
  (lambda: LambdaClient): Dependencies['invoke'] =>
  async (FunctionName, request) => {
    const command = new InvokeCommand({ FunctionName, Payload: JSON.stringify(request) });
    const reply = await lambda.send(command, { abortSignal: AbortSignal.timeout(INVOKE_TIMEOUT_MS) });
    const text = new TextDecoder().decode(reply.Payload);
    if (reply.FunctionError) throw new Error(`The API failed: ${text}`);
    return JSON.parse(text);
  };

export const startWaiterWith =
  (stepFunctions: SFNClient, stateMachineArn: string | undefined): Dependencies['startWaiter'] =>
  async (name, task) => {
    const command = new StartExecutionCommand({ stateMachineArn, name, input: JSON.stringify(task) });
    await stepFunctions.send(command, { abortSignal: AbortSignal.timeout(START_TIMEOUT_MS) }).catch((error: Error) => {
      // The execution exists if an earlier StartExecution worked and its reply was lost, or if Lambda delivered
      // CloudFormation's event twice. Either way, the state machine has the task.
      if (error.name !== 'ExecutionAlreadyExists') throw error;
    });
  };

export const respond: Dependencies['respond'] = async (url, body) => {
  // The URL is presigned without a content type, and fetch adds a content type to a text body. So we send bytes.
  const bytes = new TextEncoder().encode(body);
  const reply = await fetch(url, {
    method: 'PUT',
    headers: { connection: 'close' },
    body: bytes,
    signal: AbortSignal.timeout(RESPOND_TIMEOUT_MS),
  });
  if (!reply.ok) throw new Error(`CloudFormation refused the answer with HTTP ${reply.status}.`);
};

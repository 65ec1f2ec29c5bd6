import type { Call } from './call.js';

export interface LambdaApi {
  Invoke: [{ FunctionName: string; InvocationType: 'Event' }, object];
}
export type LambdaCall = Call<LambdaApi>;

export function createWorkerStarter(call: LambdaCall, functionName: string): () => Promise<void> {
  return async () => {
    await call('Invoke', { FunctionName: functionName, InvocationType: 'Event' });
  };
}

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it, onTestFinished } from 'vitest';
import { classify } from '../../functions/aws/errors.js';
import { startSandbox } from '../../sandbox/index.js';
import { bundleFunctions } from '../../scripts/build/bundles.js';
import { openDynamoStore, storeSuite } from '../contract/store-suite.js';
import { startMoto } from './moto.js';

const moto = await startMoto();

storeSuite('moto', () => openDynamoStore(moto.url));

// The build takes the error classes out of the SDK, and a conflict is known by an error's name and fields.
describe('the SDK as the build trims it', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'ebs-trimmed-sdk-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  await bundleFunctions(folder, [{ in: 'test/interop/trimmed-sdk.ts', out: 'sdk' }]);
  const sdk = await import(join(folder, 'lambda', 'sdk.mjs'));

  storeSuite('moto', async () =>
    Object.assign(await openDynamoStore(moto.url), { call: sdk.connectDynamo(moto.connection) }),
  );

  it("keeps the code and message of SSM's and Lambda's errors", async () => {
    const failureOf = (call, action, input) => call(action, input).catch((error) => classify(action, error));
    // moto words this error in XML, which no SSM client reads.
    const sandbox = await startSandbox();
    onTestFinished(() => sandbox.close());
    const unknown = { CommandId: '3b8f5a21-6c4e-4f0a-a1d2-90e7c6b5d4f3', InstanceId: 'i-0f1e2d3c4b5a69788' };
    const ssm = sdk.connectSsm(sandbox.aws);
    expect(await failureOf(ssm, 'GetCommandInvocation', unknown)).toMatchObject({
      kind: 'notFound',
    });
    expect(await failureOf(sdk.connectLambda(moto.connection), 'Invoke', { FunctionName: 'none' })).toMatchObject({
      code: 'ResourceNotFoundException',
      message: expect.stringContaining('Function not found'),
    });
  });
});

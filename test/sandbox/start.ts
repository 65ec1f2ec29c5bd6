import { expect, onTestFinished } from 'vitest';
import { startSandbox } from '../../sandbox/index.js';

/** The denials that show a permission to be missing, each once, as `FUNCTION ACTION RESOURCE`. */
export const denied = (sandbox) => [
  ...new Set(
    sandbox.denials
      .filter(({ isResourceGone }) => !isResourceGone)
      .map(({ functionName, action, resource }) => `${functionName} ${action} ${resource}`),
  ),
];

/**
 * A sandbox that closes with the test. The engine outlives most denials, so any that the test has not named to
 * `expectDenials` fails it then.
 */
export async function startForTest(options = {}) {
  const sandbox = await startSandbox({ seed: 1, ...options });
  const expected = [];
  onTestFinished(async () => {
    await sandbox.close();
    expect(denied(sandbox), 'calls that IAM denied').toEqual(expected);
  });
  return Object.assign(sandbox, { expectDenials: (...denials) => void expected.push(...denials) });
}

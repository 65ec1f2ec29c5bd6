import type { Context } from '../context.js';
import { play } from '../demo/play.js';
import { forgetAwsSettings } from '../offline.js';

export async function run(_options: object, context: Context): Promise<void> {
  forgetAwsSettings();
  const { startSandbox } = await import('../../sandbox/index.js');
  const sandbox = await startSandbox({ seed: 1 });
  try {
    await play(sandbox, context);
  } finally {
    await sandbox.close();
  }
}

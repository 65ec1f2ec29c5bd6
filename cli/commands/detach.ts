import { volumeName } from '../arguments.js';
import type { Context } from '../context.js';
import { ready } from '../waiting/goals.js';
import { awaited, type WaitOptions, waiterFor } from '../waiting/waiter.js';

interface Options extends WaitOptions {
  name: string;
  force?: boolean;
  yes?: boolean;
}

export async function run(options: Options, context: Context): Promise<void> {
  const name = volumeName(options.name);
  const waiter = waiterFor(options, context);
  if (options.force) {
    await context.confirm(`Detach volume/${name} by force, which can lose unwritten data?`, options.yes);
  }
  const volume = await (await context.client()).detach({ name, force: options.force });
  context.out.line(`volume/${name} detaching`);
  await waiter?.until([awaited(volume)], { ...ready, word: 'detached' });
}

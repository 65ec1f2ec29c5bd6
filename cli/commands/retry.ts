import { volumeName } from '../arguments.js';
import type { Context } from '../context.js';
import { ready } from '../waiting/goals.js';
import { awaited, type WaitOptions, waiterFor } from '../waiting/waiter.js';

export async function run(options: WaitOptions & { name: string }, context: Context): Promise<void> {
  const name = volumeName(options.name);
  const waiter = waiterFor(options, context);
  const volume = await (await context.client()).retry({ name });
  context.out.line(`volume/${name} retrying`);
  await waiter?.until([awaited(volume)], ready);
}

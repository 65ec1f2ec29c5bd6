import { volumeName } from '../arguments.js';
import type { Context } from '../context.js';
import { ready } from '../waiting/goals.js';
import { awaited, type WaitOptions, waiterFor } from '../waiting/waiter.js';

export async function run(options: WaitOptions & { name: string; instance: string }, context: Context): Promise<void> {
  const name = volumeName(options.name);
  const waiter = waiterFor(options, context);
  const volume = await (await context.client()).attach({ name, instance: options.instance });
  context.out.line(`volume/${name} attaching to ${options.instance}`);
  await waiter?.until([awaited(volume)], ready);
}

import { volumeName } from '../arguments.js';
import type { Context } from '../context.js';
import { ready } from '../waiting/goals.js';
import { awaited, type WaitOptions, waiterFor } from '../waiting/waiter.js';

export async function run(
  options: WaitOptions & { name: string; as: string; zone?: string },
  context: Context,
): Promise<void> {
  const request = { name: volumeName(options.name), as: volumeName(options.as), zone: options.zone };
  const waiter = waiterFor(options, context);
  const { volume, message } = await (await context.client()).clone(request);
  context.out.line(message);
  await waiter?.until([awaited(volume)], ready);
}

import type { Context } from '../context.js';
import { declare, readDeclaration } from '../declare.js';
import { ready } from '../waiting/goals.js';
import { type WaitOptions, waiterFor } from '../waiting/waiter.js';

export async function run(options: WaitOptions & { file: string[]; zone?: string }, context: Context): Promise<void> {
  const waiter = waiterFor(options, context);
  const applied = await declare(await readDeclaration(options, context), context);
  await waiter?.until(applied, ready);
}

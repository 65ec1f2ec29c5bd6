import { volumeName } from '../arguments.js';
import type { Context } from '../context.js';

export async function run(options: { name: string }, context: Context): Promise<void> {
  const name = volumeName(options.name);
  context.out.line((await (await context.client()).release({ name })).message);
}

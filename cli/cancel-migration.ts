import type { Context } from './context.js';
import { migrated } from './waiting/goals.js';
import { awaited, type Waiter } from './waiting/waiter.js';

/** `--cancel` of `shrink`, `move` and `restore`. It keeps the original, so it asks nothing. */
export async function cancelMigration(name: string, waiter: Waiter | undefined, context: Context): Promise<void> {
  const { volume, message } = await (await context.client()).cancel({ name });
  context.out.line(message);
  await waiter?.until([awaited(volume)], migrated(volume, 'back as it was', 'Cancelled'));
}

import { volumeName } from '../arguments.js';
import { cancelMigration } from '../cancel-migration.js';
import type { Context } from '../context.js';
import { migrated } from '../waiting/goals.js';
import { awaited, type WaitOptions, waiterFor } from '../waiting/waiter.js';

interface Options extends WaitOptions {
  name: string;
  snapshot?: string;
  zone?: string;
  as?: string;
  cancel?: boolean;
}

export async function run(options: Options, context: Context): Promise<void> {
  const name = volumeName(options.name.replace(/^trash\//, ''));
  const waiter = waiterFor(options, context);
  if (options.cancel) return cancelMigration(name, waiter, context);

  const client = await context.client();
  const { volume, message } = await client.restore({
    name,
    snapshot: options.snapshot,
    zone: options.zone,
    as: options.as,
  });
  context.out.line(message);
  if (volume) await waiter?.until([awaited(volume)], migrated(volume, 'restored'));
}

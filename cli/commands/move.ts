import { volumeName } from '../arguments.js';
import { cancelMigration } from '../cancel-migration.js';
import type { Context } from '../context.js';
import { UsageError } from '../errors.js';
import { migrated } from '../waiting/goals.js';
import { awaited, type WaitOptions, waiterFor } from '../waiting/waiter.js';

interface Options extends WaitOptions {
  name: string;
  zone?: string;
  cancel?: boolean;
  yes?: boolean;
}

export async function run(options: Options, context: Context): Promise<void> {
  const { zone } = options;
  const name = volumeName(options.name);
  const waiter = waiterFor(options, context);
  if (options.cancel) return cancelMigration(name, waiter, context);
  if (!zone) throw new UsageError('Name the destination with --zone ZONE.');

  const client = await context.client();
  context.err.line((await client.move({ name, zone, dryRun: true })).message);
  await context.confirm(`Move volume/${name} to ${zone}?`, options.yes);

  const { volume } = await client.move({ name, zone });
  context.out.line(`volume/${name} moving to ${zone}`);
  await waiter?.until([awaited(volume)], migrated(volume, 'moved'));
}

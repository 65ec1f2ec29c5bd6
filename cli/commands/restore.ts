import { ApiError } from '../../functions/core/api/errors.js';
import type { RequestOf, ResultOf } from '../../functions/core/api/operations.js';
import { volumeName } from '../arguments.js';
import { cancelMigration } from '../cancel-migration.js';
import type { Client } from '../client.js';
import type { Context } from '../context.js';
import { migrated } from '../waiting/goals.js';
import { awaited, type WaitOptions, waiterFor } from '../waiting/waiter.js';

interface Options extends WaitOptions {
  name: string;
  snapshot?: string;
  zone?: string;
  as?: string;
  undo?: boolean;
  cancel?: boolean;
  yes?: boolean;
}

/** Returns undefined if the deployment is too old to preview a restore. Such a version has no `confirm` either. */
async function preview(client: Client, request: RequestOf<'restore'>): Promise<ResultOf<'restore'> | undefined> {
  try {
    return await client.restore({ ...request, dryRun: true });
  } catch (error) {
    if (error instanceof ApiError && error.code === 'Invalid' && error.message.startsWith('dryRun:')) return undefined;
    throw error;
  }
}

export async function run(options: Options, context: Context): Promise<void> {
  const name = volumeName(options.name.replace(/^trash\//, ''));
  const waiter = waiterFor(options, context);
  if (options.cancel) return cancelMigration(name, waiter, context);

  const client = await context.client();
  const { snapshot, zone, as, undo } = options;
  const request = { name, snapshot, zone, as, undo };
  // Only `--snapshot` and `--undo` can replace a volume that is in service, so only they need a preview.
  const plan = snapshot || undo ? await preview(client, request) : undefined;
  const asks = plan?.replaces !== undefined && !options.yes && (context.isInteractive || plan.needsConfirm);
  if (asks) context.err.line(plan.message);
  for (const warning of plan?.warnings ?? []) context.err.line(`Warning: ${warning}`, 'yellow');
  if (asks) {
    const what = `${plan.needsConfirm ? 'the protected ' : ''}volume/${name}`;
    await context.confirm(`Replace ${plan.replaces}, the data of ${what}?`, false);
  }

  const { volume, message, warnings } = await client.restore({ ...request, confirm: plan?.needsConfirm });
  if (!plan) for (const warning of warnings ?? []) context.err.line(`Warning: ${warning}`, 'yellow');
  context.out.line(message);
  if (volume) await waiter?.until([awaited(volume)], migrated(volume, 'restored'));
}

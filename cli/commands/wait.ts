import type { Context } from '../context.js';
import { UsageError } from '../errors.js';
import { resolveTargets } from '../kind-or-volume.js';
import { deleted, failed, ready } from '../waiting/goals.js';
import { Waiter } from '../waiting/waiter.js';

const GOALS = { ready, deleted, failed };

interface Options {
  names: string[];
  for: keyof typeof GOALS;
  timeout: string;
}

export async function run(options: Options, context: Context): Promise<void> {
  const targets = await resolveTargets(options.names, context);
  if (options.for !== 'deleted' && targets.some(({ kind }) => kind === 'Trash')) {
    throw new UsageError(`A trash entry never becomes ${options.for}. Use --for deleted.`);
  }
  await new Waiter(options.timeout, context).until(targets, GOALS[options.for]);
}

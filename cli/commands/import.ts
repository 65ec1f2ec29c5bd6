import { API_VERSION, type Manifest } from '../../functions/core/api/spec.js';
import { checkVolumeId } from '../arguments.js';
import type { Context } from '../context.js';
import { type Declaration, declare } from '../declare.js';
import { CliError } from '../errors.js';
import { ready } from '../waiting/goals.js';
import { awaited, type WaitOptions, waiterFor } from '../waiting/waiter.js';

export async function run(options: WaitOptions & { volumeId: string; name: string }, context: Context): Promise<void> {
  const { name } = options;
  const volumeId = checkVolumeId(options.volumeId);
  const waiter = waiterFor(options, context);

  // An apply replaces the whole spec, which would drop an existing record's attachment and mount. So we check first
  // whether the record exists.
  const [existing] = await (await context.client()).list('Volume', { names: [name] });
  if (existing) {
    if ((existing.status.volumeId ?? existing.spec.volumeId) !== volumeId || existing.status.phase === 'Deleting') {
      throw new CliError(`The name ${name} is taken. Choose another --name.`);
    }
    context.out.line(`volume/${name} unchanged`);
    return waiter?.until([awaited(existing)], ready);
  }

  const manifest: Manifest = { apiVersion: API_VERSION, kind: 'Volume', metadata: { name }, spec: { volumeId } };
  const declaration: Declaration = {
    documents: [manifest],
    manifests: [manifest],
    warnings: [],
    locate: (problem) => problem.message,
  };
  const applied = await declare(declaration, context);
  await waiter?.until(applied, ready);
}

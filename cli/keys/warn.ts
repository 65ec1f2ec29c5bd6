import type { Applied } from '../../functions/core/api/operations.js';
import type { Manifest } from '../../functions/core/api/spec.js';
import { SECOND } from '../../functions/core/util/time.js';
import { labelOf } from '../arguments.js';
import type { Context } from '../context.js';
import { keyNeeds } from './needs.js';

/** An apply needs only Lambda, so it must not wait long for a network that does not reach EC2. */
const TIMEOUT_MS = 5 * SECOND;

/** Only a warning: a key's own policy can allow the deployment too, and the volumes recover once the key is added. */
export async function warnOfMissingKeys(manifests: Manifest[], applied: Applied[], context: Context): Promise<void> {
  const changed = new Set(applied.filter(({ change }) => change !== 'unchanged').map(labelOf));
  const wanted = manifests.filter(
    ({ kind, metadata }) => kind === 'Pool' || changed.has(labelOf({ kind, name: metadata.name })),
  );
  try {
    const client = await context.client();
    const needs = await keyNeeds(wanted, client);
    if (needs.length === 0) return;
    const { explainMissingKey, findMissingKeys } = await import('./missing.js');
    const allowedKeys = async () => (await client.status()).kmsKeys;
    const missing = await findMissingKeys(needs, context, {
      allowedKeys,
      abortSignal: AbortSignal.timeout(TIMEOUT_MS),
    });
    for (const { cause, fix } of missing?.map(explainMissingKey) ?? []) {
      context.err.line(`Warning: ${cause}\n${fix}`, 'yellow');
    }
  } catch {
    // The records are stored, and callers with only `grantWrite` cannot read EC2. `doctor` says what it could not check.
  }
}

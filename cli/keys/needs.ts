import { effectiveSpec } from '../../functions/core/api/effective-spec.js';
import type { Manifest, VolumeSpec } from '../../functions/core/api/spec.js';
import type { PoolSpec } from '../../functions/core/kinds/pool/spec.js';
import type { Client } from '../client.js';

/** What decides which KMS keys one volume of a record needs. */
export interface KeyNeed extends Pick<VolumeSpec, 'volumeId' | 'kmsKeyId' | 'fromSnapshot' | 'encrypted'> {
  /** The record's name. */
  name: string;
}

/**
 * Returns the needs of the volumes and sets among `manifests`. A volume's pool may supply its key, so we look for the
 * pool in `manifests` first, and then in the deployment.
 */
export async function keyNeeds(manifests: Manifest[], client: Client): Promise<KeyNeed[]> {
  const volumes = manifests.flatMap(({ kind, metadata: { name }, spec }): { name: string; spec: VolumeSpec }[] => {
    if (kind === 'VolumeSet') return Object.values(spec.templates).map((template) => ({ name, spec: template }));
    return kind === 'Volume' ? [{ name, spec }] : [];
  });
  const pools = new Map<string | undefined, PoolSpec>();
  for (const each of manifests) if (each.kind === 'Pool') pools.set(each.metadata.name, each.spec);
  // An existing volume has its key already, whatever its pool says.
  const names = new Set(
    volumes.flatMap(({ spec }) => (spec.volumeId || pools.has(spec.pool) ? [] : (spec.pool ?? []))),
  );
  if (names.size > 0) {
    for (const { metadata, spec } of await client.list('Pool', { names: [...names] })) pools.set(metadata.name, spec);
  }
  return volumes.map(({ name, spec }) => {
    const { kmsKeyId, fromSnapshot, encrypted } = effectiveSpec({ spec, defaults: pools.get(spec.pool)?.defaults });
    return { name, volumeId: spec.volumeId, kmsKeyId, fromSnapshot, encrypted };
  });
}

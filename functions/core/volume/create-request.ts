import type { CreateRequest } from '../calls.js';
import { hash } from '../equal.js';
import { fitPerformance } from '../limits.js';
import type { Volume } from '../records/volume.js';
import { DEFAULTS } from '../spec.js';
import { TAG } from '../tags.js';
import type { Observed } from '../world.js';
import { chargedGiB } from './charge.js';
import { zoneOf } from './choose-host.js';
import { effectiveSpec, wantedTags } from './spec.js';

/** The spec's, else the host's, else one of the pool's, else one of the region's. */
function pickZone(volume: Volume, seen: Observed): string | undefined {
  const fixed = zoneOf(volume);
  if (fixed) return fixed;
  if (volume.host) return seen.instance(volume.host.instanceId)?.zone;
  const zones = volume.zones?.length ? volume.zones : seen.zones();
  // The volumes of one ordinal must share a zone.
  const spread = volume.member ? hash(volume.member.set) + volume.member.ordinal : hash(volume.uid);
  return zones[spread % zones.length];
}

/** Undefined while the zone cannot be told. */
export function createRequest(volume: Volume, attempt: number, seen: Observed): CreateRequest | undefined {
  const zone = pickZone(volume, seen);
  if (!zone) return undefined;
  const spec = effectiveSpec(volume);
  const { restoreFrom } = volume;
  const base = restoreFrom?.performance ?? spec;
  const sizeGiB = chargedGiB(volume.charges) || undefined;
  const asked = { type: base.type ?? DEFAULTS.type, iops: base.iops, throughput: base.throughput };
  const { type, iops, throughput } = sizeGiB ? fitPerformance({ ...asked, sizeGiB }) : asked;
  const kmsKeyId = restoreFrom ? restoreFrom.kmsKeyId : spec.kmsKeyId;
  const encrypted = restoreFrom ? kmsKeyId !== undefined : spec.encrypted !== false;
  return {
    token: `${volume.uid}-${attempt}`,
    zone,
    type,
    sizeGiB,
    iops,
    throughput,
    // Never false: EC2 refuses that for an encrypted snapshot, and an account's default overrides it anyway.
    encrypted: encrypted || undefined,
    kmsKeyId,
    snapshotId: restoreFrom?.snapshotId ?? spec.fromSnapshot,
    tags: { ...wantedTags(volume), [TAG.deployment]: seen.settings.deployment, [TAG.attempt]: String(attempt) },
  };
}

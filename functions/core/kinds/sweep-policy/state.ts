import { DEFAULTS } from '../../api/spec.js';
import { isKept } from '../../disk/sweep-selector.js';
import { managingService } from '../../ebs/managing-service.js';
import type { SeenVolume } from '../../ebs/seen.js';
import { hasAllTags, hasTag, TAG } from '../../ebs/tags.js';
import type { Observed } from '../../reconcile/observed.js';
import type { Records } from '../../reconcile/records.js';
import { toMs } from '../../util/duration.js';
import type { Instant } from '../../util/time.js';
import type { SweepPolicy } from './record.js';

export const ripeAt = ({ spec }: SweepPolicy, sighting: Records['Sighting']): Instant =>
  sighting.createdAt + toMs(spec.unattachedFor ?? DEFAULTS.sweep.unattachedFor);

/** Whether the volume's tag names a record that is still looking for a volume, and so may be about to bind this one. */
function isAwaited(volume: SeenVolume, seen: Observed): boolean {
  const name = volume.tags[TAG.name];
  const record = name === undefined ? undefined : seen.record('Volume', name);
  return record !== undefined && (!record.disk || record.migration !== undefined);
}

export type SweepState =
  | 'Awaited'
  | 'ManagedByService'
  | 'OtherDeployment'
  | 'Kept'
  | 'InUse'
  | 'Watching'
  | 'Reported'
  | 'NeedsHandOver'
  | 'Marked';

/** Says what a policy does with a volume that it selects and that no record owns. */
export function sweepState(
  policy: SweepPolicy,
  volume: SeenVolume,
  sighting: Records['Sighting'] | undefined,
  seen: Observed,
  now: Instant,
): SweepState {
  const { deployment, takeOver } = seen.settings;
  const owner = volume.tags[TAG.deployment];
  if (volume.attachments.length > 0 || volume.state !== 'available') return 'InUse';
  if (managingService(volume)) return 'ManagedByService';
  if (owner !== undefined && owner !== deployment) return 'OtherDeployment';
  // A volume that a restore replaced may hold the only copy of later writes.
  if (isKept(volume) || hasTag(volume.tags, TAG.replacedBy)) return 'Kept';
  if (isAwaited(volume, seen)) return 'Awaited';
  const destroys = policy.spec.action === 'Destroy';
  if (destroys && owner === undefined && !takeOver.some((tags) => hasAllTags(volume.tags, tags)))
    return 'NeedsHandOver';
  if (!sighting || now < ripeAt(policy, sighting)) return 'Watching';
  return destroys ? 'Marked' : 'Reported';
}

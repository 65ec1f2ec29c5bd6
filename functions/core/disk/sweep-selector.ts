import type { VolumeSelector } from '../api/spec.js';
import { isSharedWithCluster } from '../ebs/managing-service.js';
import type { SeenVolume } from '../ebs/seen.js';
import { hasTag, TAG } from '../ebs/tags.js';

export const isKept = ({ tags }: SeenVolume): boolean => hasTag(tags, TAG.keep) || isSharedWithCluster(tags);

export function selects(
  { tags = {}, types, zones, unclaimed }: VolumeSelector,
  volume: SeenVolume,
  deployment: string,
): boolean {
  return (
    Object.entries(tags).every(
      ([key, value]) => hasTag(volume.tags, key) && (value === '*' || volume.tags[key] === value),
    ) &&
    (types?.includes(volume.type) ?? true) &&
    (zones?.includes(volume.zone) ?? true) &&
    (!unclaimed || volume.tags[TAG.deployment] === deployment)
  );
}

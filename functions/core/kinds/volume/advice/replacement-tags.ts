import { effectiveSpec } from '../../../api/effective-spec.js';
import type { SeenSnapshot, SeenVolume } from '../../../ebs/seen.js';
import { hasRoomFor, ROOM_ON_NEW_VOLUME } from '../../../ebs/tag-limits.js';
import { isPlainTag, TAG } from '../../../ebs/tags.js';
import type { Tags } from '../../../ebs/types.js';
import type { Volume } from '../model/record.js';

/**
 * A replacement gets the spec's tags, and also the tags that others put on the original, because backup plans and cost
 * reports find the volume by those.
 */
export function replacementTags(volume: Volume, original: SeenVolume | SeenSnapshot | undefined): Tags {
  const isOthers = (key: string) => !volume.disk?.tagKeys.includes(key) && isPlainTag(key);
  const others = Object.entries(original?.tags ?? {}).filter(([key]) => isOthers(key));
  return { ...Object.fromEntries(others), ...effectiveSpec(volume).tags };
}

/** How many tags must be removed before we can create the replacement and tag the original as replaced. */
export function excessTags(volume: Volume, original: SeenVolume): number {
  const onReplacement = Object.keys(replacementTags(volume, original)).length - ROOM_ON_NEW_VOLUME;
  return Math.max(onReplacement, hasRoomFor(original.tags, TAG.replacedBy) ? 0 : 1);
}

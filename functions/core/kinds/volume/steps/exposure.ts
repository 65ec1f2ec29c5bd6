import { effectiveSpec } from '../../../api/effective-spec.js';
import { done, type Step, update } from '../../../reconcile/decision.js';
import type { Volume } from '../model/record.js';

/** Without a mount of ours, whoever is on the host has had the raw device, whether or not we have seen the attach end. */
export function exposedByNow(volume: Volume): Volume['disk'] {
  const { disk, intent } = volume;
  if (!disk?.blank || disk.blank === 'exposed' || effectiveSpec(volume).mount) return disk;
  return disk.attaches.length > 0 || intent?.action.type === 'AttachVolume' ? { ...disk, blank: 'exposed' } : disk;
}

/** It comes before every step that can undo the attach or copy the volume. */
export const planExposure: Step<Volume> = (volume) => {
  const disk = exposedByNow(volume);
  return disk === volume.disk ? done() : update({ ...volume, disk });
};

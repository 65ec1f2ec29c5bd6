import { effectiveSpec } from '../../../api/effective-spec.js';
import { done, type Step, update } from '../../../reconcile/decision.js';
import { type Volume, withDisk } from '../model/record.js';

/**
 * If we attach a volume without a `mount`, anyone on the host can write to the raw device. So we mark the contents as
 * `attachedRaw`, even if we have not seen the attach finish.
 */
export function exposedByNow(volume: Volume): Volume {
  const { disk, intent } = volume;
  if ((disk?.contents !== 'blank' && disk?.contents !== 'maybeMounted') || effectiveSpec(volume).mount) return volume;
  const wasAttached = disk.attaches.length > 0 || intent?.action.type === 'AttachVolume';
  return wasAttached ? withDisk(volume, { ...disk, contents: 'attachedRaw' }) : volume;
}

/** This step comes before every step that can undo the attach or copy the volume. */
export const planExposure: Step<Volume> = (volume) => {
  const exposed = exposedByNow(volume);
  return exposed === volume ? done() : update(exposed);
};

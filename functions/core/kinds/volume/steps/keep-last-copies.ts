import { isUsable } from '../../../disk/refresh.js';
import { act, type Decision, done, update, wait } from '../../../reconcile/decision.js';
import type { Observed } from '../../../reconcile/observed.js';
import { type Instant, MINUTE } from '../../../util/time.js';
import { retainLeftovers } from '../../deletion/last-copy.js';
import { keepingTags } from '../../snapshot/tags.js';
import { earlierSnapshots } from '../advice/earlier-volumes.js';
import { lastExpiringSnapshot } from '../advice/recovery.js';
import { removalOf } from '../model/lifecycle.js';
import type { Volume } from '../model/record.js';

/**
 * R19: a record that is released, or deleted under `Retain`, must leave its data behind. If its volume is gone, the
 * data survives only in a migration's other volume or in our newest snapshot. Nothing would hold those once the record
 * is removed, so we mark them to be kept.
 */
export function planKeepLastCopies(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  const { disk } = volume;
  const removal = removalOf(volume);
  if (!disk || !removal || isUsable(disk.volumeId, seen)) return done();
  const also = retainLeftovers(volume, seen);
  if (also.length > 0) return update(volume, { also });
  const snapshot = lastExpiringSnapshot([...seen.snapshotsOf(disk.volumeId), ...earlierSnapshots(volume, seen)], seen);
  if (!snapshot) return done();
  const again = (removal.taggedKeepAt ?? -Infinity) + MINUTE;
  if (now < again) return wait('Tagging', `Keeping ${snapshot.id}, the last copy of ${volume.name}.`, { by: again });
  return act(
    { type: 'CreateTags', resourceId: snapshot.id, tags: keepingTags(snapshot) },
    { ...volume, lifecycle: { ...removal, taggedKeepAt: now } },
  );
}

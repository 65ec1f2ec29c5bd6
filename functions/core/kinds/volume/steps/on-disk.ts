import type { Disk } from '../../../disk/record.js';
import { type Decision, done, type Step, within } from '../../../reconcile/decision.js';
import type { Observed } from '../../../reconcile/observed.js';
import type { Instant } from '../../../util/time.js';
import { type Volume, withDisk } from '../model/record.js';

/** A step that changes only the disk, and has nothing to do until there is one. */
export function onDisk(
  plan: (disk: Disk, volume: Volume, seen: Observed, now: Instant) => Decision<Disk>,
): Step<Volume> {
  return (volume, seen, now) =>
    volume.disk ? within(plan(volume.disk, volume, seen, now), (disk) => withDisk(volume, disk)) : done();
}

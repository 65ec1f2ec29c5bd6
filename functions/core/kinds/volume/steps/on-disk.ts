import type { Disk } from '../../../disk/record.js';
import { type Decision, done, type Step, within } from '../../../reconcile/decision.js';
import type { Observed } from '../../../reconcile/observed.js';
import type { Instant } from '../../../util/time.js';
import { type Volume, withDisk } from '../model/record.js';

/** Wraps a step that changes only the record's `disk`. The step is done as long as the record has no disk. */
export function onDisk(
  plan: (disk: Disk, volume: Volume, seen: Observed, now: Instant) => Decision<Disk>,
): Step<Volume> {
  return (volume, seen, now) =>
    volume.disk ? within(plan(volume.disk, volume, seen, now), (disk) => withDisk(volume, disk)) : done();
}

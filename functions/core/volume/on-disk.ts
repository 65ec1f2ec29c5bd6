import { type Decision, done, type Step, within } from '../decision.js';
import type { Disk } from '../records/disk.js';
import type { Volume } from '../records/volume.js';
import type { Instant } from '../time.js';
import type { Observed } from '../world.js';

/** A step that changes only the disk, and has nothing to do until there is one. */
export function onDisk(
  plan: (disk: Disk, volume: Volume, seen: Observed, now: Instant) => Decision<Disk>,
): Step<Volume> {
  return (volume, seen, now) =>
    volume.disk ? within(plan(volume.disk, volume, seen, now), (disk) => ({ ...volume, disk })) : done();
}

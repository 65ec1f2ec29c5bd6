import { type Decision, update, within } from '../decision.js';
import { presentVolume } from '../disk/look.js';
import { planRelease } from '../disk/release.js';
import { planQuiet, planSnapshot, voided } from '../disk/snapshot.js';
import type { SnapshotSeries } from '../records/disposal.js';
import type { Volume } from '../records/volume.js';
import { DAY, type Instant } from '../time.js';
import { releaseTerms } from '../volume/release.js';
import type { Observed } from '../world.js';
import { atStage, giveUp, type Migrating, readySuccessor, switchTo } from './successor.js';

type Moving = Migrating<'move'>;

const withSeries = (volume: Moving, snapshots: SnapshotSeries): Moving => ({
  ...volume,
  migration: { ...volume.migration, snapshots },
});

function planStageSnapshot(volume: Moving, seen: Observed, now: Instant): Decision<Volume> {
  const { disk, migration, name } = volume;
  const terms = { name, description: `To move ${disk.volumeId} to ${migration.zone}, by ebs-reconciler`, keepMs: DAY };
  return within(planSnapshot(migration.snapshots, disk.volumeId, terms, seen, now), (next) => withSeries(volume, next));
}

export function planMove(volume: Moving, seen: Observed, now: Instant): Decision<Volume> {
  const { disk, migration } = volume;
  const attached = presentVolume(disk, seen).attachments.length > 0;
  const restart = (stage: Moving['migration']['stage']) =>
    update(atStage(withSeries(volume, voided(migration.snapshots)), stage, now));

  switch (migration.stage) {
    case 'snapshotting': {
      // Snapshots are incremental, so one taken in service leaves little for the one that the services wait for.
      const first = attached ? planStageSnapshot(volume, seen, now) : undefined;
      return !first || first.type === 'done' ? restart('detaching') : first;
    }
    case 'detaching': {
      const release = planRelease(disk, releaseTerms(volume, true), seen, now);
      const quiet = release.type === 'done' ? planQuiet(disk, now) : release;
      return quiet.type === 'done' ? restart('finalSnapshot') : within(quiet, (next) => ({ ...volume, disk: next }));
    }
    case 'finalSnapshot': {
      if (attached) return restart('detaching');
      const final = planStageSnapshot(volume, seen, now);
      return final.type === 'done' ? update(atStage(volume, 'creating', now)) : final;
    }
    case 'creating': {
      const { snapshotId: fromSnapshot, requestedAt = 0 } = migration.snapshots.current ?? {};
      if (!fromSnapshot || (disk.foreignAttachAt ?? 0) > requestedAt) {
        return giveUp(volume, `Someone attached ${disk.volumeId} after its last snapshot.`);
      }
      const successor = readySuccessor(
        volume,
        { zone: migration.zone, sizeGiB: disk.performance.sizeGiB, fromSnapshot },
        seen,
        now,
      );
      return 'kind' in successor ? switchTo(volume, successor, seen, now) : successor;
    }
  }
}

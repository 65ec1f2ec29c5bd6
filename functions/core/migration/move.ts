import { type Decision, update, type Wait, within } from '../decision.js';
import { presentVolume } from '../disk/look.js';
import { planRelease } from '../disk/release.js';
import { planQuiet, planSnapshot, snapshotsIn, voided } from '../disk/snapshot.js';
import { toMs } from '../duration.js';
import type { Reason } from '../reasons.js';
import type { SnapshotSeries } from '../records/disposal.js';
import type { Volume } from '../records/volume.js';
import { DEFAULTS } from '../spec.js';
import { DAY, type Instant, MINUTE } from '../time.js';
import { releaseTerms } from '../volume/release.js';
import { effectiveSpec } from '../volume/spec.js';
import type { Observed } from '../world.js';
import { atStage, giveUp, type Migrating, readySuccessor, switchTo } from './successor.js';

type Moving = Migrating<'move'>;

const withSeries = (volume: Moving, snapshots: SnapshotSeries): Moving => ({
  ...volume,
  migration: { ...volume.migration, snapshots },
});

/** A zone that is down shows as one of these, or as a stage that does not end. */
const SILENCE: Reason[] = ['AgentUnreachable', 'HostNotReady', 'DetachStuck', 'SnapshotFailed', 'CallFailed'];
const OVERDUE_MS = 30 * MINUTE;

function restoreCommand({ name, disk, migration }: Moving, seen: Observed): string {
  const [newest] = snapshotsIn(migration.snapshots, disk.volumeId, seen)
    .filter(({ state }) => state === 'completed')
    .sort((a, b) => b.startedAt - a.startedAt);
  return `ebsctl restore ${name} --snapshot ${newest?.id ?? 'ID'} --zone ${migration.zone}`;
}

export function withZoneHint(volume: Moving, stalled: Wait, seen: Observed, now: Instant): Wait {
  const { name, disk, migration } = volume;
  const silent = SILENCE.includes(stalled.reason) || now > migration.stageSince + OVERDUE_MS;
  // By the last stage, the old zone has done its part.
  if (!silent || migration.stage === 'creating') return stalled;
  const way = `ebsctl move ${name} --cancel, then: ${restoreCommand(volume, seen)}`;
  return { ...stalled, message: `${stalled.message} If ${disk.zone} does not answer, run: ${way}` };
}

/** One failure, however long the snapshot ran before it, is no reason to end a move. */
const SNAPSHOT_TRIES = 3;

function planStageSnapshot(volume: Moving, seen: Observed, now: Instant): Decision<Volume> {
  const { disk, migration, name } = volume;
  const setback = migration.snapshots.current ? undefined : volume.setbacks?.CreateSnapshot;
  const patientUntil = migration.stageSince + toMs(effectiveSpec(volume).giveUpAfter ?? DEFAULTS.giveUpAfter);
  // The services may be down meanwhile, so it cannot try for ever.
  if (setback && setback.count >= SNAPSHOT_TRIES && now >= patientUntil) {
    const cause = setback.reason === 'SnapshotFailed' ? `Snapshots of ${disk.volumeId} keep failing.` : setback.message;
    return giveUp(volume, `${cause} If ${disk.zone} does not answer, run: ${restoreCommand(volume, seen)}`);
  }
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
      const visited = (disk.foreignAttachAt ?? 0) >= migration.stageSince;
      if (attached || visited) return restart('detaching');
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

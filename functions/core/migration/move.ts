import { type Decision, update, type Wait, within } from '../decision.js';
import { presentVolume } from '../disk/look.js';
import { planRelease } from '../disk/release.js';
import { planQuiet, planSnapshot, voided } from '../disk/snapshot.js';
import { toMs } from '../duration.js';
import type { Reason } from '../reasons.js';
import type { SnapshotSeries } from '../records/disposal.js';
import type { Volume } from '../records/volume.js';
import { DEFAULTS } from '../spec.js';
import { DAY, type Instant, MINUTE, toIso } from '../time.js';
import { releaseTerms } from '../volume/release.js';
import { effectiveSpec } from '../volume/spec.js';
import type { Observed } from '../world.js';
import { whyNotMigrate } from './checks.js';
import { newestCompleted } from './history.js';
import {
  atStage,
  discardSuccessor,
  giveUp,
  type Migrating,
  readySuccessor,
  switchTo,
  UNWATCHED_MS,
} from './successor.js';

type Moving = Migrating<'move'>;

const withSeries = (volume: Moving, snapshots: SnapshotSeries): Moving => ({
  ...volume,
  migration: { ...volume.migration, snapshots },
});

/** A zone that is down shows as one of these, or as a stage that does not end. */
const SILENCE: Reason[] = ['AgentUnreachable', 'HostNotReady', 'DetachStuck', 'SnapshotFailed', 'CallFailed'];
const OVERDUE_MS = 30 * MINUTE;

/** What to do if the old zone does not answer, given that the move has ended or `first` ends it. */
function wayOut({ name, disk, migration }: Moving, first: string, seen: Observed): string {
  const snapshot = newestCompleted(seen.snapshotsOf(disk.volumeId));
  if (!snapshot) return `${disk.volumeId} has no completed snapshot yet, so it cannot be restored in another zone.`;
  const restore = `ebsctl restore ${name} --snapshot ${snapshot.id} --zone ${migration.zone}`;
  return `If ${disk.zone} does not answer, run: ${first}${restore}`;
}

export function withZoneHint(volume: Moving, stalled: Wait, seen: Observed, now: Instant): Wait {
  const { name, migration } = volume;
  const silent = SILENCE.includes(stalled.reason) || now > migration.stageSince + OVERDUE_MS;
  // By the last stage, the old zone has done its part.
  if (!silent || migration.stage === 'creating') return stalled;
  return { ...stalled, message: `${stalled.message} ${wayOut(volume, `ebsctl move ${name} --cancel, then: `, seen)}` };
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
    return giveUp(volume, `${cause} ${wayOut(volume, '', seen)}`);
  }
  const description = `To move ${disk.volumeId} to ${migration.zone}, by ebs-reconciler`;
  const terms = { name, description, keepMs: DAY, declaredTags: disk.tagKeys };
  return within(planSnapshot(migration.snapshots, disk.volumeId, terms, seen, now), (next) => withSeries(volume, next));
}

/** Up to when we know that nobody has attached the original since its final snapshot began. */
const watchedUntil = ({ migration }: Moving): Instant =>
  Math.max(migration.lookedAt ?? 0, migration.snapshots.current?.requestedAt ?? 0);

/** R6: the final snapshot stands for the volume only while we watch the volume stay detached. */
function planWatch(volume: Moving, seen: Observed, now: Instant): Decision<Volume> | undefined {
  const { migration, disk } = volume;
  if (!migration.snapshots.current || now <= watchedUntil(volume) + MINUTE) return undefined;
  if (now <= watchedUntil(volume) + UNWATCHED_MS)
    return update({ ...volume, migration: { ...migration, lookedAt: now } });
  // The id names the successor, and one that was made from the old snapshot is on its way out.
  const again = { ...migration, id: now.toString(36), snapshots: voided(migration.snapshots) };
  const message = `We have not watched ${disk.volumeId} since ${toIso(watchedUntil(volume))}, so we take another snapshot.`;
  return update(atStage({ ...volume, migration: again }, 'detaching', now), {
    note: { reason: 'SnapshotVoided', message },
    also: discardSuccessor(volume, migration, seen, now),
  });
}

function planFinalSnapshot(volume: Moving, seen: Observed, now: Instant): Decision<Volume> {
  const final = planStageSnapshot(volume, seen, now);
  return final.type === 'done' ? update(atStage(volume, 'creating', now)) : final;
}

function planCreate(volume: Moving, fromSnapshot: string, seen: Observed, now: Instant): Decision<Volume> {
  const wanted = { zone: volume.migration.zone, sizeGiB: volume.disk.performance.sizeGiB, fromSnapshot };
  const successor = readySuccessor(volume, wanted, seen, now);
  return 'kind' in successor ? switchTo(volume, successor, seen, now) : successor;
}

/** R18: the original is gone. If its final snapshot holds every write, the move needs it no more, and goes on. */
export function planMoveWithoutOriginal(volume: Moving, seen: Observed, now: Instant): Decision<Volume> | undefined {
  const { disk, migration } = volume;
  const { current } = migration.snapshots;
  if (!current || (migration.stage !== 'finalSnapshot' && migration.stage !== 'creating')) return undefined;
  const visited = (disk.foreignAttachAt ?? 0) >= current.requestedAt;
  if (visited || (disk.missingSince ?? now) > watchedUntil(volume) + UNWATCHED_MS) return undefined;
  if (migration.stage === 'finalSnapshot') return planFinalSnapshot(volume, seen, now);
  return current.snapshotId ? planCreate(volume, current.snapshotId, seen, now) : undefined;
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
      if (first && first.type !== 'done') return first;
      // R21: that snapshot may have taken hours, and the next stage stops the services.
      const obstacle = whyNotMigrate(volume, migration, seen);
      return obstacle ? giveUp(volume, obstacle) : restart('detaching');
    }
    case 'detaching': {
      const release = planRelease(disk, releaseTerms(volume, true), seen, now);
      // R6: a move's snapshot waits out stale reads after someone's attach. Mutation: never.
      const quiet = release.type === 'done' ? planQuiet(disk, now) : release;
      return quiet.type === 'done' ? restart('finalSnapshot') : within(quiet, (next) => ({ ...volume, disk: next }));
    }
    case 'finalSnapshot': {
      const visited = (disk.foreignAttachAt ?? 0) >= migration.stageSince;
      // R6: an attachment voids a move's snapshot. Mutation: never.
      if (attached || visited) return restart('detaching');
      return planWatch(volume, seen, now) ?? planFinalSnapshot(volume, seen, now);
    }
    case 'creating': {
      const { snapshotId: fromSnapshot, requestedAt = 0 } = migration.snapshots.current ?? {};
      if (
        !fromSnapshot ||
        // R6: an attachment after the last snapshot ends the move. Mutation: drop.
        (disk.foreignAttachAt ?? 0) > requestedAt
      ) {
        return giveUp(volume, `Someone attached ${disk.volumeId} after its last snapshot.`);
      }
      return planWatch(volume, seen, now) ?? planCreate(volume, fromSnapshot, seen, now);
    }
  }
}

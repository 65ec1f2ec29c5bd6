import type { SeenSnapshot } from '../../ebs/seen.js';
import { TAG } from '../../ebs/tags.js';
import { LINK } from '../../reconcile/links.js';
import { type Observed, recordsOf } from '../../reconcile/observed.js';
import { DAY, type Instant } from '../../util/time.js';
import { neededSnapshotIds } from '../volume/model/links.js';
import { replacementFor, type Volume } from '../volume/model/record.js';
import { hasLostVolume } from './last-copy.js';
import { trashEntryOf, wasDeleteTried } from './record.js';

/** Why one of our snapshots must not expire yet, whatever its tag or its disposal says (R18). */
export interface Hold {
  /** Completes "It is kept …". */
  why: string;
  /** `Infinity` while nobody can tell when the need will end. */
  until: Instant;
}

/** How long the snapshots of a move that did not switch stay, so that the restore which it advised still works. */
export const UNSWITCHED_MOVE_MS = DAY;

const openEnded = (why: string): Hold => ({ why, until: Infinity });

function restoreHold({ id }: SeenSnapshot, seen: Observed): Hold | undefined {
  // Usually nothing is being restored, and then this one query answers for every snapshot.
  if (seen.links(LINK.holds).length === 0) return undefined;
  const waiting = recordsOf(seen.links(LINK.hold(id)), seen).find(
    (record) => record && neededSnapshotIds(record).includes(id),
  );
  return waiting && openEnded(`until ${replacementFor(waiting) ?? waiting.name} has been restored`);
}

/** The record that has the snapshot's volume, and the one that had it before a shrink, a move or a restore. */
function recordsBehind({ volumeId, tags, startedAt }: SeenSnapshot, seen: Observed): Volume[] {
  const owner = seen.owner(volumeId);
  const names = [owner?.kind === 'Volume' ? owner.name : undefined, tags[TAG.name]].filter(
    (name) => name !== undefined,
  );
  return seen
    .records('Volume', [...new Set(names)])
    .filter((record) => record !== undefined)
    .filter(({ disk, createdAt }) => disk?.volumeId === volumeId || createdAt <= startedAt);
}

function recordHold(record: Volume, snapshot: SeenSnapshot, seen: Observed): Hold | undefined {
  const { name, migration, unswitchedMove, lastMigration, lastPlan } = record;
  if (hasLostVolume(record, seen)) return openEnded(`while ${name} has no working volume`);
  const seriesId = snapshot.tags[TAG.disposal]?.split('/')[1];
  if (migration && 'snapshots' in migration && migration.snapshots.id === seriesId)
    return openEnded(`while ${name} moves`);
  if (!unswitchedMove || unswitchedMove.snapshotsId !== seriesId) return undefined;
  const isAdvised = lastPlan.result !== 'converged' && lastMigration?.message.includes(snapshot.id);
  return isAdvised
    ? openEnded(`until ${name} is Ready again`)
    : { why: `for a day after the move of ${name}`, until: unswitchedMove.endedAt + UNSWITCHED_MOVE_MS };
}

/** A volume that someone else deleted has no final snapshot, so its earlier ones stay as long as that one would have. */
function trashHold({ volumeId }: SeenSnapshot, seen: Observed): Hold | undefined {
  const deletion = seen.record('Disposal', volumeId);
  if (deletion?.disk.missingSince === undefined || wasDeleteTried(deletion)) return undefined;
  return { why: `while ${volumeId} is in the trash`, until: trashEntryOf(deletion)?.expiresAt ?? Infinity };
}

/** The hold that lasts longest, if the snapshot has any. */
export function holdOn(snapshot: SeenSnapshot, seen: Observed, now: Instant): Hold | undefined {
  // R18: a snapshot that is needed does not expire. Mutation: always.
  if (snapshot.state === 'error') return undefined;
  const holds = [
    trashHold(snapshot, seen),
    restoreHold(snapshot, seen),
    ...recordsBehind(snapshot, seen).map((record) => recordHold(record, snapshot, seen)),
  ].filter((hold): hold is Hold => hold !== undefined && hold.until > now);
  const until = Math.max(...holds.map((hold) => hold.until));
  return holds.find((hold) => hold.until === until);
}

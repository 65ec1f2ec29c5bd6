import { type Decision, update, wait } from '../decision.js';
import { liveVolume } from '../disk/look.js';
import { counterpartIn } from '../disposal/last-copy.js';
import { newDisposal, termsOf } from '../disposal/new.js';
import { fitPerformance } from '../limits.js';
import { formatGiB, toGiB } from '../quantity.js';
import { isBlocked } from '../reasons.js';
import { announced, dueAt, newRecord } from '../records/base.js';
import type { Consent, Disk } from '../records/disk.js';
import type { Disposal } from '../records/disposal.js';
import type { Change } from '../records/index.js';
import type { Migration, Volume } from '../records/volume.js';
import type { VolumeSpec } from '../spec.js';
import { hasTag, TAG } from '../tags.js';
import { DAY, type Instant, MINUTE } from '../time.js';
import { trimmed } from '../volume/charge.js';
import { effectiveSpec, wantedTags } from '../volume/spec.js';
import type { Observed } from '../world.js';
import { successorTags } from './tags.js';

/** How long the volume that was replaced stays in the trash, where `restore` can take it back as it is. */
export const REPLACED_GRACE_MS = DAY;

/** After this long without a look, someone could have attached the original, written to it and detached it again. */
export const UNWATCHED_MS = 10 * MINUTE;

export type Migrating<Type extends Migration['type'] = Migration['type']> = Volume & {
  disk: Disk;
  migration: Extract<Migration, { type: Type }>;
};

/** No name that a person can choose has a tilde. */
export const successorName = (volume: Volume, migration: Migration): string => `${volume.name}~${migration.id}`;

/** R1: it has the whole of the record's uid, since the uids of a set's members differ only at their ends. */
const successorUid = ({ uid }: Volume, now: Instant): string => `${uid}-${now.toString(36)}`;

/** As `publicName`, where only the record's name is at hand. */
export const withoutSuccessorSuffix = (name: string): string => name.replace(/~.*/, '');

export function atStage<M extends Migration>(
  volume: Volume & { migration: M },
  stage: M['stage'],
  now: Instant,
): Volume {
  const migration: M = { ...volume.migration, stage, stageSince: now, percent: undefined };
  return { ...volume, migration };
}

export const giveUp = (volume: Migrating, message: string): Decision<Volume> =>
  update({ ...volume, migration: { ...volume.migration, ending: { result: 'Failed', message } } });

type Wanted = Pick<VolumeSpec, 'attach' | 'fromSnapshot'> & { zone: string; sizeGiB: number };

/** Once the original is gone, a snapshot that we took of it still has its tags. */
function lastSeenTags({ volumeId }: Disk, snapshotId: string | undefined, seen: Observed) {
  const original = seen.volume(volumeId);
  if (original || snapshotId === undefined) return original;
  const snapshot = seen.snapshot(snapshotId);
  return snapshot?.volumeId === volumeId && hasTag(snapshot.tags, TAG.disposal) ? snapshot : undefined;
}

/**
 * The successor is a record of its own, so that it is created, attached and, if need be, disposed of by the same rules
 * as any volume. It charges no pool: a full one must still allow a shrink.
 */
function spawn(volume: Migrating, { sizeGiB, ...placement }: Wanted, seen: Observed, now: Instant): Decision<Volume> {
  const { giveUpAfter } = effectiveSpec(volume);
  const { encrypted, kmsKeyId, performance, features } = volume.disk;
  const { type, iops, throughput } = fitPerformance({ ...performance, sizeGiB });
  const successor: Volume = {
    ...newRecord('Volume', successorName(volume, volume.migration), successorUid(volume, now), now),
    // Until the switch it holds only a copy, which needs no snapshot of its own.
    spec: {
      ...placement,
      size: formatGiB(sizeGiB),
      type,
      iops,
      throughput,
      encrypted,
      kmsKeyId,
      tags: successorTags(volume, lastSeenTags(volume.disk, placement.fromSnapshot, seen)),
      giveUpAfter,
      keepSnapshotFor: '0',
    },
    attempts: 0,
    charges: [],
    successorOf: volume.name,
    // R22: a copy has the original's features. Mutation: drop.
    features,
  };
  return update(volume, { also: [{ after: successor }] });
}

export type Successor = Volume & { disk: Disk };

/** Makes the successor, and answers with it once it is `Ready`. */
export function readySuccessor(
  volume: Migrating,
  wanted: Wanted,
  seen: Observed,
  now: Instant,
): Decision<Volume> | Successor {
  const successor = seen.record('Volume', successorName(volume, volume.migration));
  if (!successor) return spawn(volume, wanted, seen, now);
  const { disk, status, intent } = successor;
  if (status.phase === 'Failed' || status.phase === 'Lost')
    return giveUp(volume, `The new volume failed: ${status.message}`);
  if (disk && status.reason === 'VolumeImpaired')
    return giveUp(volume, `The new volume failed: ${disk.volumeId} is in the state "error".`);
  if (disk && status.phase === 'Ready' && !intent && liveVolume(disk.volumeId, seen)) return { ...successor, disk };
  const trouble = status.reason && isBlocked(status.reason) ? status.reason : undefined;
  return trouble
    ? wait(trouble, `The new volume waits: ${status.message}`)
    : wait('Migrating', 'Preparing the new volume.');
}

/** One that was given before the migration was for some other attachment. */
export const forceConsent = ({ consent }: Volume, { requestedAt }: Migration): Consent | undefined =>
  consent?.force && consent.at >= requestedAt ? { at: consent.at, force: true } : undefined;

/** Whether the successor could outlive every other copy of its data. A restore's has its snapshot behind it. */
function mayBeLastCopy(migration: Migration, seen: Observed): boolean {
  if (migration.type === 'restore') return !seen.snapshot(migration.snapshotId);
  return migration.stage !== 'preparing';
}

/** Sends the successor to the trash, which deletes it only if the original is still there (R18). */
export function discardSuccessor(volume: Volume, migration: Migration, seen: Observed, now: Instant): Change[] {
  const before = seen.record('Volume', successorName(volume, migration));
  if (!before) return [];
  const after: Volume = {
    ...before,
    // Once someone else has had it, it may hold more than a copy.
    spec: before.disk?.foreignAttachAt ? { ...before.spec, keepSnapshotFor: undefined } : before.spec,
    counterpart:
      volume.disk && mayBeLastCopy(migration, seen) ? counterpartIn(volume, volume.disk.volumeId) : undefined,
    leaving: { mode: 'delete', at: now },
    consent: forceConsent(volume, migration),
    due: dueAt(now),
  };
  return [{ before, after }];
}

/** Gives the record's volume to a disposal, because another takes its place. */
export function setAside(
  volume: Volume & { disk: Disk },
  successorId: string,
  more: Partial<Disposal>,
  seen: Observed,
  now: Instant,
): Change {
  const terms = {
    ...termsOf(volume, 'replaced'),
    replacedBy: { volumeId: successorId },
    counterpart: counterpartIn(volume, successorId),
    deleteAfter: now + REPLACED_GRACE_MS,
    ...more,
  };
  return newDisposal(volume.disk, terms, seen, now);
}

function retire(volume: Migrating, successorId: string, seen: Observed, now: Instant): Change[] {
  const { disk, migration } = volume;
  const isThere = liveVolume(disk.volumeId, seen) !== undefined;
  switch (migration.type) {
    case 'restore':
      // A restore goes back in time, so the original may hold the only copy of later writes.
      return isThere ? [setAside(volume, successorId, { retain: true }, seen, now)] : [];
    case 'move': {
      // The move's own snapshots expire with the final one. If the original is gone, their last is the final one.
      const snapshots = isThere ? { ...migration.snapshots, current: undefined } : migration.snapshots;
      return [setAside(volume, successorId, { snapshots }, seen, now)];
    }
    case 'shrink':
      return [setAside(volume, successorId, {}, seen, now)];
  }
}

/** The record, with another volume in the place of the one that it has. */
export function placedIn(volume: Volume & { disk: Disk }, disk: Disk): Volume {
  const { spec } = volume;
  return {
    ...volume,
    spec: spec.zone === undefined ? spec : { ...spec, zone: disk.zone },
    disk,
    lost: undefined,
    served: true,
    // A member keeps its host: only the set may change that.
    host: disk.zone === volume.disk.zone || volume.member ? volume.host : undefined,
    setbacks: undefined,
    // Both were about the old volume.
    fillWarning: undefined,
    refusal: undefined,
  };
}

/** A move copies every block, so its successor is as blank as the original. A restored table cannot vouch for that (R15). */
function blankAfter({ disk, migration }: Migrating, successor: Disk, seen: Observed): Disk['blank'] {
  if (migration.type !== 'move' || !disk.blank || disk.boundAt < seen.tableChangedAt) return undefined;
  return (disk.foreignAttachAt ?? successor.foreignAttachAt) === undefined ? disk.blank : 'exposed';
}

/** The one transaction in which the record changes volumes. */
export function switchTo(volume: Migrating, successor: Successor, seen: Observed, now: Instant): Decision<Volume> {
  const { migration, name, uid } = volume;
  const { volumeId, zone, performance } = successor.disk;
  const { sizeGiB } = performance;
  const shrunk = migration.type === 'shrink';
  const gone = liveVolume(volume.disk.volumeId, seen) ? '' : ' The original is gone, and we did not delete it.';
  const message = `Switched from ${volume.disk.volumeId} to ${volumeId}: ${sizeGiB} GiB in ${zone}.${gone}`;
  const disk: Disk = {
    ...successor.disk,
    // Imported data is retained by default, whichever volume holds it now.
    // R19: an import stays retained after a migration. Mutation: never.
    origin: volume.disk.origin === 'imported' ? 'imported' : successor.disk.origin,
    blank: blankAfter(volume, successor.disk, seen),
    tagKeys: successor.disk.tagKeys.filter((key) => hasTag(wantedTags(volume), key)),
    filesystem: migration.type === 'move' ? volume.disk.filesystem : successor.disk.filesystem,
    // Someone may have grown the successor since the copy formatted it.
    filesystemGiB: shrunk ? migration.sizeGiB : migration.type === 'move' ? volume.disk.filesystemGiB : undefined,
    needsCheck: migration.type === 'restore' || volume.disk.needsCheck ? true : undefined,
  };
  const declared = effectiveSpec(volume).size;
  const next: Volume = {
    ...placedIn(volume, disk),
    migration: undefined,
    lastMigration: { type: migration.type, result: 'Done', message },
    ...(shrunk && {
      charges: trimmed(volume.charges, sizeGiB),
      growths: undefined,
      fill: undefined,
      shrunkFrom: declared !== undefined && toGiB(declared) > sizeGiB ? declared : undefined,
    }),
  };
  const subject = shrunk
    ? announced(next, { type: 'Volume Resized', at: now, detail: { name, uid, volumeId, sizeGiB } })
    : next;
  return update(subject, {
    note: { reason: 'Switched', message },
    also: [{ before: successor }, ...retire(volume, volumeId, seen, now)],
  });
}

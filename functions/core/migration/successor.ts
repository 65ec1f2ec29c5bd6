import { type Decision, update, wait } from '../decision.js';
import { liveVolume } from '../disk/look.js';
import { newDisposal, termsOf } from '../disposal/new.js';
import { fitPerformance } from '../limits.js';
import { formatGiB, toGiB } from '../quantity.js';
import { isBlocked } from '../reasons.js';
import { announced, derivedUid, newRecord } from '../records/base.js';
import type { Disk } from '../records/disk.js';
import type { Change } from '../records/index.js';
import type { Migration, Volume } from '../records/volume.js';
import type { Tags, VolumeSpec } from '../spec.js';
import { hasTag, isPlainTag } from '../tags.js';
import { DAY, type Instant } from '../time.js';
import { trimmed } from '../volume/charge.js';
import { effectiveSpec, wantedTags } from '../volume/spec.js';
import type { Observed } from '../world.js';

/** How long the volume that was replaced stays in the trash, where `restore` can take it back as it is. */
export const REPLACED_GRACE_MS = DAY;

export type Migrating<Type extends Migration['type'] = Migration['type']> = Volume & {
  disk: Disk;
  migration: Extract<Migration, { type: Type }>;
};

/** No name that a person can choose has a tilde. */
export const successorName = (volume: Volume, migration: Migration): string => `${volume.name}~${migration.id}`;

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

/** Backup plans and cost reports find a volume by tags that others put on it. */
function othersTags({ volumeId, tagKeys }: Disk, seen: Observed): Tags {
  const isOthers = (key: string) => !tagKeys.includes(key) && isPlainTag(key);
  return Object.fromEntries(Object.entries(seen.volume(volumeId)?.tags ?? {}).filter(([key]) => isOthers(key)));
}

/**
 * The successor is a record of its own, so that it is created, attached and, if need be, disposed of by the same rules
 * as any volume. It charges no pool: a full one must still allow a shrink.
 */
function spawn(volume: Migrating, { sizeGiB, ...placement }: Wanted, seen: Observed, now: Instant): Decision<Volume> {
  const { tags, giveUpAfter } = effectiveSpec(volume);
  const { encrypted, kmsKeyId, performance } = volume.disk;
  const { type, iops, throughput } = fitPerformance({ ...performance, sizeGiB });
  const successor: Volume = {
    ...newRecord('Volume', successorName(volume, volume.migration), derivedUid(volume, 0, now), now),
    // Until the switch it holds only a copy, which needs no snapshot of its own.
    spec: {
      ...placement,
      size: formatGiB(sizeGiB),
      type,
      iops,
      throughput,
      encrypted,
      kmsKeyId,
      tags: { ...othersTags(volume.disk, seen), ...tags },
      giveUpAfter,
      keepSnapshotFor: '0',
    },
    attempts: 0,
    charges: [],
    successorOf: volume.name,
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
  if (disk && status.phase === 'Ready' && !intent && liveVolume(disk.volumeId, seen)) return { ...successor, disk };
  const trouble = status.reason && isBlocked(status.reason) ? status.reason : undefined;
  return trouble
    ? wait(trouble, `The new volume waits: ${status.message}`)
    : wait('Migrating', 'Preparing the new volume.');
}

function retire(volume: Migrating, successorId: string, seen: Observed, now: Instant): Change[] {
  const { disk, migration } = volume;
  if (volume.lost) return [];
  const terms = {
    ...termsOf(volume, 'replaced'),
    replacedBy: { volumeId: successorId },
    deleteAfter: now + REPLACED_GRACE_MS,
    // A restore goes back in time, so the original may hold the only copy of later writes.
    ...(migration.type === 'restore' && { retain: true as const }),
    // The move's own snapshots expire with the final one.
    ...(migration.type === 'move' && { snapshots: { ...migration.snapshots, current: undefined } }),
  };
  return [newDisposal(disk, terms, seen, now)];
}

/** A move copies every block, so its successor is as blank as the original. A restored table cannot vouch for that (R15). */
function blankAfter({ disk, migration }: Migrating, successor: Disk, seen: Observed): Disk['blank'] {
  if (migration.type !== 'move' || !disk.blank || disk.boundAt < seen.tableChangedAt) return undefined;
  return (disk.foreignAttachAt ?? successor.foreignAttachAt) === undefined ? disk.blank : 'exposed';
}

/** The one transaction in which the record changes volumes. */
export function switchTo(volume: Migrating, successor: Successor, seen: Observed, now: Instant): Decision<Volume> {
  const { migration, spec, name, uid } = volume;
  const { volumeId, zone, performance } = successor.disk;
  const { sizeGiB } = performance;
  const shrunk = migration.type === 'shrink';
  const message = `Switched from ${volume.disk.volumeId} to ${volumeId}: ${sizeGiB} GiB in ${zone}.`;
  const disk: Disk = {
    ...successor.disk,
    blank: blankAfter(volume, successor.disk, seen),
    tagKeys: successor.disk.tagKeys.filter((key) => hasTag(wantedTags(volume), key)),
    // Someone may have grown the successor since the copy formatted it.
    filesystemGiB: shrunk ? migration.sizeGiB : migration.type === 'move' ? volume.disk.filesystemGiB : undefined,
    needsCheck: migration.type === 'restore' || volume.disk.needsCheck ? true : undefined,
  };
  const declared = effectiveSpec(volume).size;
  const next: Volume = {
    ...volume,
    spec: spec.zone === undefined ? spec : { ...spec, zone },
    disk,
    lost: undefined,
    served: true,
    // A member keeps its host: only the set may change that.
    host: zone === volume.disk.zone || volume.member ? volume.host : undefined,
    migration: undefined,
    lastMigration: { type: migration.type, result: 'Done', message },
    setbacks: undefined,
    // Both were about the old volume.
    fillWarning: undefined,
    refusal: undefined,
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

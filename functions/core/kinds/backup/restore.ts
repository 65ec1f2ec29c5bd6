// Serves a restore from backups. The volumes that share a backup or a service form a group. A group is requested in one
// transaction, and switches in another (`volume/migration/restore.ts`).

import { effectiveSpec } from '../../api/effective-spec.js';
import { ApiError } from '../../api/errors.js';
import type { RequestOf, ResultOf } from '../../api/operations.js';
import { nameProblem } from '../../api/schemas/names.js';
import { SOURCE_FIELDS } from '../../api/spec.js';
import { whyNotRecreate } from '../../disk/recreate.js';
import { liveVolume } from '../../disk/refresh.js';
import type { SeenSnapshot } from '../../ebs/seen.js';
import { limitTags, ROOM_ON_NEW_VOLUME } from '../../ebs/tag-limits.js';
import type { Observed } from '../../reconcile/observed.js';
import { noted } from '../../reconcile/record.js';
import type { Change } from '../../reconcile/records.js';
import type { RequestResult } from '../../reconcile/request-result.js';
import { hash } from '../../util/equal.js';
import { type Instant, toIso } from '../../util/time.js';
import type { RestorePeer } from '../volume/model/migration.js';
import { restoreOf, type Volume, withDisk } from '../volume/model/record.js';
import { volumeView } from '../volume/model/view.js';
import { remembering } from '../volume/requests/grow.js';
import { editableVolume } from '../volume/requests/guards.js';
import { assertZone } from '../volume/requests/migrate.js';
import { restoredRecord } from '../volume/requests/restore.js';
import { restoreInPlace } from '../volume/requests/restore-live.js';
import { volumesSharingServices } from '../volume/steps/shared-services.js';
import { type Choice, restorableBackup } from './choose.js';
import { snapshotIdOf, timeOf } from './record.js';
import { plainTagsOf } from './tags.js';

/** `chosenNames` has the volumes of all the request's groups. */
export type BackupRestore = RequestOf<'restoreBackup'> & { uid: string; chosenNames: string[] };
type Result = ResultOf<'restoreBackup'>;

/** The switch of one volume takes up to eleven writes, and a transaction holds a hundred. */
const MAX_TOGETHER = 8;

const list = (names: string[]): string => names.join(' and ');

function sharersOf(name: string, seen: Observed): string[] {
  const volume = seen.record('Volume', name);
  return volume ? volumesSharingServices(volume, seen).map((each) => each.name) : [];
}

/** The volumes of the backup that shared a service with this one when the backup was taken. */
function formerSharersOf({ backup, member }: Choice): string[] {
  const servicesOf = ({ former }: Choice['member']) => (former && effectiveSpec(former).mount?.services) ?? [];
  const services = servicesOf(member);
  return backup.members
    .filter((other) => other.name !== member.name && servicesOf(other).some((each) => services.includes(each)))
    .map(({ name }) => name);
}

/** Volumes that get new names disturb nothing, so each of them is a group by itself. */
export function groupsOf(choices: Choice[], request: RequestOf<'restoreBackup'>, seen: Observed): Choice[][] {
  if (request.as !== undefined || choices.length === 1) return choices.map((choice) => [choice]);
  const sharers = seen.together(
    ...choices.map(
      ({ member }) =>
        () =>
          sharersOf(member.name, seen),
    ),
  );
  let groups: Choice[][] = [];
  for (const [index, choice] of choices.entries()) {
    const joins = (group: Choice[]) =>
      group.some(({ backup, member }) => backup.name === choice.backup.name || sharers[index]?.includes(member.name));
    groups = [...groups.filter((group) => !joins(group)), [...groups.filter(joins).flat(), choice]];
  }
  // New records need not switch, so a large group that replaces nothing is requested volume by volume.
  const isNew = (group: Choice[]) => group.every(({ member }) => !seen.record('Volume', member.name));
  return groups.flatMap((group) =>
    group.length > MAX_TOGETHER && isNew(group) ? group.map((choice) => [choice]) : [group],
  );
}

/** Data from one time beside a log from another would corrupt a database, so we refuse to leave part of a service out. */
function assertWhole(group: Choice[], seen: Observed): void {
  const names = group.map(({ member }) => member.name);
  for (const { backup, member } of group) {
    const sharers = [
      ...sharersOf(member.name, seen),
      ...formerSharersOf({ backup, member }).filter((name) => seen.record('Volume', name)),
    ];
    const left = backup.members
      .map(({ name }) => name)
      .filter((name) => sharers.includes(name) && !names.includes(name));
    if (left.length === 0) continue;
    const remedy = `Restore them together: ebsctl restore ${[...names, ...left].join(' ')} --backup ${backup.name}. To look at one alone, add --as NAME.`;
    throw new ApiError(
      'Refused',
      `${member.name} shares a service with ${list(left)}, which would keep its newer data. ${remedy}`,
    );
  }
  if (group.length > MAX_TOGETHER) {
    const remedy = 'Name fewer volumes at a time, or restore them under new names with --as.';
    throw new ApiError(
      'Refused',
      `At most ${MAX_TOGETHER} volumes can switch together, and this restore has ${group.length}. ${remedy}`,
    );
  }
}

/** The reasons for which a person has to confirm a restore in place. */
function doubtsAbout(group: Choice[], requested: string[], seen: Observed): string[] {
  const names = group.map(({ member }) => member.name);
  return group.flatMap(({ backup, member }) => {
    const sharers = sharersOf(member.name, seen);
    const apart = group.filter(
      (other) =>
        sharers.includes(other.member.name) &&
        other.member.name > member.name &&
        (other.backup.name !== backup.name || consistencyOf(backup) === 'PerVolume'),
    );
    const left = sharers.filter((name) => !names.includes(name));
    const absent = formerSharersOf({ backup, member }).filter(
      (name) => !requested.includes(name) && !seen.record('Volume', name),
    );
    return [
      ...absent.map(
        (name) =>
          `${member.name} shared a service with ${name}, which is in its backup and no longer exists, so the service would start without ${name}.`,
      ),
      ...apart.map(
        (other) =>
          `${member.name} and ${other.member.name} share a service, and their snapshots are not from one instant.`,
      ),
      ...(left.length > 0
        ? [`${member.name} shares a service with ${list(left)}, which is not in its backup and keeps its newer data.`]
        : []),
    ];
  });
}

const consistencyOf = ({ stage }: Choice['backup']) => ('consistency' in stage ? stage.consistency : undefined);

function snapshotOf({ backup, member }: Choice, seen: Observed): SeenSnapshot {
  const id = snapshotIdOf(member) ?? '';
  const snapshot = seen.snapshot(id);
  // A copy's own start time is when it was copied.
  if (snapshot?.state === 'completed') return { ...snapshot, startedAt: timeOf(backup) };
  const cause = `EC2 does not show ${id}, the snapshot of ${member.name} in ${backup.name}, as completed.`;
  throw new ApiError(
    'Conflict',
    `${cause} If the backup is new, try again in a few minutes. Otherwise choose another backup.`,
  );
}

/** A record for a volume that has none, or that gets a new name. Only under its own name does it get its labels and host. */
function newRecordFor(
  { member }: Choice,
  snapshot: SeenSnapshot,
  name: string,
  uid: string,
  asked: string | undefined,
  seen: Observed,
  now: Instant,
): Volume {
  const lossy = whyNotRecreate(member);
  if (lossy)
    throw new ApiError(
      'Refused',
      `${lossy} For an ordinary volume with its data, apply one with "fromSnapshot: ${snapshot.id}".`,
    );
  const zones = seen.zones();
  const zone = asked ?? (zones.includes(member.zone) ? member.zone : (zones[0] ?? member.zone));
  const isOwnName = name === member.name;
  const { spec: former = {}, ...origin } = member.former ?? {};
  // Under its own name, the record keeps its first source. Otherwise its manifest would be an edit that names other data.
  const noSource = Object.fromEntries(SOURCE_FIELDS.map((field) => [field, undefined]));
  const spec = { ...former, ...(!isOwnName && noSource), zone: former.zone && zone };
  const keepsHost = isOwnName && (zone === member.zone || !former.attach?.instance);
  const base = restoredRecord(
    { ...origin, spec, labels: isOwnName ? member.labels : undefined },
    { name, uid, keepsHost },
    seen,
    now,
  );
  const performance = { ...member.performance, sizeGiB: Math.max(member.performance.sizeGiB, snapshot.sizeGiB) };
  return {
    ...base,
    defaults: { ...base.defaults, tags: limitTags(plainTagsOf(snapshot), ROOM_ON_NEW_VOLUME, []) },
    features: member.features,
    source: { from: 'restore', snapshotId: snapshot.id, zone, performance, kmsKeyId: snapshot.kmsKeyId },
  };
}

/** After a release, a retained delete or a lost table, the volume itself may still be there with newer data. */
function survivorWarnings({ member: { name, volumeId } }: Choice, seen: Observed): string[] {
  if (!liveVolume(volumeId, seen) || seen.owner(volumeId)) return [];
  const remedy = `To use that volume in place of the backup, run: ebsctl import ${volumeId} --name ${name}`;
  return [`${volumeId}, from which ${name} was backed up, still exists and may have newer data. ${remedy}`];
}

function nameFor({ member }: Choice, { as, chosenNames }: BackupRestore): string {
  if (as === undefined) return member.name;
  const name = chosenNames.length === 1 ? as : `${as}-${member.name}`;
  const problem = nameProblem(name);
  if (problem) throw new ApiError('Invalid', `The new name ${name} ${problem}`);
  return name;
}

export function decideBackupRestore(
  chosen: Choice[],
  request: BackupRestore,
  seen: Observed,
  now: Instant,
): RequestResult<Result> {
  const { zone, as, uid } = request;
  if (zone !== undefined) assertZone(zone, seen);
  // The backups are read again, because this decision is repeated if its write conflicts.
  const group = chosen.map(({ backup, member }) => ({ backup: restorableBackup(backup.name, seen), member }));
  const names = group.map((choice) => nameFor(choice, request));
  const stored = seen.records('Volume', names);
  const snapshots = seen.together(...group.map((choice) => () => snapshotOf(choice, seen)));
  // R12: a write that seemed to fail may have been stored.
  const isRepeat = stored.some(
    (volume) => volume?.uid.startsWith(uid) || volume?.requests.some(({ id }) => id === uid),
  );
  const isInPlace = as === undefined || names[0] === group[0]?.member.name;
  if (isInPlace && !isRepeat) assertWhole(group, seen);
  const peers = stored.map(
    (volume, index): RestorePeer => ({ name: names[index] ?? '', replacedId: volume?.disk?.volumeId }),
  );

  const changes: Change[] = [];
  const doubts = isInPlace ? doubtsAbout(group, request.chosenNames, seen) : [];
  const warnings: string[] = [];
  let needsConfirm = doubts.length > 0 && !request.confirm;
  const items = group.map((choice, index) => {
    const [name = '', before, snapshot] = [names[index], stored[index], snapshots[index] as SeenSnapshot];
    const { backup } = choice;
    const item = { name, backup: backup.name, takenAt: toIso(timeOf(backup)), snapshotId: snapshot.id };
    if (backup.drill?.result === 'Failed') warnings.push(`${backup.name} failed its drill. ${backup.drill.message}`);
    if (isRepeat && before) return { ...item, volume: volumeView(before), message: `Restoring ${name}.` };
    if (!before || !isInPlace) {
      const record = newRecordFor(choice, snapshot, name, `${uid}-${hash(name).toString(36)}`, zone, seen, now);
      const message = `Restoring ${name} from ${backup.name}, taken at ${item.takenAt}, as a new volume in ${restoreOf(record)?.zone}.`;
      if (isInPlace) warnings.push(...survivorWarnings(choice, seen));
      changes.push({
        after: noted(
          { ...record, mountsAfter: peers.filter(({ replacedId }) => replacedId) },
          'Restoring',
          message,
          now,
        ),
      });
      return { ...item, volume: volumeView(record), message };
    }
    const volume = editableVolume(name, seen);
    if (!volume.disk)
      throw new ApiError('Conflict', `${name} exists, and has no volume yet. Delete it first, or pass --as NAME.`);
    const terms = { name, zone, uid, confirm: request.confirm, dryRun: request.dryRun };
    const { changes: own, result } = restoreInPlace(
      withDisk(volume, volume.disk),
      snapshot,
      terms,
      seen,
      now,
      group.length > 1 ? peers : [],
    );
    for (const change of own) {
      const { after } = change;
      changes.push(
        after?.kind === 'Volume'
          ? { before, after: { ...after, requests: remembering(after, uid, snapshot.sizeGiB) } }
          : change,
      );
    }
    warnings.push(...(result.warnings ?? []));
    needsConfirm ||= result.needsConfirm === true;
    return { ...item, replaces: result.replaces, volume: result.volume ?? volumeView(volume), message: result.message };
  });
  if (needsConfirm && !request.dryRun && !isRepeat)
    throw new ApiError(
      'Refused',
      `${doubts.join(' ')} If you mean to restore anyway, add --yes ("confirm": true in the API).`,
    );

  // R18: rewriting a backup makes this write fail if the backup has just begun to expire. Mutation: use [].
  const fences = [...new Map(group.map(({ backup }) => [backup.name, { before: backup, after: backup }])).values()];
  return {
    changes: isRepeat ? [] : [...changes, ...fences],
    result: { items, warnings: [...doubts, ...warnings], needsConfirm },
  };
}

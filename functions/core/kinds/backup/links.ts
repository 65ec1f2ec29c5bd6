import { type BackupEntry, LINK, type LinkEntry } from '../../reconcile/links.js';
import type { Observed } from '../../reconcile/observed.js';
import type { Records } from '../../reconcile/records.js';
import { type Backup, isFinished, type Place, timeOf, volumeNamesOf } from './record.js';

const STATES: Record<Backup['stage']['state'], BackupEntry['state']> = {
  waiting: 'starting',
  taking: 'starting',
  pending: 'pending',
  copying: 'pending',
  completed: 'completed',
  incomplete: 'unusable',
  failed: 'unusable',
};

export const placeName = (place: Place): string =>
  place.type === 'copy' ? place.region : place.type === 'foreignCopy' ? `from ${place.region}` : place.type;

/** The snapshots that a backup needs, but did not take: the originals of an unfinished copy, or a listed snapshot. */
export function neededSnapshotIds({ stage, members, spec, lifecycle }: Backup): string[] {
  if (lifecycle.state !== 'kept') return [];
  if (spec.snapshotId !== undefined) return [spec.snapshotId];
  return stage.state === 'copying' ? members.flatMap(({ originalId }) => originalId ?? []) : [];
}

export function backupLinks(backup: Backup): LinkEntry[] {
  const { stage, members, policy, lifecycle } = backup;
  if (lifecycle.state !== 'kept' && stage.state !== 'taking') return [];
  const calledAt = members.flatMap(({ snapshot }) =>
    stage.state === 'pending' && 'at' in snapshot ? snapshot.at : [],
  );
  const entry = {
    state: STATES[stage.state],
    at: Math.max(timeOf(backup), ...calledAt),
    policy,
    place: placeName(backup.place),
  };
  const names = backup.place.type === 'listed' ? [] : volumeNamesOf(backup);
  return [
    ...names.map((name, index): LinkEntry => [LINK.backup(name), { backup: { ...entry, uid: members[index]?.uid } }]),
    ...neededSnapshotIds(backup).map((id): LinkEntry => [LINK.hold(id)]),
  ];
}

/** A backup, as its link tells of it. `name` is the backup's name. */
export type NamedEntry = BackupEntry & { name: string };

export const newestFirst = (a: NamedEntry, b: NamedEntry): number => b.at - a.at || (a.name < b.name ? 1 : -1);

/** The backups of the volumes with these names, newest first. A backup of several of them is listed several times. */
export const entriesOf = (volumeNames: string[], seen: Observed): NamedEntry[] =>
  seen
    .together(...volumeNames.map((name) => () => seen.allLinks(LINK.backup(name))))
    .flat()
    .flatMap(({ owner, backup }) => (backup ? { ...backup, name: owner.name } : []))
    .sort(newestFirst);

/**
 * Whether the backup is still under way. The link alone cannot tell: it stays when a damaged row is removed, and the
 * backup that the audit then rebuilds may have other volumes, or none.
 */
export function isUnfinished({ name, state }: NamedEntry, seen: Observed): boolean {
  const backup = state === 'starting' || state === 'pending' ? seen.record('Backup', name) : undefined;
  return backup !== undefined && !isFinished(backup);
}

/** Whether a volume can be made from the backup's snapshots in this region. */
export const isLocal = ({ place }: BackupEntry): boolean => place === 'here' || place.startsWith('from ');

export function drillsOf(volumeName: string, seen: Observed): Records['Drill'][] {
  const names = seen.links(LINK.drill(volumeName)).map(({ owner }) => owner.name);
  return seen.records('Drill', names).filter((drill) => drill !== undefined);
}

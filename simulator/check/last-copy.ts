import { CONSISTENCY_WINDOW_MS, type Instant } from '../../functions/core/util/time.js';
import { isOurs, type Stage } from '../stage.js';
import type { Volume as VolumeRecord } from '../stored.js';
import { allow } from './allowances.js';

// Checks R18. Once a program has been told that a write succeeded, the write must survive on some volume or snapshot
// until a person asks us to delete or release its record. Deleting the volume in the EC2 console does not count as
// asking, because that may be a cleanup script's mistake.

/** A volume or snapshot that we have just deleted, as it was before the call. */
export interface Removed {
  id: string;
  /** For a volume, its own id. For a snapshot, the id of the volume that it was taken from. */
  volumeId: string;
  writes: readonly string[];
  sentAt: Instant;
}

/** Returns the writes that survive the deletion: those on a volume, and those on either a volume or a snapshot. */
function surviving({ cloud }: Stage, removedId: string) {
  const writesOn = (copies: { id: string; deletedAt?: Instant; data: { writes: readonly string[] } }[]) =>
    copies.flatMap(({ id, deletedAt, data }) => (id === removedId || deletedAt !== undefined ? [] : data.writes));
  const onVolumes = writesOn(cloud.ec2.volumes({ roots: true }));
  const inSnapshots = writesOn(cloud.ec2.snapshots().filter(({ state }) => state !== 'error'));
  return { onVolumes: new Set(onVolumes), anywhere: new Set([...onVolumes, ...inSnapshots]) };
}

/**
 * EC2 has no conditional delete. So we excuse a deletion if the other copy disappeared too recently for our last read
 * to be sure to show it.
 */
const cameTooLate = (stage: Stage, at: Instant, { sentAt }: Removed): boolean =>
  allow(stage, 'copy became the last just now', sentAt - at < CONSISTENCY_WINDOW_MS);

function checkAwaited(stage: Stage, { uid, name, disk, failure }: VolumeRecord, removed: Removed): void {
  const restore = stage.ledger.restores.get(uid);
  const isWaiting = disk ? stage.ledger.migrations.get(uid) === 'restore' : !failure;
  if (restore?.snapshotId === removed.id && isWaiting && !cameTooLate(stage, restore.at, removed))
    stage.fail('R18: deleted the snapshot that a restore waits for', `${removed.id} of ${name}`);
}

function checkBereft(stage: Stage, { uid, name, disk }: VolumeRecord, removed: Removed): undefined {
  const own = stage.cloud.ec2.volume(disk?.volumeId ?? '', { deleted: true });
  // A record can name a volume that we deleted only after the table was restored. We checked that deletion at the time.
  if (own?.deletedAt === undefined || isOurs(own.deletedBy)) return;
  const { holder } = stage.ledger.of(removed.volumeId);
  const isOurCopy = holder?.successorOf === name;
  if (holder?.uid !== uid && !isOurCopy) return;
  const { destroy } = stage.ledger.of(removed.volumeId);
  if (destroy) return;

  const { onVolumes, anywhere } = surviving(stage, removed.id);
  const wanted = removed.writes.filter((write) => own.data.writes.includes(write));
  // The replacement in a restore comes from a snapshot that a person chose. Deleting the replacement loses nothing
  // while that snapshot exists.
  const source = holder?.spec.fromSnapshot;
  const isRestored = source !== undefined && source === stage.ledger.restores.get(uid)?.snapshotId;
  const isCopyOfGone = isOurCopy && !isRestored && removed.id === removed.volumeId;
  const lost = wanted.filter((write) => !(isCopyOfGone ? onVolumes : anywhere).has(write));
  if (lost.length === 0 || cameTooLate(stage, own.deletedAt, removed)) return;
  const check = isCopyOfGone ? 'R18: deleted a copy whose source is gone' : 'R18: deleted the last copy of a write';
  stage.fail(check, `${removed.id} had ${lost} of ${name}, whose ${own.id} is gone`);
}

export function checkLastCopy(stage: Stage, removed: Removed): void {
  const { doomed, released, tableChangedAt } = stage.ledger;
  if (removed.sentAt <= tableChangedAt) return;
  for (const record of stage.records('Volume')) {
    if (record.successorOf || record.leaving || doomed.has(record.uid) || released.has(record.uid)) continue;
    checkAwaited(stage, record, removed);
    checkBereft(stage, record, removed);
  }
}

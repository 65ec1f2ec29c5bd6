import { CONSISTENCY_WINDOW_MS, type Instant } from '../../functions/core/util/time.js';
import { isOurs, type Stage } from '../stage.js';
import type { Volume as VolumeRecord } from '../stored.js';
import { allow } from './allowances.js';

// R18. A write that a program was told had succeeded must stay on some volume or snapshot until a person asks us to
// let its record go. Deleting a volume in the console is no such request: it may be a cleanup script's mistake.

/** A volume or snapshot that we have just deleted, as it was. */
export interface Removed {
  id: string;
  /** Its own id, or for a snapshot that of its source. */
  volumeId: string;
  writes: readonly string[];
  sentAt: Instant;
}

/** The writes that are on a volume, and those that are on a volume or in a snapshot. */
function surviving({ cloud }: Stage, removedId: string) {
  const writesOn = (copies: { id: string; deletedAt?: Instant; data: { writes: readonly string[] } }[]) =>
    copies.flatMap(({ id, deletedAt, data }) => (id === removedId || deletedAt !== undefined ? [] : data.writes));
  const onVolumes = writesOn(cloud.ec2.volumes({ roots: true }));
  const inSnapshots = writesOn(cloud.ec2.snapshots().filter(({ state }) => state !== 'error'));
  return { onVolumes: new Set(onVolumes), anywhere: new Set([...onVolumes, ...inSnapshots]) };
}

/** No call of EC2's is conditional, so we cannot answer for what changed after our last look could have shown it. */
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
  // Only a restored table names a volume that we deleted, and that deletion was judged when it happened.
  if (own?.deletedAt === undefined || isOurs(own.deletedBy)) return;
  const { holder } = stage.ledger.of(removed.volumeId);
  const isOurCopy = holder?.successorOf === name;
  if (holder?.uid !== uid && !isOurCopy) return;
  const { destroy } = stage.ledger.of(removed.volumeId);
  if (destroy) return;

  const { onVolumes, anywhere } = surviving(stage, removed.id);
  const wanted = removed.writes.filter((write) => own.data.writes.includes(write));
  // A restore's new volume has a snapshot behind it that a person chose, and so is no loss while that snapshot lasts.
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

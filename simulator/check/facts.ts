import type { Stage } from '../stage.js';

// Questions that several checks ask about a volume or a snapshot.

export function isOwned(stage: Stage, volumeId: string): boolean {
  const trash = stage.record('Disposal', volumeId);
  if (trash && trash.deletedAt === undefined) return true;
  return stage.records('Volume').some(({ disk, spec }) => (disk?.volumeId ?? spec.volumeId) === volumeId);
}

/** Whether `name`, which is a record's name or a volume id, is a way in which people refer to this volume. */
export const means = ({ ledger }: Stage, name: string, volumeId: string): boolean =>
  name === volumeId || ledger.of(volumeId).names.has(name);

/** Whether a detach of this volume is stuck in `busy`, which happens while the host still has the volume mounted. */
export const isBeingPulled = ({ cloud }: Stage, volumeId: string): boolean =>
  cloud.ec2.volume(volumeId)?.attachments[0]?.state === 'busy';

/**
 * R18: whether this volume's snapshots must be kept. They must if the volume's record is `Lost`, or if a record is
 * waiting for a new volume to be created from one of the snapshots.
 */
export function areSnapshotsNeeded(stage: Stage, volumeId: string): boolean {
  const { names } = stage.ledger.of(volumeId);
  return stage.records('Volume').some(({ name, lost, failure, restoreFrom, disk, spec, migration, copyOf }) => {
    // A record that waits for a person's confirmation (R15) has yet to notice that its volume is gone.
    const isWithoutVolume = lost || (disk && !stage.cloud.ec2.volume(disk.volumeId));
    if (isWithoutVolume && (names.has(name) || disk?.volumeId === volumeId)) return true;
    // The snapshot that a clone is made from is the clone's only copy until the clone exists, and again if it is lost.
    if (copyOf?.from === 'volume' && copyOf.snapshots && copyOf.volumeId === volumeId && (!disk || isWithoutVolume))
      return true;
    const source =
      migration?.type === 'restore'
        ? migration.snapshotId
        : (!disk || lost || failure) && (restoreFrom?.snapshotId ?? spec.fromSnapshot);
    return stage.cloud.ec2.snapshot(source || '')?.volumeId === volumeId;
  });
}

export const isNamedByFailedMove = (stage: Stage, snapshotId: string): boolean =>
  stage
    .records('Volume')
    .some(({ status, lastMigration }) => status.phase !== 'Ready' && lastMigration?.message.includes(snapshotId));

import type { Stage } from '../stage.js';

// Questions that several checks ask about a volume or a snapshot.

export function isOwned(stage: Stage, volumeId: string): boolean {
  const trash = stage.record('Disposal', volumeId);
  if (trash && trash.deletedAt === undefined) return true;
  return stage.records('Volume').some(({ disk, spec }) => (disk?.volumeId ?? spec.volumeId) === volumeId);
}

/** Whether people mean this volume by that name or id. */
export const means = ({ ledger }: Stage, name: string, volumeId: string): boolean =>
  name === volumeId || ledger.of(volumeId).names.has(name);

/** Whether a detach of this volume is held up, as it is while its host still has it mounted. */
export const isBeingPulled = ({ cloud }: Stage, volumeId: string): boolean =>
  cloud.ec2.volume(volumeId)?.attachments[0]?.state === 'busy';

/** R18: whether a record is lost, or has yet to get a volume from a snapshot of this one. */
export function areSnapshotsNeeded(stage: Stage, volumeId: string): boolean {
  const { names } = stage.ledger.of(volumeId);
  return stage.records('Volume').some(({ name, lost, restoreFrom, disk, spec, migration }) => {
    if (lost && (names.has(name) || disk?.volumeId === volumeId)) return true;
    // A record whose delete waits to be confirmed (R15) has yet to notice that its volume is gone.
    if (disk?.volumeId === volumeId && !stage.cloud.ec2.volume(volumeId)) return true;
    const source =
      migration?.type === 'restore'
        ? migration.snapshotId
        : (!disk || lost) && (restoreFrom?.snapshotId ?? spec.fromSnapshot);
    return stage.cloud.ec2.snapshot(source || '')?.volumeId === volumeId;
  });
}

export const isNamedByFailedMove = (stage: Stage, snapshotId: string): boolean =>
  stage
    .records('Volume')
    .some(({ status, lastMigration }) => status.phase !== 'Ready' && lastMigration?.message.includes(snapshotId));

import { TAG } from '../../../functions/core/ebs/tags.js';
import type { Instant } from '../../../functions/core/util/time.js';
import type { Cloud, Snapshot } from '../../../sandbox/model/cloud.js';
import { SECOND_REGION, type Stage } from '../../stage.js';
import type { Backup } from '../../stored.js';

// Questions that several checks ask about the snapshots of backups.

export const regionsOf = ({ cloud }: Stage): Cloud[] => [cloud, cloud.existingRegion(SECOND_REGION) ?? []].flat();

/** Finds a snapshot in either region, even a deleted one. */
export const anySnapshot = (stage: Stage, id: string): Snapshot | undefined =>
  regionsOf(stage).flatMap(({ ec2 }) => ec2.snapshot(id, { deleted: true }) ?? [])[0];

/** The snapshot that was taken of the volume: for a copy its original, and otherwise the snapshot itself. */
export function originalOf(stage: Stage, id: string): Snapshot | undefined {
  const snapshot = anySnapshot(stage, id);
  return snapshot?.copyOf ? anySnapshot(stage, snapshot.copyOf.snapshotId) : snapshot;
}

export const isSound = (stage: Stage, id: string): boolean => anySnapshot(stage, id)?.state === 'completed';

export const takenAtOf = (stage: Stage, members: { snapshotId: string }[]): Instant =>
  Math.max(...members.map(({ snapshotId }) => originalOf(stage, snapshotId)?.startedAt ?? 0));

export const snapshotIdsOf = ({ members }: Backup): string[] =>
  members.flatMap(({ snapshot }) => ('id' in snapshot ? snapshot.id : []));

export const backupIdOf = ({ tags }: Snapshot): string => tags[TAG.backupId] ?? '';

export const recordWithUid = (stage: Stage, uid: string): Backup | undefined =>
  stage.records('Backup').find((each) => each.uid === uid);

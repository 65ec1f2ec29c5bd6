import { TAG } from '../../../functions/core/ebs/tags.js';
import { equal } from '../../../functions/core/util/equal.js';
import type { Snapshot } from '../../../sandbox/model/cloud.js';
import type { Deployment } from '../../../sandbox/rig/index.js';
import { SECOND_REGION, type Stage } from '../../stage.js';
import type { Backup, Volume } from '../../stored.js';
import type { CallInput } from '../input.js';
import { checkClaim } from './consistency.js';
import { backupIdOf, originalOf, snapshotIdsOf } from './facts.js';
import { isOfBackup } from './memory.js';

// Checks the survivor, which is the deployment that people make in the second region once the first is lost. It has
// nothing to go by but the tags of the copies.

const volumesOf = ({ store }: Deployment): Volume[] => store.items('Volume').map(({ body }) => body as Volume);

/** The backups that have a completed copy of each of their snapshots, each as the list of those copies. */
export function wholeCopies(stage: Stage): Snapshot[][] {
  const copies = stage
    .cloudIn(SECOND_REGION)
    .ec2.snapshots()
    .filter((each) => isOfBackup(each) && each.state === 'completed');
  return [...new Set(copies.map(backupIdOf))]
    .map((uid) => [
      ...new Map(
        copies.filter((each) => backupIdOf(each) === uid).map((each) => [each.copyOf?.snapshotId, each]),
      ).values(),
    ])
    .filter((ofBackup) => String(ofBackup.length) === ofBackup[0]?.tags[TAG.backupVolumes]);
}

export function checkSurvivorsCall(stage: Stage, action: string, { SnapshotId = '' }: CallInput): void {
  const snapshot = stage.cloudIn(SECOND_REGION).ec2.snapshot(SnapshotId);
  if (action === 'DeleteSnapshot' && snapshot?.state === 'completed' && TAG.backupId in snapshot.tags)
    stage.fail("R25: deleted another region's copy", SnapshotId);
}

export function checkListed(stage: Stage, { store }: Deployment): void {
  const listed = store.items('Backup').map(({ body }) => body as Backup);
  for (const uid of wholeCopies(stage).flatMap((copies) => copies.slice(0, 1).map(backupIdOf))) {
    const backup = listed.find((each) => each.uid === uid);
    if (backup?.stage.state !== 'completed') stage.fail('P4: a copy is not listed in its region', uid);
    else checkClaim(stage, backup.stage.consistency, snapshotIdsOf(backup), backup.name);
  }
}

export const isSettledThere = (survivor: Deployment): boolean =>
  volumesOf(survivor).every(({ status }) => status.phase === 'Ready' || status.phase === 'Failed');

export function checkRestoredThere(stage: Stage, survivor: Deployment, copies: Snapshot[]): void {
  // These two faults make any create fail for good, and its record then says so.
  const mayFail = stage.weather.rates['call refused for good'] > 0 || stage.weather.modelRates.createEndsInError > 0;
  for (const { id, tags } of copies) {
    const record = volumesOf(survivor).find(({ name }) => name === tags[TAG.name]);
    if (record?.status.phase === 'Failed' && mayFail) continue;
    const volume = stage.cloudIn(SECOND_REGION).ec2.volume(record?.disk?.volumeId ?? '');
    stage.hit('check: restore in the second region');
    if (record?.status.phase !== 'Ready' || !equal(volume?.data.writes, originalOf(stage, id)?.data.writes))
      stage.fail(
        'P2: a restore in the second region lacks its data',
        `${tags[TAG.name]} from ${id}: ${record?.status.message}`,
      );
  }
}

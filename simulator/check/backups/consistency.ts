import { TAG } from '../../../functions/core/ebs/tags.js';
import { DEPLOYMENT, type Stage } from '../../stage.js';
import { anySnapshot, originalOf } from './facts.js';

// Checks R24: a backup, and each of its snapshots' tags, claims only the consistency that it really has.

/** Checks a claim about snapshots, or about the originals of copies. */
export function checkClaim(stage: Stage, claim: string, snapshotIds: string[], claimant: string): void {
  const originals = snapshotIds.flatMap((id) => originalOf(stage, id) ?? []);
  const moments = originals.map(({ id }) => stage.ledger.backups.taken.get(id));
  // The volumes share an instant only if one freeze held all of them at the start of every snapshot.
  const runs = new Set(moments.flatMap((moment) => originals.map(({ volumeId }) => moment?.frozen.get(volumeId))));
  if (claim === 'Filesystem' && (runs.has(undefined) || runs.size > 1))
    stage.fail('R24: claimed a freeze that did not hold', claimant);
  if (claim === 'Crash' && new Set(moments.map((moment) => moment?.call)).size > 1)
    stage.fail('R24: claimed one instant for snapshots that were taken apart', claimant);
}

/** Call this when a backup's snapshot is created, or gets its claim. */
export function checkTagged(stage: Stage, snapshotId: string): void {
  const { tags = {} } = anySnapshot(stage, snapshotId) ?? {};
  if (tags[TAG.deployment] !== DEPLOYMENT || !tags[TAG.backupId] || !tags[TAG.backup])
    stage.fail('P1: made a snapshot that no search of ours would find', snapshotId);
  // Version 0.1.0 would expire a snapshot that has this tag.
  if (TAG.disposal in tags) stage.fail("R25: a backup's snapshot is tagged to expire", snapshotId);
  const own = originalOf(stage, snapshotId);
  if (!own) return;
  const siblings = stage.cloud.ec2
    .snapshots({ deleted: true })
    .filter(
      ({ id, tags }) =>
        stage.ledger.backups.taken.has(id) && [TAG.backupId, TAG.attempt].every((key) => tags[key] === own.tags[key]),
    );
  // CreateSnapshots may also have taken a volume that we did not intend, and the claim is not about that one.
  const ids = siblings.filter(({ id, tags }) => id === own.id || TAG.consistency in tags).map(({ id }) => id);
  if (TAG.consistency in tags) checkClaim(stage, tags[TAG.consistency] ?? '', ids, `the tag of ${snapshotId}`);
}

/** Call this with the snapshots that one call has just begun for a backup. */
export function noteTaken(stage: Stage, snapshotIds: string[]): void {
  const { cloud, ledger } = stage;
  const frozen = new Map(cloud.hosts.mounts().map(({ volumeId, frozenBy }) => [volumeId, frozenBy]));
  for (const id of snapshotIds) ledger.backups.taken.set(id, { call: cloud.journal.length, frozen });
  for (const id of snapshotIds) checkTagged(stage, id);
}

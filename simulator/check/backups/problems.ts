import { hasAllTags } from '../../../functions/core/ebs/tags.js';
import { HOUR, type Instant, MINUTE } from '../../../functions/core/util/time.js';
import { AUDIT_KEY, type AuditReport } from '../../../functions/engine/store/audit-report.js';
import type { Stage } from '../../stage.js';
import type { Backup, Volume } from '../../stored.js';
import { backupIdOf, isSound, snapshotIdsOf } from './facts.js';

// Checks P4 for backups: the audit's `backupProblems`, which the alarm watches, counts a late or failed backup.

export const problemCount = ({ deployment }: Stage): number =>
  (deployment.store.peek(AUDIT_KEY)?.body as AuditReport | undefined)?.summary.backupProblems ?? 0;

const timeOf = ({ stage, createdAt }: Backup): Instant => ('takenAt' in stage ? stage.takenAt : createdAt);

const isUnusable = (stage: Stage, backup: Backup): boolean => {
  const ids = snapshotIdsOf(backup);
  return ids.length === 0 || !ids.every((id) => isSound(stage, id));
};

/** Returns a backup that cannot be restored and that people still rely on. Call this when no backup is under way. */
export function failedBackup(stage: Stage): Backup | undefined {
  const kept = stage
    .records('Backup')
    .filter(({ lifecycle, place }) => lifecycle.state === 'kept' && place.type === 'here')
    .sort((a, b) => timeOf(b) - timeOf(a));
  const latest = stage.records('BackupPolicy').flatMap(({ name, spec: { selector }, lifecycle }) => {
    const isSelected = (volume: Volume) =>
      selector.names?.includes(volume.name) ??
      (selector.labels ? hasAllTags(volume.labels ?? {}, selector.labels) : volume.member?.set === selector.set);
    const selected = stage
      .records('Volume')
      .filter((each) => lifecycle.state === 'active' && !each.leaving && !each.successorOf && isSelected(each));
    return selected.flatMap(
      (volume) =>
        kept.find(
          ({ policy, spec, members }) =>
            policy === name &&
            spec.volumes?.includes(volume.name) &&
            members.every((each) => each.name !== volume.name || each.uid === volume.uid),
        ) ?? [],
    );
  });
  const byHand = kept.filter((each) => each.policy === undefined && timeOf(each) > stage.now - 12 * HOUR);
  return [...latest, ...byHand].find((each) => isUnusable(stage, each));
}

/** Call this when all our mutating calls have failed since `since`, which must be more than 72 minutes ago. */
export function checkLateCount(stage: Stage, since: Instant): void {
  const begun = stage.cloud.ec2.snapshots().map(backupIdOf);
  const late = stage
    .records('Backup')
    .find(
      ({ uid, createdAt, stage: { state } }) =>
        createdAt >= since && createdAt < since + 2 * MINUTE && state !== 'failed' && !begun.includes(uid),
    );
  if (!late) return;
  stage.hit('check: late backup counted');
  if (problemCount(stage) === 0) stage.fail('P4: a late backup is not counted', late.name);
}

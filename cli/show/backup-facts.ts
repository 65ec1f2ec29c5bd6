import type { ResultOf } from '../../functions/core/api/operations.js';
import type { View } from '../../functions/core/api/views.js';
import type { Consistency, DrillView } from '../../functions/core/kinds/backup/spec.js';
import { formatDuration } from '../../functions/core/util/duration.js';
import { type Instant, SECOND } from '../../functions/core/util/time.js';
import { count, gib } from '../output.js';
import { drillColour, takenTime } from './backups.js';
import { type Fact, listed, moment, warningFacts } from './facts.js';
import { relative } from './status.js';

// What `ebsctl describe` says about a backup, a backup policy, and the backups of a volume.

const MEANINGS: Record<Consistency, string> = {
  Filesystem: 'the filesystems were frozen for the snapshots',
  Crash: 'the snapshots show one instant, as after a power cut',
  PerVolume: 'each snapshot is crash-consistent, but they were taken one after another',
};

export function backupFacts({ spec, status }: View<'Backup'>, now: Instant): Fact[] {
  const { takenAt, consistency, expiresAt } = status;
  return [
    ['Taken', takenAt && moment(takenTime(takenAt), now)],
    ['Consistency', consistency && `${consistency}: ${MEANINGS[consistency]}`],
    ...status.volumes.map(
      ({ name, volumeId, sizeGiB, snapshotId }): Fact => [
        'Volume',
        listed(name, volumeId, sizeGiB && gib(sizeGiB), snapshotId),
      ],
    ),
    ['Policy', status.policy],
    ['Region', status.region],
    ['Copied from', status.copiedFrom],
    ['Expires', expiresAt ? moment(expiresAt, now) : spec.keepFor === 'forever' ? 'never' : undefined],
    ['Kept', status.keptBecause],
    ...drillFacts('Drill', status.drill, now),
    ...warningFacts(status.warnings),
  ];
}

export function backupPolicyFacts({ spec, status }: View<'BackupPolicy'>, now: Instant): Fact[] {
  const { selected, lastBackup, lastDrill, lastRunAt, nextRunAt } = status;
  return [
    ['Schedule', `${spec.schedule} (${spec.timeZone ?? 'UTC'})`],
    ['Selects', selected === undefined ? undefined : count(selected, 'volume')],
    ['Last run', lastRunAt && moment(lastRunAt, now)],
    ['Next run', nextRunAt && moment(nextRunAt, now)],
    ['Last backup', lastBackup ? `${lastBackup.name}, ${moment(takenTime(lastBackup.takenAt), now)}` : 'none'],
    ['Last drill', spec.verify && !lastDrill ? 'none' : undefined],
    ...drillFacts('Last drill', lastDrill, now),
    ...status.problems.map(
      ({ reason, message }): Fact => ['Problem', { text: `${reason}: ${message}`, colour: 'red' }],
    ),
  ];
}

export function volumeBackupFacts(backups: ResultOf<'backupsOf'>, now: Instant): Fact[] {
  const { policies, lastBackup, lastDrill, lastPassedDrill } = backups;
  const { takenAt, consistency } = lastBackup?.status ?? {};
  const by = policies.length > 0 ? `selected by ${policies.join(', ')}` : 'selected by no backup policy';
  return [
    ['Backups', `${backups.count || 'none'}, ${by}`],
    ['Last backup', listed(lastBackup?.metadata.name, takenAt && moment(takenTime(takenAt), now), consistency)],
    ...drillFacts('Last drill', lastDrill, now),
    ...drillFacts('Last good drill', lastDrill?.result === 'Passed' ? undefined : lastPassedDrill, now),
  ];
}

function drillFacts(title: string, drill: DrillView | undefined, now: Instant): Fact[] {
  if (!drill) return [];
  const took = formatDuration(Math.round(drill.seconds) * SECOND);
  const text = `${drill.result} ${relative(drill.finishedAt, now)}, on ${drill.backup}, and took ${took}`;
  return [
    [title, { text, colour: drillColour(drill) }],
    ['', drill.message],
  ];
}

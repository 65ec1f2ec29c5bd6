// The audit reads every record anyway, so it is the audit that compares each policy with the backups that it has. Show
// the survey the policies first, and the volumes before the backups.

import type { Reason } from '../../api/reasons.js';
import type { AnyRecord } from '../../reconcile/records.js';
import { DAY, HOUR, type Instant, MINUTE, toIso } from '../../util/time.js';
import { type Backup, errorOf, isFinished, regionOf, timeOf, volumeNamesOf } from '../backup/record.js';
import type { Drill } from '../drill/record.js';
import { type BackupPolicy, type BackupProblem, selects } from './record.js';

/** How long after its time a run may begin, a backup may make its calls, and a backup or a copy may complete. */
const LATE_RUN_MS = 15 * MINUTE;
const LATE_START_MS = HOUR;
const LATE_END_MS = 12 * HOUR;

export interface Latest {
  name: string;
  at: Instant;
  /** The names of the backup's volumes. */
  volumes: string[];
  error?: string;
}

/** What one policy has. */
export class Holdings {
  /**
   * The selected volumes, by name. `latest` is the last finished backup in each region, where '' is our own. `good` is
   * the newest completed backup here, and `first` is the time of the oldest.
   */
  readonly volumes = new Map<string, { uid: string; latest: Map<string, Latest>; good?: Latest; first?: Instant }>();
  readonly late: BackupProblem[] = [];
  readonly drills: Drill[] = [];
  backups = 0;

  constructor(readonly policy: BackupPolicy) {}
}

function lateness(backup: Backup, now: Instant): BackupProblem | undefined {
  const { stage, name, createdAt, lastPlan } = backup;
  const hasStarted = stage.state === 'pending' || stage.state === 'copying';
  if (isFinished(backup) || now < createdAt + (hasStarted ? LATE_END_MS : LATE_START_MS)) return undefined;
  const reason: Reason = backup.place.type === 'copy' ? 'CopyLate' : 'BackupLate';
  const doing = lastPlan.result === 'unfinished' ? ` ${lastPlan.message ?? ''}` : '';
  return {
    reason,
    subject: name,
    message: `${name} began at ${toIso(createdAt)}, and has not completed.${doing}`.trim(),
  };
}

export class BackupSurvey {
  readonly policies = new Map<string, Holdings>();
  /** The drills whose policy is gone. */
  readonly orphanedDrills: Drill[] = [];
  readonly backupUids = new Set<string>();
  /** The backups made by hand that are late, or that failed in the last day. */
  manualProblems = 0;

  constructor(private readonly now: Instant) {}

  get isEmpty(): boolean {
    return this.policies.size === 0 && this.backupUids.size === 0;
  }

  add(record: AnyRecord): void {
    if (record.kind === 'BackupPolicy') this.policies.set(record.name, new Holdings(record));
    if (record.kind === 'Backup') this.addBackup(record);
    if (record.kind === 'Drill') (this.policies.get(record.policy)?.drills ?? this.orphanedDrills).push(record);
    if (record.kind !== 'Volume') return;
    for (const { policy, volumes } of this.policies.values())
      if (selects(policy.spec.selector, record)) volumes.set(record.name, { uid: record.uid, latest: new Map() });
  }

  private addBackup(backup: Backup): void {
    this.backupUids.add(backup.uid);
    const { stage, place, policy, members } = backup;
    if (place.type === 'foreignCopy') return;
    const holdings = policy === undefined ? undefined : this.policies.get(policy);
    if (holdings) holdings.backups++;
    if (backup.lifecycle.state !== 'kept') return;
    const late = lateness(backup, this.now);
    if (policy === undefined && (late || ('error' in stage && 'at' in stage && this.now < stage.at + DAY)))
      this.manualProblems++;
    if (late) holdings?.late.push(late);
    if (!holdings || !isFinished(backup)) return;

    const volumes = volumeNamesOf(backup);
    const summary = { name: backup.name, at: timeOf(backup), volumes, error: errorOf(backup) };
    const region = regionOf(backup) ?? '';
    for (const name of new Set([...volumes, ...(backup.spec.volumes ?? [])])) {
      const volume = holdings.volumes.get(name);
      const member = members.find((each) => each.name === name);
      if (!volume || (member && member.uid !== volume.uid)) continue;
      const own =
        member || summary.error ? summary : { ...summary, error: backup.warnings[0] ?? `${name} was left out.` };
      if (own.at > (volume.latest.get(region)?.at ?? 0)) volume.latest.set(region, own);
      if (region || own.error) continue;
      if (own.at > (volume.good?.at ?? 0)) volume.good = own;
      volume.first = Math.min(volume.first ?? Infinity, own.at);
    }
  }
}

/** What is wrong with a policy's schedule, its backups and their copies. */
export function backupProblems({ policy, volumes, late }: Holdings, now: Instant): BackupProblem[] {
  const { run, nextRunAt, spec } = policy;
  const problems = new Map<string, BackupProblem>();
  const add = (reason: Reason, subject: string, message: string) =>
    problems.set(`${reason} ${subject}`, { reason, subject, message });
  if (volumes.size === 0)
    add('NothingSelected', '', 'The policy selects no Volume, so nothing is backed up. Check spec.selector.');
  const unmatched = volumes.size > 0 ? (spec.selector.names ?? []).filter((name) => !volumes.has(name)) : [];
  if (unmatched.length > 0)
    add(
      'SourceNotFound',
      '',
      `spec.selector.names lists ${unmatched.slice(0, 5).join(', ')}, and no such Volume exists. Correct the name, or remove it.`,
    );
  const awaitedAt = run?.state === 'running' ? Math.max(run.scheduledAt, policy.due?.at ?? 0) : nextRunAt;
  if (now >= awaitedAt + LATE_RUN_MS)
    add(
      'BackupLate',
      '',
      `The run of ${toIso(awaitedAt)} has not been made. Is the deployment paused? Run: ebsctl doctor`,
    );
  if (run && run.skipped.count > 0) {
    const { count, example } = run.skipped;
    const which = count > 1 ? `${example} and ${count - 1} more` : example;
    add(
      'ScheduleNotMet',
      '',
      `The run of ${toIso(run.scheduledAt)} left out ${which}, because the backup before it had not completed. Leave more time between the runs.`,
    );
  }
  for (const { latest } of volumes.values()) {
    for (const [region, { name, error }] of latest) {
      if (error === undefined || (region && !spec.copyTo?.some((each) => each.region === region))) continue;
      add(region ? 'SnapshotCopyFailed' : 'BackupFailed', name, `${name} failed. ${error}`);
    }
  }
  return [...problems.values(), ...late];
}

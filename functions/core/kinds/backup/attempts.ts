import type { EventDetail } from '../../api/events.js';
import { announced, noted } from '../../reconcile/record.js';
import { type Instant, SECOND } from '../../util/time.js';
import { type Backup, regionOf, type Taken, volumeNamesOf } from './record.js';

/** The waits between the attempts double, and add up to about a quarter of an hour. */
const MAX_ATTEMPTS = 6;
const FIRST_RETRY_MS = 30 * SECOND;

export const eventDetail = (backup: Backup): EventDetail => ({
  backup: backup.name,
  policy: backup.policy,
  volumes: volumeNamesOf(backup),
  region: regionOf(backup),
});

export const failureReason = ({ place }: Backup) => (place.type === 'copy' ? 'SnapshotCopyFailed' : 'BackupFailed');

export function withFailureEvent(backup: Backup, message: string, now: Instant): Backup {
  const reason = failureReason(backup);
  return announced(backup, { type: 'Backup Failed', at: now, detail: { ...eventDetail(backup), reason, message } });
}

/** Gives up on the backup. Any snapshots that it has made are then left over, and are deleted. */
export function failed(backup: Backup, error: string, now: Instant): Backup {
  const members = backup.members.map((member) => ({ ...member, snapshot: { state: 'none' } as const }));
  return withFailureEvent({ ...backup, members, stage: { state: 'failed', at: now, error } }, error, now);
}

/** The snapshots of a backup must share an instant, so after any failure we take all of them again. */
export function startOver(backup: Backup, error: string, now: Instant): Backup {
  if (backup.attempts >= MAX_ATTEMPTS)
    return failed(backup, `${error} We gave up after ${MAX_ATTEMPTS} attempts.`, now);
  const retry = { at: now + FIRST_RETRY_MS * 2 ** (backup.attempts - 1), error };
  return noted(
    { ...backup, members: [], stage: { state: 'waiting', retry }, backoffs: {} },
    'AttemptFailed',
    error,
    now,
  );
}

export function completed(backup: Backup, taken: Taken, now: Instant): Backup {
  const { takenAt, consistency } = taken;
  const detail = { ...eventDetail(backup), consistency, message: backup.warnings.join(' ') || undefined };
  const stage = { state: 'completed', takenAt, consistency } as const;
  return announced({ ...backup, stage, backoffs: {} }, { type: 'Backup Completed', at: now, detail });
}

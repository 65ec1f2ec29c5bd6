// The SSM commands of backups and drills. Unlike a mount, none of them is sent again after a failure.

import { type BackupReport, type BackupRequest, parseBackupReport } from '../../host/backup-protocol.js';
import { agentMessage } from '../../host/protocol.js';
import type { Action } from '../../reconcile/actions.js';
import type { Observed } from '../../reconcile/observed.js';
import { type Instant, MINUTE, SECOND } from '../../util/time.js';
import type { SentCommand } from './record.js';

/** A host refuses a command that reaches it later than this. */
const DEADLINE_MS = MINUTE;

export const backupCommand = (instanceId: string, request: BackupRequest, now: Instant): Action => ({
  type: 'SendCommand',
  instanceId,
  request,
  fence: { sequence: Math.floor(now), deadline: now + DEADLINE_MS },
});

export type Answer =
  | { state: 'reported'; report: BackupReport }
  /** The command may have done any part of its work. */
  | { state: 'silent'; message: string }
  | { state: 'awaited'; readAgainAt: Instant };

/** `runMs` is the longest that the script can take once it has started. */
export function answerTo(
  command: SentCommand,
  instanceId: string,
  runMs: number,
  seen: Observed,
  now: Instant,
): Answer {
  const result = seen.command(command.id, instanceId);
  const report = result.state === 'finished' ? parseBackupReport(result.output) : undefined;
  if (report) return { state: 'reported', report };
  const ageMs = now - command.at;
  if (result.state === 'pending' && ageMs < DEADLINE_MS + (result.started ? runMs : 0)) {
    // Filesystems may be frozen while we wait for a short command, so we never read its result much later than it ends.
    const longestMs = runMs > 10 * MINUTE ? MINUTE : SECOND;
    return { state: 'awaited', readAgainAt: now + Math.min(Math.max(SECOND / 4, ageMs / 8), longestMs) };
  }
  const cause = result.state === 'lost' ? result.message : `no result from command ${command.id}`;
  return { state: 'silent', message: agentMessage(instanceId, cause) };
}

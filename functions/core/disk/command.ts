import { ANY_VOLUME, agentMessage, type HostReport, type HostRequest } from '../host/protocol.js';
import { parseReports } from '../host/reports.js';
import { describeCommand } from '../reconcile/actions.js';
import { act, type Decision, fail, retryKey, wait } from '../reconcile/decision.js';
import type { Observed } from '../reconcile/observed.js';
import { equal } from '../util/equal.js';
import { HOUR, type Instant, MINUTE, SECOND } from '../util/time.js';
import { isOptedIn, refusesCommands } from './instances.js';
import type { Disk } from './record.js';

/** A command that has not started by then never will (R13). It is shorter than the settling time on purpose. */
export const COMMAND_DEADLINE_MS = 2 * MINUTE;

/** After this long with no result we send it again. The host's lock keeps the two apart. */
const RESULT_OVERDUE_MS = 3 * MINUTE;

/** As long as the document lets a script run. Were we to send it again sooner, we would never hear how it ended. */
const SLOW_RUN_MS = 12 * HOUR;

/** These read the whole volume. */
const isSlow = (request: HostRequest): boolean =>
  request.operation === 'mount' && (request.check || request.format === 'ifZeroed' || request.format === 'ifNoise');

/** A script does not outlive a stop or a new root volume, though SSM may go on saying that it runs. */
function hasRestarted(instanceId: string, since: Instant, seen: Observed): boolean {
  const host = seen.instance(instanceId);
  return Math.max(host?.launchedAt ?? 0, host?.rootAttachedAt ?? 0) > since;
}

export const commandKey = (instanceId: string, request: HostRequest): string =>
  retryKey({ type: 'SendCommand', instanceId, request });

type Refusal = Extract<HostReport, { ok: false }>;

/** Backs off after a script said no. A lock or a stale command is the host being busy, and no error. */
export function refused(disk: Disk, instanceId: string, request: HostRequest, report: Refusal): Decision<Disk> {
  return fail(report.reason, `${instanceId}: ${report.message}`, {
    retry: commandKey(instanceId, request),
    excused: report.reason === 'HostLocked' || report.reason === 'StaleCommand',
    subject: disk,
  });
}

/**
 * Sends a request to a host, waits, and at last answers with the script's report. A different request
 * takes the place of one under way: its higher sequence number keeps the old one from running after it.
 */
export function askHost(
  disk: Disk,
  instanceId: string,
  request: HostRequest,
  seen: Observed,
  now: Instant,
): Decision<Disk> | { type: 'report'; report: HostReport; disk: Disk } {
  const { command } = disk;
  if (command?.instanceId !== instanceId || !equal(command.request, request)) {
    const host = seen.instance(instanceId);
    if (host && !isOptedIn(host, seen)) return wait('HostNotOptedIn', refusesCommands(instanceId, seen));
    // The time keeps the sequence rising even if the table is lost and the volume imported again.
    const fence = {
      // R13: each command has a higher sequence number. Mutation: use 1.
      sequence: Math.max((disk.lastSequence ?? 0) + 1, now),
      // R13: each command has a deadline. Mutation: use it + 86_400_000.
      deadline: now + COMMAND_DEADLINE_MS,
    };
    return act({ type: 'SendCommand', instanceId, request, fence }, { ...disk, lastSequence: fence.sequence });
  }

  const result = seen.command(command.id, instanceId);
  const idle = { ...disk, command: undefined };
  const report =
    result.state === 'finished' &&
    parseReports(result.output).find((each) => [request.volumeId, ANY_VOLUME].includes(each.volumeId));
  if (report) return { type: 'report', report, disk: idle };
  const isRunningLong =
    result.state === 'pending' && result.started && isSlow(request) && !hasRestarted(instanceId, command.sentAt, seen);
  const overdueMs = isRunningLong ? SLOW_RUN_MS : RESULT_OVERDUE_MS;
  if (result.state === 'pending' && now < command.sentAt + overdueMs) {
    const { reason, message } = describeCommand(command);
    // By the age of the command: the status may have stood for hours, as in a long copy.
    const until = now + Math.min(Math.max(SECOND / 2, (now - command.sentAt) / 4), MINUTE);
    const pending = wait(reason, message, { until });
    return { ...pending, retry: commandKey(instanceId, request) };
  }
  const cause = result.state === 'lost' ? result.message : `no result from command ${command.id}`;
  return fail('AgentUnreachable', agentMessage(instanceId, cause), {
    retry: commandKey(instanceId, request),
    excused: true,
    subject: idle,
  });
}

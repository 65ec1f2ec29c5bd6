import { ANY_VOLUME, agentMessage, type HostReport, type HostRequest } from '../host/protocol.js';
import { parseReports } from '../host/reports.js';
import { describeCommand } from '../reconcile/actions.js';
import { act, type Decision, fail, retryKey, wait } from '../reconcile/decision.js';
import type { Observed } from '../reconcile/observed.js';
import { equal } from '../util/equal.js';
import { HOUR, type Instant, MINUTE, SECOND } from '../util/time.js';
import { isOptedIn, refusesCommands } from './instances.js';
import type { Disk } from './record.js';

/**
 * A command that has not started within this time never runs (R13). It is deliberately shorter than the consistency
 * window.
 */
export const COMMAND_DEADLINE_MS = 2 * MINUTE;

/** If a command has no result after this long, we send it again. The host's lock stops the two from running at once. */
const RESULT_OVERDUE_MS = 3 * MINUTE;

/**
 * The SSM document lets a script run this long. If we sent a slow command again sooner, we would never learn how it
 * ended.
 */
const SLOW_RUN_MS = 12 * HOUR;

/** These mounts are slow because they read the whole volume. */
const isSlow = (request: HostRequest): boolean =>
  request.operation === 'mount' && (request.check || request.format === 'ifZeroed' || request.format === 'ifNoise');

/** A script dies when its host stops or gets a new root volume, although SSM may go on reporting that it runs. */
function hasRestarted(instanceId: string, since: Instant, seen: Observed): boolean {
  const host = seen.instance(instanceId);
  return Math.max(host?.launchedAt ?? 0, host?.rootAttachedAt ?? 0) > since;
}

export const commandKey = (instanceId: string, request: HostRequest): string =>
  retryKey({ type: 'SendCommand', instanceId, request });

type Refusal = Extract<HostReport, { ok: false }>;

/**
 * Backs off after a script has refused a request. `HostLocked` and `StaleCommand` only mean that the host is busy, so
 * they do not count as errors.
 */
export function refused(disk: Disk, instanceId: string, request: HostRequest, report: Refusal): Decision<Disk> {
  return fail(report.reason, `${instanceId}: ${report.message}`, {
    retry: commandKey(instanceId, request),
    excused: report.reason === 'HostLocked' || report.reason === 'StaleCommand',
    subject: disk,
  });
}

/**
 * Sends a request to a host with SendCommand, waits for the result, and finally returns the script's report. If a
 * different request is under way, the new request replaces it. The new request has a higher sequence number, so the old
 * one cannot run after it.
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
    // The sequence number is at least the current time, so it still rises if the table is lost and the volume is
    // imported again.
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
    // We poll less often as the command gets older. The age of the status would be a poor guide, because the status may
    // have been the same for hours, as it is during a long copy.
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

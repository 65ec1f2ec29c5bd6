import { backupDocumentName } from '../../../functions/core/host/backup-parameters.js';
import type { BackupReport, BackupRequest } from '../../../functions/core/host/backup-protocol.js';
import { type Instant, SECOND } from '../../../functions/core/util/time.js';
import type { World } from '../world.js';
import { thawMounts, whenPossible } from './machine.js';
import type { BackupRun, Host } from './records.js';

// Models the scripts in `functions/host/backup/`. Hooks and checks take no time here.

type FreezeRequest = Extract<BackupRequest, { operation: 'freeze' }>;

const OK = { ok: true } as const;
const LATE = "The command arrived after its deadline, by the host's clock.";
const failure = (message: string): BackupReport => ({ ok: false, message });

export const isBackupDocument = (documentName: string): boolean => documentName.endsWith(backupDocumentName(''));

export const serviceName = (unit: string): string => (unit.endsWith('.service') ? unit : `${unit}.service`);

/** Whether a freeze holds the lock that every other operation on the volume needs. */
export const isLockedByFreeze = (host: Host, volumeId: string): boolean =>
  [...host.backupRuns.values()].some(({ lockedIds }) => lockedIds.includes(volumeId));

/** Does what the backup document would do on the host, and returns the report that it would print. */
export function runBackupOnHost(world: World, host: Host, request: BackupRequest, deadline: Instant): BackupReport {
  if (host.refusals.has(request.operation)) return failure(`The host refused to ${request.operation}.`);
  const run = host.backupRuns.get(request.runId) ?? { id: request.runId, lockedIds: [] };
  host.backupRuns.set(run.id, run);
  const isLate = world.now > deadline;

  switch (request.operation) {
    case 'freeze':
      if (run.thaw || (run.freeze?.ok && run.lockedIds.length === 0))
        return failure('The freeze of this backup has already ended.');
      if (isLate && !run.freeze) return failure(LATE);
      run.freeze ??= freeze(world, host, run, request);
      return run.freeze;
    case 'thaw':
      run.thaw ??= thaw(world, host, run);
      return run.thaw;
    case 'check':
      if (isLate && !run.check) return failure(LATE);
      run.check ??= runUnit(world, host, run, request.unit);
      return run.check;
  }
}

function whyNotFreezable(host: Host, volumeId: string): string | undefined {
  if (isLockedByFreeze(host, volumeId)) return `An earlier command for ${volumeId} is still running on the host.`;
  if (!host.disks.has(volumeId)) return `The host has no disk for ${volumeId}.`;
  const stage = host.jobs.get(volumeId)?.stage;
  if (stage && stage !== 'copying' && stage !== 'copied') return `${volumeId} is in the cutover of a shrink.`;
  const path = host.mounts.get(volumeId)?.path;
  if (!path || path.startsWith('/run/')) return `${volumeId} is not mounted, so it has no filesystem to freeze.`;
  return path === '/' ? `${volumeId} holds /, which we never freeze, because the host needs it to thaw.` : undefined;
}

function freeze(world: World, host: Host, run: BackupRun, request: FreezeRequest): BackupReport {
  const { timeoutSeconds, before, after } = request;
  const volumeIds = [...new Set(request.volumes.map(({ volumeId }) => volumeId))];
  const [obstacle] = volumeIds.flatMap((volumeId) => whyNotFreezable(host, volumeId) ?? []);
  if (obstacle) return failure(obstacle);

  run.owedUnit = after;
  const prepared = before ? runUnit(world, host, run, before) : OK;
  if (!prepared.ok) {
    runAfter(world, host, run);
    return prepared;
  }

  run.lockedIds = volumeIds;
  for (const mount of volumeIds.flatMap((volumeId) => host.mounts.get(volumeId) ?? [])) mount.frozenBy = run.id;
  world.record('Freeze', [...volumeIds, host.instanceId], { runId: run.id, timeoutSeconds });
  world.at(world.now + timeoutSeconds * SECOND, () =>
    whenPossible(host, () => {
      if (host.isHung) return false;
      if (run.lockedIds.length === 0) return true;
      run.spoiled = `The host thawed by itself after ${timeoutSeconds} seconds, before our request to thaw arrived.`;
      release(world, host, run, 'timer');
      runAfter(world, host, run);
      return true;
    }),
  );
  return OK;
}

function thaw(world: World, host: Host, run: BackupRun): BackupReport {
  if (!run.freeze) return failure('The host has not frozen anything for this backup.');
  if (!run.freeze.ok) return run.freeze;
  const thawedEarly = run.lockedIds.find((volumeId) => host.mounts.get(volumeId)?.frozenBy !== run.id);
  if (thawedEarly) run.spoiled = `Something else thawed ${thawedEarly} or wrote to its device during the freeze.`;
  release(world, host, run, 'request');
  runAfter(world, host, run);
  return run.spoiled ? failure(run.spoiled) : (run.after ?? OK);
}

function release(world: World, host: Host, run: BackupRun, by: 'request' | 'timer'): void {
  thawMounts(world, host, run.lockedIds, by);
  run.lockedIds = [];
}

function runAfter(world: World, host: Host, run: BackupRun): void {
  if (run.owedUnit) run.after ??= runUnit(world, host, run, run.owedUnit);
}

function runUnit(world: World, host: Host, run: BackupRun, name: string): BackupReport {
  const unit = serviceName(name);
  const isAmong = (units: Set<string>) => [...units].map(serviceName).includes(unit);
  if (isAmong(host.missingServices)) return failure(`The host has no unit ${unit}.`);
  if (isAmong(host.runningServices)) return failure(`${unit} is still active from an earlier start.`);
  const ok = !isAmong(host.brokenServices);
  world.record('RunUnit', [host.instanceId], { unit: name, runId: run.id, ok });
  return ok ? OK : failure(`${unit} failed (exit-code, status 1).`);
}

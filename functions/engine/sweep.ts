import { ACTION_TYPES } from '../core/pacing.js';
import type { SweepTask } from '../core/settings.js';
import { SOON_MS } from './agenda.js';
import { type AuditReport, runAudit } from './audit.js';
import { syncControl } from './control.js';
import { isWorkerRunning } from './lease.js';
import type { Ports } from './ports.js';
import { runSampler } from './sampler.js';
import { withTable } from './wake.js';

/** P5: whatever was lost, a due time in the table is enough to get a worker started. */
async function tick(ports: Ports): Promise<void> {
  if (await isWorkerRunning(ports)) return;
  const until = ports.clock.now() + SOON_MS;
  const lanes = await Promise.all(['main', ...ACTION_TYPES].map((lane) => ports.store.due(lane, until, 1)));
  if (lanes.flat().length > 0) await ports.startWorker();
}

/** Only the audit has an answer. It runs while the deployment is paused too, and then only counts. */
export async function runSweep(ports: Ports, task: SweepTask): Promise<AuditReport['summary'] | undefined> {
  const control = await syncControl(ports);
  if (task === 'audit') return withTable(ports, (table) => runAudit(ports, table, control));
  if (control.paused) return undefined;
  await (task === 'tick' ? tick(ports) : withTable(ports, (table) => runSampler(ports, table, control)));
  return undefined;
}

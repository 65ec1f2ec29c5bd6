// Simulated seconds from "the old host is gone and the new one runs" until every volume is attached to the new one.
// Usage: tsx bench/failover.ts [RUNS]
import { fileURLToPath } from 'node:url';
import { SCHEDULE_MINUTES } from '../functions/core/reconcile/settings.js';
import { HOUR, MINUTE, SECOND } from '../functions/core/util/time.js';
import { startAccount } from './failover-account.js';

export interface Scenario {
  /**
   * Either one volume on an Auto Scaling group of one host, or one host of a three-zone set with two volumes a host.
   */
  subject: 'volume' | 'set';
  /** Whether the new host starts up to five minutes before the old host ends, or up to five minutes after. */
  order: 'overlap' | 'gap';
  events: boolean;
}

export interface Failover {
  attachedSeconds: number;
  mountedSeconds: number;
}

const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
const template = (path: string) => ({ size: '10Gi', mount: { path, services: ['db'] } });

export async function failOver({ subject, order, events }: Scenario, seed: number): Promise<Failover> {
  const { rig, launch, apply } = startAccount(seed, { events });
  const { clock, cloud, random } = rig;
  const pass = (ms: number) => rig.runUntil(clock.now() + Math.round(ms));
  const [old = ''] = ZONES.slice(0, subject === 'set' ? 3 : 1).map((zone) => launch({ zone, group: 'db' }));
  const attach = { autoScalingGroup: 'db' };
  if (subject === 'volume') await apply('Volume', 'db', { ...template('/data'), attach });
  else {
    const templates = { data: template('/data'), logs: template('/logs') };
    await apply('VolumeSet', 'db', { replicas: 3, zones: ZONES, attach, templates });
  }
  // The failover starts at a random moment between two audits, once the deployment is idle.
  await pass((1 + random()) * SCHEDULE_MINUTES.audit * MINUTE);
  const volumeIds = cloud.hosts.mounts(old).map(({ volumeId }) => volumeId);
  if (volumeIds.length === 0) throw new Error('Nothing was mounted on the old host.');

  const early = order === 'overlap' ? launch({ group: 'db' }) : undefined;
  if (!early) cloud.ec2.terminate(old);
  await pass(random() * 5 * MINUTE);
  if (early) cloud.ec2.terminate(old);
  const successor = early ?? launch({ group: 'db' });

  const startedAt = clock.now();
  const secondsUntil = async (holds: (volumeId: string) => boolean) => {
    if (!(await rig.runUntil(startedAt + HOUR, () => volumeIds.every(holds))))
      throw new Error(`With seed ${seed}, the volumes never followed.`);
    return (clock.now() - startedAt) / SECOND;
  };
  const attachedSeconds = await secondsUntil((id) =>
    (cloud.ec2.volume(id)?.attachments ?? []).some(
      (each) => each.instanceId === successor && each.state === 'attached',
    ),
  );
  const mountedSeconds = await secondsUntil((id) => cloud.hosts.mountOf(id)?.instanceId === successor);
  return { attachedSeconds, mountedSeconds };
}

const median = (values: number[]): number => [...values].sort((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;

/** Runs the scenario for the seeds from 1 to `runs`. The times in the result are in seconds. */
export async function measureFailover(scenario: Scenario, runs: number) {
  const results: Failover[] = [];
  for (let seed = 1; seed <= runs; seed++) results.push(await failOver(scenario, seed));
  const attached = results.map(({ attachedSeconds }) => attachedSeconds);
  return {
    median: median(attached),
    worst: Math.max(...attached),
    medianMounted: median(results.map(({ mountedSeconds }) => mountedSeconds)),
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const runs = Number(process.argv[2] ?? 21);
  if (!(Number.isInteger(runs) && runs > 0)) throw new Error('Usage: tsx bench/failover.ts [RUNS], a whole number.');
  const row = (...cells: string[]) =>
    console.log(cells.map((cell, index) => (index < 3 ? cell.padEnd(11) : cell.padStart(17))).join(''));
  console.log(`Simulated seconds, over ${runs} runs each`);
  row('subject', 'order', 'events', 'attached, median', 'attached, worst', 'mounted, median');
  for (const events of [true, false]) {
    for (const subject of ['volume', 'set'] as const) {
      for (const order of ['overlap', 'gap'] as const) {
        const figures = Object.values(await measureFailover({ subject, order, events }, runs));
        row(subject, order, events ? 'delivered' : 'all lost', ...figures.map((seconds) => seconds.toFixed(1)));
      }
    }
  }
}

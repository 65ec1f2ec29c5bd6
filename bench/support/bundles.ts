// Runs each built Lambda bundle, with the real SDK, in its own process against a converged fleet.
import { pathToFileURL } from 'node:url';
import { MAX_DOCUMENTS } from '../../functions/core/api/operations.js';
import { SECOND } from '../../functions/core/util/time.js';
import { packagePath } from '../../package-root.js';
import { type FunctionName, MB_A_CORE } from './assumptions.js';
import { functionEnv, runNode } from './child.js';
import { type Figure, figure } from './figures.js';
import type { Fleet } from './fleet.js';
import { limitsOf } from './stack.js';
import { type Served, serve } from './wire.js';

/** In a run this short, the worker reserves a third of the time for winding down, so it works for 40 s. */
const WORKER_MS = 60 * SECOND;

/** Sends all the events to one process, as Lambda does to a warm function. The CPU time is that of the last event. */
async function invoke({ url, clockOffsetMs }: Served, name: FunctionName, events: unknown[]) {
  const { memoryMB, timeoutSeconds } = limitsOf(name);
  const bundle = pathToFileURL(packagePath('dist', 'lambda', name, 'index.mjs'));
  const script = `
    const realNow = Date.now;
    Date.now = () => realNow() + ${clockOffsetMs};
    import(${JSON.stringify(bundle)}).then(async ({ handler }) => {
      const context = { getRemainingTimeInMillis: () => ${name === 'reconcile' ? WORKER_MS : timeoutSeconds * SECOND} };
      const runs = [];
      for (const event of JSON.parse(require('node:fs').readFileSync(0, 'utf8'))) {
        const before = process.cpuUsage();
        const answer = await handler(event, context);
        const { user, system } = process.cpuUsage(before);
        runs.push({ ok: answer?.ok, volumes: answer?.volumes, cpuMs: (user + system) / 1000 });
      }
      console.log('\\n' + JSON.stringify(runs));
    });`;
  // Lambda sizes Node's heap by the function's memory, in about these proportions.
  const flags = [
    `--max-old-space-size=${Math.round(memoryMB * 0.9)}`,
    `--max-semi-space-size=${Math.round(memoryMB * 0.05)}`,
  ];
  const { stdout, peakMB } = await runNode([...flags, '-e', script], {
    env: functionEnv(url),
    input: JSON.stringify(events),
  });
  const runs: { ok?: boolean; volumes?: number; cpuMs: number }[] = JSON.parse(stdout.trim().split('\n').at(-1) ?? '');
  const cpuSeconds = (runs.at(-1)?.cpuMs ?? Number.NaN) / SECOND;
  return { runs, peakMB, cpuSeconds, secondsAtShare: (cpuSeconds * MB_A_CORE) / memoryMB };
}

function expect(holds: boolean, what: string): void {
  if (!holds) throw new Error(`The run is void, since this did not happen: ${what}.`);
}

async function runAudits(served: Served, count: number) {
  const audit = await invoke(served, 'sweep', [{ task: 'audit' }, { task: 'audit' }]);
  expect(
    audit.runs.every(({ volumes }) => volumes === count),
    'each audit counted every volume',
  );

  return audit;
}

/** Measures the CPU time of an audit in the built bundle. The fleet cannot be used afterwards. */
export async function auditCpuSeconds(fleet: Fleet, count: number): Promise<number> {
  const served = await serve(fleet);
  return (await runAudits(served, count).finally(served.close)).cpuSeconds;
}

/** `smallAuditSeconds` is the CPU time to audit a tenth as many volumes. The fleet cannot be used afterwards. */
export async function runBundles(fleet: Fleet, count: number, smallAuditSeconds: number): Promise<Figure[]> {
  const served = await serve(fleet);
  try {
    const audit = await runAudits(served, count);

    const documents = fleet.declare(Math.min(count, MAX_DOCUMENTS));
    const api = await invoke(served, 'api', [{ op: 'apply', documents }]);
    expect(
      api.runs.every(({ ok }) => ok),
      'the apply was accepted',
    );

    const detail = { 'instance-id': documents[0]?.spec.attach?.instance };
    const event = { source: 'aws.ec2', 'detail-type': 'EC2 Instance State-change Notification', detail };
    const onEvent = await invoke(served, 'on-event', [event]);

    const reconcile = await invoke(served, 'reconcile', [{}]);
    expect(fleet.rig.cloud.ec2.volumes().length > count, 'the worker made volumes');

    const memory = (name: FunctionName, what: string, { peakMB }: { peakMB: number }) =>
      figure(`${name}, ${what}: peak MB`, peakMB, limitsOf(name).memoryMB);
    const time = (name: FunctionName, { secondsAtShare }: { secondsAtShare: number }) =>
      figure('  CPU seconds at its share of a core', secondsAtShare, limitsOf(name).timeoutSeconds);
    return [
      memory('sweep', `an audit of ${count}`, audit),
      time('sweep', audit),
      figure('  times the CPU of the smaller audit', audit.cpuSeconds / smallAuditSeconds, 11),
      memory('api', `an apply of ${documents.length} more`, api),
      time('api', api),
      memory('on-event', "a host's event", onEvent),
      time('on-event', onEvent),
      memory('reconcile', 'its first 40 s on that apply', reconcile),
      figure('  CPU seconds at its share of a core', reconcile.secondsAtShare),
    ];
  } finally {
    served.close();
  }
}

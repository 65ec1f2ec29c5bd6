// Compares a fleet with a fleet ten times as large. Each is applied at once, and runs until every volume is Ready.
import { SCHEDULE_MINUTES } from '../../functions/core/reconcile/settings.js';
import { MINUTE, SECOND } from '../../functions/core/util/time.js';
import type { FunctionName } from '../support/assumptions.js';
import { auditCpuSeconds, runBundles } from '../support/bundles.js';
import { type Figure, figure } from '../support/figures.js';
import { Fleet } from '../support/fleet.js';
import { limitsOf } from '../support/stack.js';

const AUDIT_MS = SCHEDULE_MINUTES.audit * MINUTE;

/** The CPU time is that of the whole process, so it includes the model and the meter. */
async function costOf(fleet: Fleet, work: () => Promise<void>) {
  fleet.meter.reset();
  const [startedAt, cpuBefore] = [fleet.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpuBefore);
  const { readUnits, writeUnits, longestMs } = fleet.meter.usage;
  const audits = Math.floor((fleet.now() - startedAt) / AUDIT_MS);
  return { cpuSeconds: (user + system) / 1e6, units: readUnits + writeUnits, longestMs, audits };
}

export async function grow(count: number) {
  const fleet = new Fleet({ settings: { bucketShare: 1 } });
  const manifests = fleet.declare(count);
  const apply = await costOf(fleet, async () => {
    await fleet.apply(manifests);
    await fleet.untilAnnounced('Volume Ready', count);
  });
  // We advance to halfway between two audits, so that the next interval contains one whole audit.
  await fleet.advance(AUDIT_MS - ((fleet.now() + AUDIT_MS / 2) % AUDIT_MS));
  return { count, fleet, apply, audit: await costOf(fleet, () => fleet.advance(AUDIT_MS)) };
}
type Grown = Awaited<ReturnType<typeof grow>>;

function compare(small: Grown, large: Grown): Figure[] {
  const longest = Object.entries({ ...large.apply.longestMs, ...large.audit.longestMs }) as [FunctionName, number][];
  return [
    figure(
      `An apply of ${small.count}, with ${small.apply.audits} audits meanwhile, CPU seconds`,
      small.apply.cpuSeconds,
    ),
    figure(
      `Of ${large.count}, with ${large.apply.audits}, times the CPU`,
      large.apply.cpuSeconds / small.apply.cpuSeconds,
      11,
    ),
    figure('  times the DynamoDB units', large.apply.units / small.apply.units, 11),
    // These CPU figures have no target. The audit's target is checked on the built bundle, whose process does not have
    // the model on its heap.
    figure(`An audit of ${small.count}, CPU seconds`, small.audit.cpuSeconds),
    figure(`Of ${large.count}, times the CPU, with the model's`, large.audit.cpuSeconds / small.audit.cpuSeconds),
    figure('  times the DynamoDB units', large.audit.units / small.audit.units, 11),
    ...longest.map(([name, ms]) =>
      figure(`Longest run of ${name}, simulated seconds`, ms / SECOND, limitsOf(name).timeoutSeconds),
    ),
  ];
}

export async function scale(count: number): Promise<Figure[]> {
  // This run warms up the JIT compiler. Otherwise the smaller fleet's figures would include the warm-up.
  await grow(count / 10);
  const small = await grow(count);
  const smallAuditSeconds = await auditCpuSeconds(small.fleet, count);
  const large = await grow(10 * count);
  return [...compare(small, large), ...(await runBundles(large.fleet, large.count, smallAuditSeconds))];
}

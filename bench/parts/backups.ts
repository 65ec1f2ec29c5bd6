import { TAG } from '../../functions/core/ebs/tags.js';
import type { BackupPolicySpec } from '../../functions/core/kinds/backup-policy/spec.js';
import { ACTIONS } from '../../functions/core/reconcile/actions.js';
import { DAY, HOUR, type Instant, MINUTE, SECOND } from '../../functions/core/util/time.js';
import { MONTH_MS, USD } from '../support/assumptions.js';
import { billFor } from '../support/bill.js';
import { type Figure, figure, median } from '../support/figures.js';
import { convergedFleet, type Fleet, VOLUMES_A_HOST } from '../support/fleet.js';
import { storedBytes } from '../support/table-units.js';

const mounted = (index: number) => ({ mount: { path: `/data/${index}` } });

async function applyPolicy(fleet: Fleet, spec: Partial<BackupPolicySpec>): Promise<void> {
  const policy = { selector: { labels: { team: 'payments' } }, schedule: '0 1 * * *', keep: { daily: 14 }, ...spec };
  const documents = [
    { apiVersion: 'ebs-reconciler/v1', kind: 'BackupPolicy', metadata: { name: 'daily' }, spec: policy },
  ];
  await fleet.request({ op: 'apply', documents });
}

/** Makes one scheduled run, and returns the seconds from its scheduled time until the last snapshot began. */
async function secondsToStart(fleet: Fleet, count: number, spec: Partial<BackupPolicySpec> = {}): Promise<number> {
  const { cloud } = fleet.rig;
  const scheduledAt: Instant = Math.ceil((fleet.now() + 2 * MINUTE) / MINUTE) * MINUTE;
  const time = new Date(scheduledAt);
  await applyPolicy(fleet, { schedule: `${time.getUTCMinutes()} ${time.getUTCHours()} * * *`, ...spec });
  const started = () => cloud.ec2.snapshots().filter(({ tags }) => TAG.backupId in tags);
  while (started().length < count && fleet.now() < scheduledAt + HOUR) await fleet.advance(MINUTE);
  const all = started();
  return all.length === count
    ? (Math.max(...all.map(({ startedAt }) => startedAt)) - scheduledAt) / SECOND
    : Number.NaN;
}

/** With the default settings. One volume a host is the slowest case, because each volume needs calls of its own. */
export async function backupStart(count: number): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const volumesAHost of [VOLUMES_A_HOST, 1]) {
    const fleet = () => convergedFleet(count, mounted, { volumesAHost });
    const frozen = await fleet();
    const shape = `${count} volumes, ${volumesAHost} a host`;
    figures.push(
      figure(`${shape}: seconds until the last backup starts`, await secondsToStart(await fleet(), count), 60),
      figure('  with a freeze', await secondsToStart(frozen, count, { consistency: 'Filesystem' }), 60),
    );
    await frozen.advance(10 * MINUTE);
    const { journal } = frozen.rig.cloud;
    const seconds = journal
      .filter(({ action }) => action === 'Freeze')
      .map(
        ({ at, ids }) =>
          ((journal.find((each) => each.action === 'Thaw' && each.ids[0] === ids[0])?.at ?? Number.NaN) - at) / SECOND,
      );
    const unproven = frozen.rig.cloud.ec2.snapshots().filter(({ tags }) => tags[TAG.consistency] !== 'Filesystem');
    figures.push(
      figure('  median freeze, seconds', median(seconds), 5),
      figure('  longest freeze, seconds', Math.max(...seconds)),
      figure('  snapshots without a proven freeze', unproven.length, 0),
    );
  }
  return figures;
}

/** With all of EC2's bucket ours, and one volume a host. */
export async function backupThroughput(count: number): Promise<Figure[]> {
  const fleet = await convergedFleet(count, undefined, { volumesAHost: 1, settings: { bucketShare: 1 } });
  const before = fleet.calls();
  const seconds = await secondsToStart(fleet, count);
  const { size, refillPerSecond } = ACTIONS.CreateSnapshot.bucket;
  const floorSeconds = (count - size) / refillPerSecond;
  return [
    figure(`${count} volumes: seconds until the last backup starts`, seconds),
    figure(`  divided by the floor of ${floorSeconds} s`, seconds / floorSeconds, 1.1),
    figure('  calls throttled', fleet.calls().throttled - before.throttled, 0),
  ];
}

const KEPT_DAYS = 14;

/** Meters one day after the policy has filled its retention, so that the day both takes and expires backups. */
async function monthlyUsd(count: number, hasPolicy: boolean): Promise<number> {
  const fleet = await convergedFleet(count);
  if (hasPolicy) {
    await applyPolicy(fleet, {});
    await fleet.advance((KEPT_DAYS + 1) * DAY);
    fleet.meter.reset();
  }
  await fleet.advance(DAY);
  const stored = (storedBytes(fleet.store.items()) / 2 ** 30) * USD.tableGBMonth;
  return billFor(fleet.meter.usage).total * (MONTH_MS / DAY) + stored + (hasPolicy ? USD.metricMonth : 0);
}

export async function backupCost(count: number): Promise<Figure[]> {
  const more = (await monthlyUsd(count, true)) - (await monthlyUsd(count, false));
  return [figure(`A daily policy that keeps ${KEPT_DAYS} days of ${count} volumes, more USD a month`, more)];
}

import pMap from 'p-map';
import type { SeenSnapshot } from '../../core/ebs/seen.js';
import { TAG } from '../../core/ebs/tags.js';
import { newSnapshot, type Snapshot } from '../../core/kinds/snapshot/record.js';
import { isOursToExpire } from '../../core/kinds/snapshot/tags.js';
import type { Control } from '../../core/reconcile/control.js';
import { RateLimiter } from '../../core/reconcile/rate-limiter.js';
import { keyOf } from '../../core/reconcile/records.js';
import { atRest, hasDrifted } from '../../core/registry/drift.js';
import { type Instant, SECOND } from '../../core/util/time.js';
import { Loader } from '../loader/loader.js';
import { type Listed, type Listings, listing, type Sources } from '../loader/sources.js';
import type { Ports } from '../ports.js';
import { allOf, isReadable, toRecord } from '../store/items.js';
import type { Table } from '../store/table.js';
import { makeDue } from '../store/wake.js';
import { DeviceClaims } from '../worker/devices.js';
import { runPass } from '../worker/pass.js';
import { WorkQueue } from '../worker/work-queue.js';

// The audit's part in the life of a snapshot. The audit calls nothing that changes a snapshot: it only makes sure that
// each of our snapshots has a record, and that the record's planner runs.

/** Returns a function that lists a region's snapshots with our tags when it is first called, and then repeats that answer. */
export function listOurSnapshots({ ec2, settings, log }: Ports): Listings['ourSnapshots'] {
  const filters = { [`tag:${TAG.deployment}`]: [settings.deployment], 'tag-key': [TAG.disposal, TAG.backupId] };
  const regions = new Map<string | undefined, Promise<Listed<SeenSnapshot>>>();
  const list = async (region?: string) => {
    const listed = await listing<SeenSnapshot>((skip) => ec2.snapshots(filters, skip, region));
    for (const { error } of listed.skipped) log.warn('Skipped a snapshot', { error });
    return listed;
  };
  return (region) => {
    const listed = regions.get(region) ?? list(region);
    regions.set(region, listed);
    return listed;
  };
}

/**
 * Creates a record for each of our snapshots. A record that has nothing to do yet is stored as already planned, which
 * saves the worker a read of EC2.
 */
export async function recordSnapshots(
  { settings }: Ports,
  table: Table,
  loader: Loader,
  snapshots: SeenSnapshot[],
  now: Instant,
): Promise<void> {
  const records = snapshots
    .filter((snapshot) => isOursToExpire(snapshot, settings.deployment))
    .map(({ id, volumeId }): Snapshot => ({ ...newSnapshot(id, volumeId, now), isBulk: true }));
  const results = await loader.decideAll(records, (record, seen) => atRest(record, seen, now));
  const planned = results.flatMap((result) => (result.ok ? result.value : []));
  await pMap(planned, (after) => table.commit([{ after }]), { concurrency: 16 });
}

const SNAPSHOTS_AN_AUDIT = 500;
/** These two values allow two calls a second, which is well within EC2's rate limit. */
const SNAPSHOTS_A_PASS = 50;
const BETWEEN_PASSES_MS = 25 * SECOND;

/**
 * A restored or adopted table pauses the worker until a person resumes it, but snapshots must still expire (P5). So the
 * audit runs the worker's passes itself, for `Snapshot` records only.
 */
export async function expireWhilePaused(
  ports: Ports,
  table: Table,
  control: Control,
  sources: Sources,
  now: Instant,
): Promise<void> {
  const records = (await allOf(ports, 'Snapshot')).filter(isReadable).map((item) => toRecord<'Snapshot'>(item));
  const results = await new Loader(sources, ports.settings, control).decideAll(records, (record, seen) =>
    hasDrifted(record, seen, now),
  );
  const drifted = records.filter((_, index) => results[index]?.ok && results[index].value);
  const keysOf = (hasEnded: boolean) =>
    drifted
      .filter(({ stage }) => (stage.state === 'ended') === hasEnded)
      .slice(0, SNAPSHOTS_AN_AUDIT)
      .map(keyOf);
  // Removing a record that has ended needs no EC2 call. So those records are not paced, and do not count against the
  // limit for the other records.
  const [ended, keys] = [keysOf(true), keysOf(false)];
  await makeDue(ports, table, [...ended, ...keys]);

  const limiter = new RateLimiter(ports.settings);
  const worker = { ports, table, limiter, queue: new WorkQueue(ports.store, limiter), devices: new DeviceClaims() };
  await runPass(worker, ended, control);
  for (let start = 0; start < keys.length; start += SNAPSHOTS_A_PASS) {
    if (start > 0) await ports.clock.sleep(BETWEEN_PASSES_MS);
    await runPass(worker, keys.slice(start, start + SNAPSHOTS_A_PASS), control);
  }
}

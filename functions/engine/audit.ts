import pMap from 'p-map';
import type { DeploymentStatus } from '../core/api.js';
import { isGoing } from '../core/disk/look.js';
import { isExpiredOrphan } from '../core/disposal/expiry.js';
import { hasDrifted, isStuck, isUnderWay } from '../core/fleet/audit.js';
import { moved, tally } from '../core/fleet/pool.js';
import { claimedVolumeId } from '../core/links.js';
import type { SeenVolume } from '../core/observed.js';
import { newRecord } from '../core/records/base.js';
import { accountsForVolume } from '../core/records/disposal.js';
import { type AnyRecord, type Control, keyOf, type Pool, type RecordKind } from '../core/records/index.js';
import { TAG } from '../core/tags.js';
import { type Instant, SECOND, toIso } from '../core/time.js';
import { bodyOf, isReadable, newItem, pagesOf, toRecord } from './items.js';
import type { Ports } from './ports.js';
import { Sight } from './sight.js';
import { type Sources, sourcesOf } from './sources.js';
import type { Table } from './table.js';
import { makeDue } from './wake.js';

export const AUDIT_KEY = { kind: 'System', name: 'audit' };

export interface AuditReport {
  summary: NonNullable<DeploymentStatus['lastAudit']>;
  /** Pools whose use differed from the sum of their charges, as `NAME REVISION SUM`. */
  miscounted: string[];
}

/** Pools come before their members, and a volume's record before its disposal, since that is the way things move. */
const KINDS: RecordKind[] = ['Pool', 'Volume', 'Disposal', 'VolumeSet', 'Tombstone', 'Sighting', 'SweepPolicy'];
const LISTED_UNCLAIMED = 100;

/** What the audit keeps of the records as their pages go by. */
class Census {
  volumes = 0;
  stuck = 0;
  lost = 0;
  readonly pools: Pool[] = [];
  readonly charged = new Map<string, number>();
  /** The ids of volumes that are held or in the trash, and the uids of records that are creating one. */
  readonly accounted = new Set<string>();
  readonly sighted = new Set<string>();

  count(record: AnyRecord, now: Instant): void {
    if (isStuck(record, now)) this.stuck++;
    if (record.status.phase === 'Lost') this.lost++;
    tally(this.charged, record);
    if (record.kind === 'Pool') this.pools.push(record);
    if (record.kind === 'Sighting') this.sighted.add(record.name);
    if (record.kind === 'Disposal' && accountsForVolume(record, now)) this.accounted.add(record.name);
    if (record.kind !== 'Volume') return;
    this.volumes++;
    this.accounted.add(claimedVolumeId(record) ?? record.uid);
  }

  owns({ id, tags }: SeenVolume): boolean {
    return this.accounted.has(id) || this.accounted.has(tags[TAG.uid] ?? '');
  }
}

async function wakeDrifted(
  ports: Ports,
  table: Table,
  sight: Sight,
  records: AnyRecord[],
  now: Instant,
): Promise<void> {
  const atRest = records.filter((record) => !isUnderWay(record, now));
  const results = await sight.decideAll(atRest, (record, seen) => hasDrifted(record, seen, now));
  const failure = results.find((result) => !result.ok);
  if (failure) ports.log.warn('Could not audit some records', { error: failure.error });
  await makeDue(ports, table, atRest.filter((_, index) => results[index]?.ok && results[index].value).map(keyOf));
}

async function takeCensus(
  ports: Ports,
  table: Table,
  control: Control,
  sources: Sources,
  now: Instant,
): Promise<Census> {
  const census = new Census();
  for (const kind of KINDS) {
    for await (const page of pagesOf(ports, kind)) {
      const records = page.filter(isReadable).map((item) => toRecord(item));
      census.stuck += page.length - records.length;
      for (const record of records) census.count(record, now);
      // A view for each page, so that memory does not grow with the fleet.
      if (!control.paused) await wakeDrifted(ports, table, new Sight(sources, ports.settings, control), records, now);
    }
  }
  return census;
}

/**
 * Only a row removed by hand leaves a pool miscounted. The census is no single moment, though, so a pool is put right
 * only when two audits in a row find the same sum while the pool itself has not changed.
 */
async function recountPools(table: Table, census: Census, earlier: string[], now: Instant): Promise<string[]> {
  const miscounted: string[] = [];
  for (const before of census.pools) {
    const chargedGiB = census.charged.get(before.name) ?? 0;
    if (chargedGiB === before.usedGiB) continue;
    const finding = `${before.name} ${before.revision} ${chargedGiB}`;
    if (!earlier.includes(finding)) miscounted.push(finding);
    else
      await table.commit([
        { before, after: moved(before, chargedGiB - before.usedGiB, now) ?? { ...before, usedGiB: chargedGiB } },
      ]);
  }
  return miscounted;
}

const SNAPSHOTS_AN_AUDIT = 500;

/** A snapshot's own tag expires it when no disposal does, so that losing the table leaks none (P5). */
async function expireOrphans(ports: Ports, control: Control, sources: Sources, now: Instant): Promise<void> {
  const { ec2, settings, clock, log } = ports;
  if (control.paused?.cause === 'Requested') return;
  const snapshots = await ec2.snapshots({
    [`tag:${TAG.deployment}`]: [settings.deployment],
    'tag-key': [TAG.disposal],
  });
  const sight = new Sight(sources, settings, control);
  const results = await sight.decideAll(snapshots, (snapshot, seen) =>
    isExpiredOrphan(snapshot, seen, now, control.paused !== undefined),
  );
  const expired = snapshots.filter((_, index) => results[index]?.ok && results[index].value);
  for (const [index, { id: snapshotId }] of expired.slice(0, SNAPSHOTS_AN_AUDIT).entries()) {
    // Well within EC2's rate, which the worker shares.
    if (index > 0) await clock.sleep(SECOND / 2);
    log.info('DeleteSnapshot', { snapshotId, outcome: await ec2.perform({ type: 'DeleteSnapshot', snapshotId }) });
  }
}

/** Holds the whole fleet against one listing of EC2, and writes only what differs. */
export async function runAudit(ports: Ports, table: Table, control: Control): Promise<AuditReport['summary']> {
  const { ec2, store, settings, clock, log } = ports;
  const now = clock.now();
  // EC2 before the table: a volume made in between then has a record, and is not taken for unclaimed.
  const listing = await ec2.volumes({});
  const sources = sourcesOf(ports, listing);
  const census = await takeCensus(ports, table, control, sources, now);

  const unowned = listing.filter((volume) => !isGoing(volume) && !census.owns(volume));
  const unclaimedIds = unowned.filter(({ tags }) => tags[TAG.deployment] === settings.deployment).map(({ id }) => id);
  if (unclaimedIds.length > 0)
    log.warn('Volumes carry our tags and have no record', { volumeIds: unclaimedIds.slice(0, LISTED_UNCLAIMED) });
  const newlyIdle = control.paused
    ? []
    : unowned.filter(({ id, state }) => state === 'available' && !census.sighted.has(id));
  await pMap(newlyIdle, ({ id }) => table.commit([{ after: { ...newRecord('Sighting', id, id, now), bulk: true } }]), {
    concurrency: 16,
  });

  const [last] = await store.get([AUDIT_KEY]);
  const miscounted = await recountPools(table, census, last ? bodyOf<AuditReport>(last).miscounted : [], now);
  const { volumes, stuck, lost } = census;
  const summary = {
    at: toIso(now),
    volumes,
    stuck,
    lost,
    unclaimed: unclaimedIds.length,
    unclaimedIds: unclaimedIds.slice(0, LISTED_UNCLAIMED),
  };
  await store.write([{ put: newItem<AuditReport>(ports, AUDIT_KEY, { summary, miscounted }) }]);
  await expireOrphans(ports, control, sources, now);
  return summary;
}

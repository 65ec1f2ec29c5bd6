// A backup never calls DeleteSnapshot. It gives a snapshot up to a `Snapshot` record, which first checks for holds.

import type { SeenSnapshot } from '../../ebs/seen.js';
import { TAG } from '../../ebs/tags.js';
import { type Decision, done, remove, update, wait } from '../../reconcile/decision.js';
import type { Observed } from '../../reconcile/observed.js';
import { blockOf } from '../../reconcile/record.js';
import { CONSISTENCY_WINDOW_MS, HOUR, type Instant, MINUTE, SECOND } from '../../util/time.js';
import { giveUpSnapshot, type Snapshot } from '../snapshot/record.js';
import { type Backup, regionOf, snapshotIdOf } from './record.js';
import { snapshotsOf } from './tags.js';

const SNAPSHOTS_A_COMMIT = 48;

/** Gives up those of the snapshots that have no record yet. Otherwise returns the records that are still at work. */
function giveUp(
  backup: Backup,
  snapshots: SeenSnapshot[],
  seen: Observed,
  now: Instant,
): Decision<Backup> | Snapshot[] {
  const records = seen.records(
    'Snapshot',
    snapshots.map(({ id }) => id),
  );
  const also = snapshots
    .filter((_, index) => !records[index])
    .slice(0, SNAPSHOTS_A_COMMIT)
    .map((snapshot) => giveUpSnapshot(undefined, snapshot, 'expired', now, regionOf(backup)));
  if (also.length > 0) return update(backup, { also });
  return records.filter((record) => record !== undefined).filter(({ stage }) => stage.state !== 'ended');
}

/**
 * Whether the backup has no use for one of its snapshots. Such a snapshot comes from an attempt that we gave up, from a
 * call that we repeated, or from a volume that we did not know CreateSnapshots would include.
 */
function isLeftOver({ stage, members, attempts, place }: Backup, snapshot: SeenSnapshot): boolean {
  if (place.type === 'foreignCopy' || members.some((member) => snapshotIdOf(member) === snapshot.id)) return false;
  switch (stage.state) {
    case 'waiting':
    case 'completed':
    case 'failed':
      return true;
    case 'taking':
    case 'pending':
      return snapshot.tags[TAG.attempt] !== String(attempts);
    // A snapshot that we do not know of may yet turn out to be the one that is lacking.
    case 'copying':
    case 'incomplete':
      return snapshot.state === 'error';
  }
}

/** P1: this step is done once every leftover has a record. We do not wait for those records. */
export function planLeftovers(backup: Backup, seen: Observed, now: Instant): Decision<Backup> {
  const result = giveUp(
    backup,
    snapshotsOf(backup, seen).filter((each) => isLeftOver(backup, each)),
    seen,
    now,
  );
  return Array.isArray(result) ? done() : result;
}

/** The backup stays until its snapshots are gone, and its status says what holds any of them. */
export function planDelete(backup: Backup, seen: Observed, now: Instant): Decision<Backup> {
  const { lifecycle } = backup;
  if (backup.place.type === 'listed' || backup.attempts === 0) return remove();
  const left = giveUp(backup, snapshotsOf(backup, seen), seen, now);
  if (!Array.isArray(left)) return left;
  const working = left.find((record) => record.stage.state !== 'held' && !blockOf(record));
  if (working)
    return wait('Deleting', `Deleting ${working.name}.`, {
      until: now + (working.due?.lane === 'main' ? 5 * SECOND : MINUTE),
    });
  const [stuck] = left;
  if (stuck) {
    const held = stuck.stage.state === 'held' && {
      reason: 'SnapshotInUse' as const,
      message: `${stuck.name} is kept ${stuck.stage.why}.`,
    };
    const { reason = 'Deleting', message = '' } = held || (blockOf(stuck) ?? {});
    // A snapshot that turned up late makes the backup visible again, so that a person can see what holds it.
    if (lifecycle.state === 'ended') return update({ ...backup, lifecycle: { state: 'deleting', at: now } });
    return wait(reason, message, { until: now + HOUR });
  }
  if (lifecycle.state !== 'ended') return update({ ...backup, lifecycle: { state: 'ended', at: now } });
  // A call of ours may still take effect within one window, and a read may miss it for another. The audit wakes us.
  return now < lifecycle.at + 2 * CONSISTENCY_WINDOW_MS ? done() : remove();
}

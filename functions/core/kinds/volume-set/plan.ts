import { hasTarget } from '../../api/effective-spec.js';
import { isBlocked } from '../../api/reasons.js';
import { type Decision, done, noLaterThan, remove, update, wait } from '../../reconcile/decision.js';
import type { Observed } from '../../reconcile/observed.js';
import { blockOf, dueAt, isConverged } from '../../reconcile/record.js';
import type { Change } from '../../reconcile/records.js';
import { equal } from '../../util/equal.js';
import { CONSISTENCY_WINDOW_MS, type Instant } from '../../util/time.js';
import { removalOf } from '../volume/model/lifecycle.js';
import { memberOf, type Volume } from '../volume/model/record.js';
import { withProtectionOf } from './adoption.js';
import { hostsHeld, placeOrdinal } from './hosts.js';
import { dismissed, isTaken, memberChanges, membersIn, ordinalZone, type Slot, slotsOf } from './members.js';
import type { Place, SetDeleting, VolumeSet } from './record.js';

/** With their links, this many members fit in one transaction. */
const MEMBERS_A_COMMIT = 10;

const isReady = (volume: Volume): boolean =>
  isConverged(volume) && (!volume.host || volume.disk?.attachedTo?.instanceId === volume.host.instanceId);

function awaitConfirmation({ name }: VolumeSet, request: SetDeleting): Decision<VolumeSet> {
  const command = `ebsctl delete set/${name}${request.volumes ? ' --volumes' : ''}`;
  return wait(
    'NeedsConfirmation',
    `This delete was requested before the table was restored. To go on, run: ${command}`,
  );
}

function planDismiss(set: VolumeSet, request: SetDeleting, rows: Slot[][], now: Instant): Decision<VolumeSet> {
  const changes = rows.flat().flatMap((slot) =>
    membersIn([slot], set).map((volume) => {
      // The set may not have written its latest edit into this member yet, and that edit may add protection.
      const guarded = withProtectionOf(set.spec.templates[slot.template], volume);
      return { before: volume, after: dismissed(guarded, request, now) };
    }),
  );
  return changes.length === 0 ? remove() : update(set, { also: changes.slice(0, MEMBERS_A_COMMIT) });
}

/** Loads the volumes and hosts of all ordinals at once. Otherwise each ordinal would cost calls of its own. */
function prefetchHosts(members: Volume[], seen: Observed, now: Instant): void {
  const hostIds = members.flatMap(({ host }) => host?.instanceId ?? []);
  seen.together(
    () => hostsHeld(members, seen, now),
    () => seen.lifecycleStates(seen.instances(hostIds).flatMap((host) => host?.id ?? [])),
  );
}

function planHosts(
  set: VolumeSet,
  rows: Slot[][],
  seen: Observed,
  now: Instant,
): { ordinals: Place[]; changes: Change[] } {
  const { attach, replicas } = set.spec;
  const wanted = rows.slice(0, replicas);
  if (!attach || !hasTarget(attach)) {
    const hosted = rows.flatMap((row) => membersIn(row, set)).filter((volume) => volume.host);
    const changes = hosted
      .slice(0, MEMBERS_A_COMMIT)
      .map((before) => ({ before, after: { ...before, host: undefined, due: dueAt(now) } }));
    return { ordinals: wanted.map((row, ordinal) => ({ ordinal, zone: ordinalZone(set, row) })), changes };
  }

  const everyone = rows.flatMap((row) => membersIn(row, set));
  prefetchHosts(everyone, seen, now);

  // A volume that an earlier set of this name is still deleting uses the same mount points, and a restore would bring
  // that volume back into the set. So its host counts as held by its ordinal.
  const formerIn = (row: Slot[]) =>
    row.flatMap(({ volume }) => (volume && removalOf(volume) && !memberOf(volume) ? volume : []));
  const held = rows.map((row) => hostsHeld([...membersIn(row, set), ...formerIn(row)], seen, now));
  const ordinals: Place[] = [];
  const changes: Change[] = [];
  // An ordinal that has no zone yet can take any host, so it chooses last.
  const isUnbound = (row: Slot[]) => Number(ordinalZone(set, row) === undefined);
  for (const [ordinal, row] of [...wanted.entries()].sort(([, a], [, b]) => isUnbound(a) - isUnbound(b))) {
    const taken = new Set(held.flatMap((hosts, other) => (other === ordinal ? [] : [...hosts])));
    const placement = placeOrdinal(set, attach, row, taken, seen, now);
    ordinals[ordinal] = placement.place;
    // An ordinal with no volumes yet must not keep a host from an ordinal that has volumes.
    if (placement.place.instanceId && placement.changes.length > 0) held[ordinal]?.add(placement.place.instanceId);
    if (changes.length + placement.changes.length <= MEMBERS_A_COMMIT) changes.push(...placement.changes);
  }
  return { ordinals, changes };
}

function verdict(set: VolumeSet, rows: Slot[][], ordinals: Place[]): Decision<VolumeSet> {
  const slots = rows.flat();
  const taken = slots.find(({ volume, wanted }) => wanted && volume && isTaken(volume, set));
  if (taken) {
    const other = (taken.volume && memberOf(taken.volume))?.set;
    const message = other
      ? `The volume ${taken.name} belongs to the set ${other}. Give this set or its template another name.`
      : `The volume ${taken.name} has its own spec.attach. To let this set adopt the volume, run: ebsctl detach ${taken.name}`;
    return wait('NameTaken', message);
  }
  const withoutHost = ordinals.flatMap(({ ordinal, reason, message }) =>
    reason ? [wait(reason, `Ordinal ${ordinal}: ${message}`)] : [],
  );
  const stuck = withoutHost.find(({ reason }) => isBlocked(reason));
  if (stuck) return stuck;

  const members = rows.flatMap((row) => membersIn(row, set));
  // A slot's name may be in use by a volume that is not a member, such as one that an earlier set is still deleting.
  const inTheWay = slots.flatMap(({ volume, wanted }) => (wanted && volume && !memberOf(volume) ? volume : []));
  const unready = [...members.filter((volume) => !isReady(volume)), ...inTheWay];
  for (const volume of unready) {
    const block = blockOf(volume);
    if (block) return wait(block.reason, `${volume.name}: ${block.message}`);
  }
  if (withoutHost[0]) return withoutHost[0];
  const missing = members.flatMap(({ host }) =>
    host?.missingSince === undefined ? [] : [host.missingSince + CONSISTENCY_WINDOW_MS],
  );
  const by = missing.length > 0 ? Math.min(...missing) : undefined;
  if (unready.length === 0) return done(by);
  const others = unready.length > 1 ? ` and ${unready.length - 1} more` : '';
  return noLaterThan(wait('MembersNotReady', `Waiting for ${unready[0]?.name}${others}.`), by);
}

export function planSet(set: VolumeSet, seen: Observed, now: Instant): Decision<VolumeSet> {
  const rows = slotsOf(set, seen);
  const request = set.lifecycle.state === 'deleting' ? set.lifecycle : undefined;
  if (
    request &&
    // R15: a set's older delete needs confirming. Mutation: drop.
    request.requestedAt >= seen.tableChangedAt
  )
    return planDismiss(set, request, rows, now);

  // R15: while a delete waits to be confirmed, the members stay as they are, and still need their hosts.
  const edits = request ? [] : rows.flatMap((row) => memberChanges(set, row, seen, now));
  if (edits.length > 0) return update(set, { also: edits.slice(0, MEMBERS_A_COMMIT) });

  const { ordinals, changes } = planHosts(set, rows, seen, now);
  const serves = (row: Slot[]) =>
    row.every(({ volume, wanted }) => !wanted || (volume && memberOf(volume) && isReady(volume)));
  const summary = { ordinals, readyReplicas: rows.slice(0, set.spec.replicas).filter(serves).length };
  if (changes.length > 0) return update({ ...set, summary }, { also: changes });
  if (equal(summary, set.summary)) return request ? awaitConfirmation(set, request) : verdict(set, rows, ordinals);
  // Members without a host show the set's reason, so we wake them when that reason changes.
  const told = rows.filter((_, ordinal) => ordinals[ordinal]?.reason !== set.summary?.ordinals[ordinal]?.reason);
  const wake = told.flatMap((row) => membersIn(row, set)).map(({ kind, name }) => ({ kind, name }));
  return update({ ...set, summary }, wake.length > 0 ? { wake } : undefined);
}

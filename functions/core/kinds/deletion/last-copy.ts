import { isUsable } from '../../disk/refresh.js';
import { type Decision, done, remove, update, wait } from '../../reconcile/decision.js';
import type { Observed } from '../../reconcile/observed.js';
import type { Change, Records } from '../../reconcile/records.js';
import { equal } from '../../util/equal.js';
import { CONSISTENCY_WINDOW_MS, type Instant } from '../../util/time.js';
import { beforeDestroy, spareName } from './advice.js';
import { isRetained, keepSnapshotMs } from './protection.js';
import { type Counterpart, type Deletion, keepRemedy, wasDeleteTried } from './record.js';

/**
 * Unlike R5, this trusts a single read that misses the volume, because the only consequence is that we keep something.
 */
export const hasLostVolume = ({ disk, binding }: Records['Volume'], seen: Observed): boolean =>
  disk !== undefined && (binding === 'lost' || !isUsable(disk.volumeId, seen));

export const counterpartIn = (record: Records['Volume'], volumeId: string): Counterpart => ({
  volumeId,
  record: { name: record.name, uid: record.uid },
  keepSnapshotMs: keepSnapshotMs(record),
  retained: isRetained(record) || record.lifecycle.state === 'releasing',
});

/** In format 1, the deletion of a replaced volume may have no `counterpart`. Its other fields hold the same facts. */
export function counterpartOf({ counterpart, replacedBy, former, keepSnapshotMs }: Deletion): Counterpart | undefined {
  if (counterpart || !replacedBy || !former) return counterpart;
  const record = { name: former.name, uid: former.uid };
  return { volumeId: replacedBy.volumeId, record, keepSnapshotMs, retained: former.spec.reclaimPolicy === 'Retain' };
}

export function counterpartHeldBy(record: Records['Volume' | 'Disposal']): Counterpart | undefined {
  if (record.kind === 'Disposal') return counterpartOf(record);
  return record.role.type === 'replacement' ? record.role.counterpart : undefined;
}

/**
 * R18: when the leftover of a migration finds that its record is gone, it assumes that a person deleted the record and
 * its data. So before we remove a record whose data nobody asked to delete, we mark its leftovers as retained. `uid` is
 * absent for a damaged record, whose uid is unknown.
 */
export function retainLeftovers({ name, uid }: { name: string; uid?: string }, seen: Observed): Change[] {
  const owners = seen.owners(seen.volumesNamed(name).map(({ id }) => id));
  return owners.flatMap((owner): Change[] => {
    if (!owner || owner.name === name) return [];
    const before = seen.record(owner.kind === 'Disposal' ? 'Disposal' : 'Volume', owner.name);
    const counterpart = before && counterpartHeldBy(before);
    if (!before || !counterpart || counterpart.retained || (uid && counterpart.record.uid !== uid)) return [];
    const retained = { ...counterpart, retained: true };
    if (before.kind === 'Disposal') return [{ before, after: { ...before, counterpart: retained } }];
    return before.role.type === 'replacement'
      ? [{ before, after: { ...before, role: { ...before.role, counterpart: retained } } }]
      : [];
  });
}

/**
 * R18: nobody asked us to delete the leftover of a migration. We delete the leftover only because the other volume
 * holds the data, so we first check that the other volume still exists.
 */
export function planLastCopy(deletion: Deletion, seen: Observed, now: Instant): Decision<Deletion> {
  const counterpart = counterpartOf(deletion);
  const wasAskedFor = deletion.confirmedAt > deletion.createdAt;
  if (!counterpart || isUsable(counterpart.volumeId, seen)) return done();
  const ofCounterpart = seen.record('Disposal', counterpart.volumeId);
  const deletedByUs = ofCounterpart && wasDeleteTried(ofCounterpart);
  if (wasAskedFor || deletedByUs) return done();

  const named = seen.record('Volume', counterpart.record.name);
  const record = named?.uid === counterpart.record.uid ? named : undefined;
  const current = record ? counterpartIn(record, counterpart.volumeId) : counterpart;
  const keepSnapshotMs = Math.max(deletion.keepSnapshotMs, current.keepSnapshotMs);
  if (!equal(current, counterpart) || keepSnapshotMs !== deletion.keepSnapshotMs) {
    return update({ ...deletion, counterpart: current, keepSnapshotMs });
  }
  if (record?.disk && !hasLostVolume(record, seen)) return done();
  // The record was deleted, so we delete or retain the leftover just as we would have the record's own volume.
  if (!record?.disk) return counterpart.retained ? remove() : done();

  const { name } = deletion;
  // A record that waits for a person does not become `Lost`, however long its volume has been missing.
  const mayBeStale = now < (record.disk.missingSince ?? now) + CONSISTENCY_WINDOW_MS;
  if (record.binding !== 'lost' && mayBeStale && !seen.volume(counterpart.volumeId)) {
    return wait('VolumeNotVisible', `EC2 does not show ${counterpart.volumeId}, so we keep its copy ${name} for now.`);
  }
  const cause = `${counterpart.volumeId} is gone or has failed, so ${name} may be the last copy of ${record.name}.`;
  const remedy = `${keepRemedy(deletion, ` --as ${spareName(name, seen)}`)}. To delete it, ${beforeDestroy(deletion, seen)}run: ebsctl destroy ${name}`;
  return wait('LastCopy', `${cause} ${remedy}`);
}

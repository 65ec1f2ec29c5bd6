import { isUsable } from '../../disk/refresh.js';
import { type Decision, done, remove, update, wait } from '../../reconcile/decision.js';
import type { Observed } from '../../reconcile/observed.js';
import type { Change, Records } from '../../reconcile/records.js';
import { equal } from '../../util/equal.js';
import { beforeDestroy, spareName } from './advice.js';
import { isRetained, keepSnapshotMs } from './protection.js';
import { type Counterpart, type Deletion, keepRemedy, wasDeleteTried } from './record.js';

/** One miss is enough, since all that follows from this is that something is kept. */
export const hasLostVolume = ({ disk, binding }: Records['Volume'], seen: Observed): boolean =>
  disk !== undefined && (binding === 'lost' || !isUsable(disk.volumeId, seen));

export const counterpartIn = (record: Records['Volume'], volumeId: string): Counterpart => ({
  volumeId,
  record: { name: record.name, uid: record.uid },
  keepSnapshotMs: keepSnapshotMs(record),
  retained: isRetained(record) || record.lifecycle.state === 'releasing',
});

/** Format 1 disposals of a replaced volume may lack the field, and hold all that it says in others. */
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
 * R18: a leftover that finds its record gone takes the record for deleted. So a record that goes without a request to
 * delete its data first marks its leftovers as retained. The uid of a damaged record is unknown.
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
 * R18: nobody asked for the leftover of a migration to be deleted. We delete it only because the other volume holds
 * the data, so we look for that volume first.
 */
export function planLastCopy(deletion: Deletion, seen: Observed): Decision<Deletion> {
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
  // Its record was deleted, so it goes or stays as the record's own volume would have.
  if (!record?.disk) return counterpart.retained ? remove() : done();

  const { name } = deletion;
  if (record.binding !== 'lost' && !seen.volume(counterpart.volumeId)) {
    return wait('VolumeNotVisible', `EC2 does not show ${counterpart.volumeId}, so we keep its copy ${name} for now.`);
  }
  const cause = `${counterpart.volumeId} is gone or has failed, so ${name} may be the last copy of ${record.name}.`;
  const remedy = `${keepRemedy(deletion, ` --as ${spareName(name, seen)}`)}. To delete it, ${beforeDestroy(deletion, seen)}run: ebsctl destroy ${name}`;
  return wait('LastCopy', `${cause} ${remedy}`);
}

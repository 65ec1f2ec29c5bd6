// A restore in place: the record gets a new volume, made from a snapshot that exists already. If several records are
// restored together, the last to have its new volume switches all of them in one transaction.

import { liveVolume } from '../../../disk/refresh.js';
import { type Decision, done, type Update, update, wait } from '../../../reconcile/decision.js';
import type { Observed } from '../../../reconcile/observed.js';
import { blockOf, dueAt, noted } from '../../../reconcile/record.js';
import type { Change } from '../../../reconcile/records.js';
import type { Instant } from '../../../util/time.js';
import { failureOf, removalOf } from '../model/lifecycle.js';
import { type RestorePeer, undoOf } from '../model/migration.js';
import type { Volume } from '../model/record.js';
import { planRefreshDisk } from '../steps/presence.js';
import type { MigrationDefinition } from './definition.js';
import { giveUp, type Migrating, type Replacement, readyReplacement, setAside, switchTo } from './replacement.js';

type Restoring = Migrating<'restore'>;

const REMEMBERED_RESTORES = 5;

function replacementOf(volume: Restoring, seen: Observed, now: Instant): Decision<Volume> | Replacement {
  const { zone, sizeGiB, snapshotId: fromSnapshot } = volume.migration;
  return readyReplacement(volume, { zone, sizeGiB, fromSnapshot }, seen, now);
}

function switched(volume: Restoring, replacement: Replacement, seen: Observed, now: Instant): Update<Volume> {
  const { volumeId, filesystem } = replacement.disk;
  const data = { contents: 'data', filesystem, filesystemGiB: undefined, needsCheck: true } as const;
  // A restore goes back in time, so the original may hold the only copy of later writes. We detach it and keep it.
  const original = liveVolume(volume.disk.volumeId, seen)
    ? [setAside(volume, volumeId, { goal: 'detach' }, seen, now)]
    : [];
  const { id, together } = volume.migration;
  const mountsAfter = together.filter(({ replacedId }) => replacedId !== undefined);
  const joint = { id, volumeId, names: together.map(({ name }) => name) };
  const jointRestores =
    together.length > 1 ? [...volume.jointRestores, joint].slice(-REMEMBERED_RESTORES) : volume.jointRestores;
  const decision = switchTo(volume, replacement, { data, original }, seen);
  return { ...decision, subject: { ...decision.subject, mountsAfter, jointRestores } };
}

/** Ends this record's restore if that of a peer will not switch. */
function planAbandoned(
  volume: Restoring,
  { name, replacedId }: RestorePeer,
  peer: Volume | undefined,
): Decision<Volume> | undefined {
  const isGoing = peer && !removalOf(peer) && !failureOf(peer);
  const migration = peer?.migration?.id === volume.migration.id ? peer.migration : undefined;
  if (isGoing && (replacedId === undefined || (migration && !undoOf(migration)))) return undefined;
  const { result = 'Failed', message = '' } = (isGoing && (migration ? undoOf(migration) : peer.lastMigration)) || {};
  if (result !== 'Cancelled')
    return giveUp(volume, `The restore of ${name} did not finish, so no volume switches. ${message}`.trim());
  const course = { state: 'undoing', result, message: `The restore of ${name} was cancelled.` } as const;
  return update({ ...volume, migration: { ...volume.migration, course } });
}

/** The changes that switch a peer, or undefined while the peer is not ready for that. */
function peerSwitch(peer: Volume, { replacedId }: RestorePeer, seen: Observed, now: Instant): Change[] | undefined {
  if (replacedId === undefined) return peer.disk ? [{ before: peer, after: peer }] : undefined;
  if (peer.intent || peer.isPaused || planRefreshDisk(peer, seen, now).type !== 'done') return undefined;
  const replacement = replacementOf(peer as Restoring, seen, now);
  if (!('kind' in replacement)) return undefined;
  const { subject, note, also = [] } = switched(peer as Restoring, replacement, seen, now);
  const after = note ? noted(subject, note.reason, note.message, now) : subject;
  return [{ before: peer, after: { ...after, due: dueAt(now) } }, ...also];
}

function planRestore(volume: Restoring, seen: Observed, now: Instant): Decision<Volume> {
  const others = volume.migration.together.filter(({ name }) => name !== volume.name);
  const peers = seen.records(
    'Volume',
    others.map(({ name }) => name),
  );
  const abandoned = others.map((other, index) => planAbandoned(volume, other, peers[index])).find(Boolean);
  if (abandoned) return abandoned;
  const replacement = replacementOf(volume, seen, now);
  if (!('kind' in replacement)) return replacement;

  const changes: Change[] = [];
  for (const [index, other] of others.entries()) {
    const peer = peers[index] as Volume;
    const theirs = peerSwitch(peer, other, seen, now);
    const waiting = `Waiting for ${other.name}, which is restored together with this volume.`;
    if (!theirs) return wait('Migrating', `${waiting} ${blockOf(peer)?.message ?? ''}`.trim());
    changes.push(...theirs);
  }
  const decision = switched(volume, replacement, seen, now);
  return { ...decision, also: [...(decision.also ?? []), ...changes] };
}

export const RESTORE: MigrationDefinition<'restore'> = {
  plan: planRestore,
  // A restore never reads the original, so it has no copy of the original to rescue.
  planWithoutOriginal: () => undefined,
  planUndo: () => done(),
  mayBeLastCopy: ({ snapshotId }, seen) => !seen.snapshot(snapshotId),
};

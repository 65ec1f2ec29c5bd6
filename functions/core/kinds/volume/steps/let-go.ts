import { planDetach } from '../../../disk/detach.js';
import type { Disk } from '../../../disk/record.js';
import { isHandedOver, liveVolume } from '../../../disk/refresh.js';
import { OUR_VOLUME_TAGS } from '../../../ebs/tags.js';
import { act, type Decision, done, remove, type Step, update, wait } from '../../../reconcile/decision.js';
import type { Observed } from '../../../reconcile/observed.js';
import { waitOf } from '../../../reconcile/record.js';
import { CONSISTENCY_WINDOW_MS, type Instant, MINUTE } from '../../../util/time.js';
import { newDeletion } from '../../deletion/new.js';
import { isRetained, keepSnapshotMs } from '../../deletion/protection.js';
import { type Deletion, isGone } from '../../deletion/record.js';
import { isLost, rebound } from '../model/binding.js';
import { dataOn } from '../model/data.js';
import { termsOf } from '../model/deletion-terms.js';
import { ACTIVE, mayBeUntagged, removalOf } from '../model/lifecycle.js';
import { replacementFor, restoreOf, type Volume, withoutTrashed } from '../model/record.js';
import { detachTerms } from './detach.js';
import { planKeepLastCopies } from './keep-last-copies.js';
import { onDisk } from './on-disk.js';
import { planPresence } from './presence.js';

/** R8: a delete cannot be taken back once DeleteVolume may have been sent, or the volume has gone. */
function isPastRecall({ trashedId }: Volume, seen: Observed): boolean {
  if (trashedId === undefined) return false;
  const deletion = seen.record('Disposal', trashedId);
  return deletion?.stage.state !== 'pending';
}

/** R15: a restored table may hold an old request to delete a volume that has since become the only copy. */
export function planConfirmed(volume: Volume, seen: Observed): Decision<Volume> {
  // R15: an older delete needs confirming. Mutation: always.
  if ((removalOf(volume)?.requestedAt ?? Infinity) >= seen.tableChangedAt) return done();
  const { name } = volume;
  const verb = removalOf(volume)?.state === 'releasing' ? 'release' : 'delete';
  const isTooLate = mayBeUntagged(volume) || isPastRecall(volume, seen);
  const remedy = `To go on, run: ebsctl ${verb} ${name}${isTooLate ? '' : `. To keep it, run: ebsctl restore ${name}`}`;
  return wait('NeedsConfirmation', `This ${verb} was requested before the table was restored or adopted. ${remedy}`);
}

/** Like `planPresence`, except that a vanished or failed volume does not block a deletion or a rollback. */
export const planOursIfPresent: Step<Volume> = (volume, seen, now) => {
  const found = volume.disk && liveVolume(volume.disk.volumeId, seen);
  return found && found.state !== 'error' ? planPresence(volume, seen, now) : done();
};

/** A rollback undoes only our own attachments. A deletion also waits until everyone else has detached the volume. */
export const planDetachAll = onDisk((disk, volume, seen, now) => {
  if (!liveVolume(disk.volumeId, seen)) return done();
  const terms = detachTerms(volume, !isRetained(volume) && keepSnapshotMs(volume) > 0);
  return planDetach(disk, { ...terms, tolerateForeign: !removalOf(volume) }, seen, now);
});

function moveToTrash(
  volume: Volume,
  disk: Disk,
  terms: Partial<Deletion> & Pick<Deletion, 'cause'>,
  seen: Observed,
  now: Instant,
) {
  // EC2 cannot snapshot a volume in the state `error`. After a failed create the volume holds nothing, so we
  // skip the final snapshot.
  const isFailedCreate =
    dataOn(volume, seen.tableChangedAt) === 'none' && seen.volume(disk.volumeId)?.state === 'error';
  const all = { ...termsOf(volume, terms.cause), charges: volume.charges, ...terms };
  const deletion = newDeletion(disk, isFailedCreate ? { ...all, keepSnapshotMs: 0 } : all, seen, now);
  const next: Volume = rebound(
    { ...volume, host: undefined, charges: [] },
    { binding: 'inTrash', trashedId: disk.volumeId },
  );
  return update(next, { also: [deletion] });
}

export function planStartDeletion(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  const { disk } = volume;
  if (!disk) return done();
  if (isRetained(volume)) return planKeepLastCopies(volume, seen, now);
  return moveToTrash(volume, disk, { cause: replacementFor(volume) ? 'rollback' : 'delete' }, seen, now);
}

/** The record keeps its name taken until its volume is gone. Meanwhile its status repeats that of the deletion. */
export function planAwaitDeletion(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  const deletion = volume.trashedId === undefined ? undefined : seen.record('Disposal', volume.trashedId);
  if (!deletion || isGone(deletion)) return remove();
  const { reason, message } = waitOf(deletion) ?? {};
  // The deletion wakes this record whenever its status changes, so we need not poll.
  const until = Math.max(deletion.due?.at ?? 0, now) + MINUTE;
  return reason && message
    ? wait(reason, message, { until })
    : wait('Deleting', `Deleting ${deletion.name}.`, { until });
}

/** Removes our tags, and leaves the volume otherwise as it is. */
export function planUntag(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  const { disk } = volume;
  const removal = removalOf(volume);
  const volumeId = disk?.volumeId ?? (restoreOf(volume) ? undefined : volume.spec.volumeId);
  if (!volumeId || removal?.state !== 'releasing') return remove();
  const isPastWindow = now >= (disk?.boundAt ?? volume.createdAt) + CONSISTENCY_WINDOW_MS;
  // The volume may have gone since our last read, so we check for last copies even if the record is not `Lost` yet.
  const kept = isLost(volume) || isPastWindow ? planKeepLastCopies(volume, seen, now) : undefined;
  if (kept && kept.type !== 'done') return kept;
  if (isLost(volume)) return remove();
  const found = liveVolume(volumeId, seen);
  if (!removal.isUntagged && ((found && isHandedOver(found, seen)) || !isPastWindow)) {
    return act({ type: 'DeleteTags', resourceId: volumeId, keys: OUR_VOLUME_TAGS });
  }
  // If DeleteTags got no answer, it could take effect late and strip our tags after someone has imported the volume
  // again. So we keep the record until the consistency window has passed.
  // R9: a release waits out a DeleteTags whose outcome is unknown. Mutation: use 0.
  const until = removal.untagUnknownUntil ?? 0;
  return now < until
    ? wait('Settling', `DeleteTags on ${volumeId} got no answer and may still take effect, so we wait.`, { until })
    : remove();
}

/** R17: a rollback deletes the volume only if we created it. In either case, its space goes back to the pool. */
export function planRollBack(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  const { disk } = volume;
  const data = dataOn(volume, seen.tableChangedAt);
  if (disk && (data === 'none' || data === 'attached'))
    return moveToTrash(volume, disk, { cause: 'rollback' }, seen, now);
  if (volume.charges.length > 0 || volume.wanted) return update({ ...volume, charges: [], wanted: undefined });
  if (volume.lifecycle.state !== 'restarting') return done();
  const fresh = { ...withoutTrashed(volume), lifecycle: ACTIVE, erroredMs: undefined, backoffs: {} };
  return update(fresh, { note: { reason: 'Restarted', message: 'Starting over.' } });
}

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

/** R15: a restored table may remember a delete of what has since become the only copy. */
export function planConfirmed(volume: Volume, seen: Observed): Decision<Volume> {
  // R15: an older delete needs confirming. Mutation: always.
  if ((removalOf(volume)?.requestedAt ?? Infinity) >= seen.tableChangedAt) return done();
  const { name } = volume;
  const verb = removalOf(volume)?.state === 'releasing' ? 'release' : 'delete';
  const isTooLate = mayBeUntagged(volume) || isPastRecall(volume, seen);
  const remedy = `To go on, run: ebsctl ${verb} ${name}${isTooLate ? '' : `. To keep it, run: ebsctl restore ${name}`}`;
  return wait('NeedsConfirmation', `This ${verb} was requested before the table was restored or adopted. ${remedy}`);
}

/** As `planPresence`, but a volume that has vanished is no obstacle to leaving. */
export const planOursIfPresent: Step<Volume> = (volume, seen, now) => {
  const found = volume.disk && liveVolume(volume.disk.volumeId, seen);
  return found && found.state !== 'error' ? planPresence(volume, seen, now) : done();
};

/** A rollback undoes only what we did. A deletion also waits for anyone else to let go. */
export const planDetachAll = onDisk((disk, volume, seen, now) => {
  if (!liveVolume(disk.volumeId, seen)) return done();
  const terms = detachTerms(volume, !isRetained(volume) && keepSnapshotMs(volume) > 0);
  return planDetach(disk, { ...terms, tolerateForeign: !removalOf(volume) }, seen, now);
});

function handOver(
  volume: Volume,
  disk: Disk,
  terms: Partial<Deletion> & Pick<Deletion, 'cause'>,
  seen: Observed,
  now: Instant,
) {
  // EC2 cannot snapshot a volume in `error`, and one that never left it has held nothing.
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
  return handOver(volume, disk, { cause: replacementFor(volume) ? 'rollback' : 'delete' }, seen, now);
}

/** A name stays taken until its volume is gone. Meanwhile the record says what the disposal says. */
export function planAwaitDeletion(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  const deletion = volume.trashedId === undefined ? undefined : seen.record('Disposal', volume.trashedId);
  if (!deletion || isGone(deletion)) return remove();
  const { reason, message } = waitOf(deletion) ?? {};
  // The disposal wakes us when it has news.
  const until = Math.max(deletion.due?.at ?? 0, now) + MINUTE;
  return reason && message
    ? wait(reason, message, { until })
    : wait('Deleting', `Deleting ${deletion.name}.`, { until });
}

/** Takes our tags off, and leaves the volume as it is. */
export function planUntag(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  const { disk } = volume;
  const removal = removalOf(volume);
  const volumeId = disk?.volumeId ?? (restoreOf(volume) ? undefined : volume.spec.volumeId);
  if (!volumeId || removal?.state !== 'releasing') return remove();
  const isPastWindow = now >= (disk?.boundAt ?? volume.createdAt) + CONSISTENCY_WINDOW_MS;
  // The volume may have gone since we last looked, so the record need not be `Lost` yet.
  const kept = isLost(volume) || isPastWindow ? planKeepLastCopies(volume, seen, now) : undefined;
  if (kept && kept.type !== 'done') return kept;
  if (isLost(volume)) return remove();
  const found = liveVolume(volumeId, seen);
  if (!removal.isUntagged && ((found && isHandedOver(found, seen)) || !isPastWindow)) {
    return act({ type: 'DeleteTags', resourceId: volumeId, keys: OUR_VOLUME_TAGS });
  }
  // A late call would strip the tags from whoever imports the volume next.
  // R9: an untagging in doubt is not opposed. Mutation: use 0.
  const until = removal.untagUnknownUntil ?? 0;
  return now < until
    ? wait('Settling', `DeleteTags on ${volumeId} got no answer and may still take effect, so we wait.`, { until })
    : remove();
}

/** R17: only a volume that we created is disposed of. Either way its space goes back to the pool. */
export function planRollBack(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  const { disk } = volume;
  const data = dataOn(volume, seen.tableChangedAt);
  if (disk && (data === 'none' || data === 'attached')) return handOver(volume, disk, { cause: 'rollback' }, seen, now);
  if (volume.charges.length > 0 || volume.wanted) return update({ ...volume, charges: [], wanted: undefined });
  if (volume.lifecycle.state !== 'restarting') return done();
  const fresh = { ...withoutTrashed(volume), lifecycle: ACTIVE, erroredMs: undefined, backoffs: {} };
  return update(fresh, { note: { reason: 'Restarted', message: 'Starting over.' } });
}

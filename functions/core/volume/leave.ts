import { act, type Decision, done, remove, type Step, update, wait } from '../decision.js';
import { isHandedOver, liveVolume } from '../disk/look.js';
import { planRelease } from '../disk/release.js';
import { newDisposal, termsOf } from '../disposal/new.js';
import { planKeepLastCopies } from '../migration/lost.js';
import type { Disk } from '../records/disk.js';
import type { Disposal } from '../records/disposal.js';
import type { Volume } from '../records/volume.js';
import { OUR_VOLUME_TAGS } from '../tags.js';
import { type Instant, MINUTE, SETTLING_MS } from '../time.js';
import type { Observed } from '../world.js';
import { onDisk } from './on-disk.js';
import { planPresence } from './presence.js';
import { releaseTerms } from './release.js';
import { isRetained, keepSnapshotMs } from './spec.js';

/** R8: a delete cannot be taken back once DeleteVolume may have been sent, or the volume has gone. */
function isPastRecall({ disposing }: Volume, seen: Observed): boolean {
  if (disposing === undefined) return false;
  const disposal = seen.record('Disposal', disposing);
  return !disposal || (disposal.deleteIntendedAt ?? disposal.deletedAt) !== undefined;
}

/** R15: a restored table may remember a delete of what has since become the only copy. */
export function planConfirmed(volume: Volume, seen: Observed): Decision<Volume> {
  // R15: an older delete needs confirming. Mutation: always.
  if ((volume.leaving?.at ?? Infinity) >= seen.tableChangedAt) return done();
  const { name } = volume;
  const verb = volume.leaving?.mode === 'release' ? 'release' : 'delete';
  // A release cannot be taken back once our tags may be off.
  const mayBeUntagged = volume.leaving?.untagged ?? volume.leaving?.untagDoubtUntil;
  const isTooLate = mayBeUntagged ?? isPastRecall(volume, seen);
  const remedy = `To go on, run: ebsctl ${verb} ${name}${isTooLate ? '' : `. To keep it, run: ebsctl restore ${name}`}`;
  return wait('NeedsConfirmation', `This ${verb} was asked for before the table was restored or adopted. ${remedy}`);
}

/** As `planPresence`, but a volume that has vanished is no obstacle to leaving. */
export const planOursIfPresent: Step<Volume> = (volume, seen, now) => {
  const found = volume.disk && liveVolume(volume.disk.volumeId, seen);
  return found && found.state !== 'error' ? planPresence(volume, seen, now) : done();
};

/** A rollback undoes only what we did. A deletion also waits for anyone else to let go. */
export const planReleaseAll = onDisk((disk, volume, seen, now) => {
  if (!liveVolume(disk.volumeId, seen)) return done();
  const terms = releaseTerms(volume, !isRetained(volume) && keepSnapshotMs(volume) > 0);
  return planRelease(disk, { ...terms, tolerateForeign: !volume.leaving }, seen, now);
});

function handOver(
  volume: Volume,
  disk: Disk,
  terms: Partial<Disposal> & Pick<Disposal, 'cause'>,
  seen: Observed,
  now: Instant,
) {
  // EC2 cannot snapshot a volume in `error`, and one that never left it has held nothing.
  const isNew = disk.origin === 'created' && disk.boundAt >= seen.tableChangedAt && !volume.served;
  const stillborn =
    isNew && seen.volume(disk.volumeId)?.state === 'error' && disk.attaches.length === 0 && !disk.foreignAttachAt;
  const all = { ...termsOf(volume, terms.cause), charges: volume.charges, ...terms };
  const disposal = newDisposal(disk, stillborn ? { ...all, keepSnapshotMs: 0 } : all, seen, now);
  const next = { ...volume, disk: undefined, lost: undefined, host: undefined, charges: [], disposing: disk.volumeId };
  return update(next, { also: [disposal] });
}

export function planDispose(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  const { disk } = volume;
  if (!disk) return done();
  if (isRetained(volume)) return planKeepLastCopies(volume, seen, now);
  return handOver(volume, disk, { cause: volume.successorOf ? 'rollback' : 'delete' }, seen, now);
}

/** A name stays taken until its volume is gone. Meanwhile the record says what the disposal says. */
export function planAwaitDisposal(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  const disposal = volume.disposing === undefined ? undefined : seen.record('Disposal', volume.disposing);
  if (!disposal || disposal.deletedAt !== undefined) return remove();
  const { reason, message } = disposal.status;
  // The disposal wakes us when it has news.
  const until = Math.max(disposal.due?.at ?? 0, now) + MINUTE;
  return reason && message
    ? wait(reason, message, { until })
    : wait('Deleting', `Deleting ${disposal.name}.`, { until });
}

/** Takes our tags off, and leaves the volume as it is. */
export function planUntag(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  const { disk, leaving } = volume;
  const volumeId = disk?.volumeId ?? (volume.restoreFrom ? undefined : volume.spec.volumeId);
  if (!volumeId || leaving?.mode !== 'release') return remove();
  const settled = now >= (disk?.boundAt ?? volume.createdAt) + SETTLING_MS;
  // The volume may have gone since we last looked, so the record need not be `Lost` yet.
  const kept = volume.lost || settled ? planKeepLastCopies(volume, seen, now) : undefined;
  if (kept && kept.type !== 'done') return kept;
  if (volume.lost) return remove();
  const found = liveVolume(volumeId, seen);
  if (!leaving.untagged && ((found && isHandedOver(found, seen)) || !settled)) {
    return act({ type: 'DeleteTags', resourceId: volumeId, keys: OUR_VOLUME_TAGS });
  }
  // A late call would strip the tags from whoever imports the volume next.
  // R9: an untagging in doubt is not opposed. Mutation: use 0.
  const until = leaving.untagDoubtUntil ?? 0;
  return now < until
    ? wait('Settling', `A call to untag ${volumeId} got no answer, and may yet land.`, { until })
    : remove();
}

/** R17: only a volume that we created is disposed of. Either way its space goes back to the pool. */
export function planRollBack(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  const { disk, failure } = volume;
  // A restored table cannot know that the volume was never used (R15).
  if (
    // R17: a rollback disposes only of what we created. Mutation: use disk.
    disk?.origin === 'created' &&
    // R15: a rollback keeps an older volume. Mutation: drop.
    disk.boundAt >= seen.tableChangedAt
  ) {
    return handOver(volume, disk, { cause: 'rollback' }, seen, now);
  }
  if (volume.charges.length > 0 || volume.wanted) return update({ ...volume, charges: [], wanted: undefined });
  if (!failure?.restart) return done();
  const fresh = { ...volume, failure: undefined, erroredMs: undefined, setbacks: undefined, disposing: undefined };
  return update(fresh, { note: { reason: 'Restarted', message: 'Starting over.' } });
}

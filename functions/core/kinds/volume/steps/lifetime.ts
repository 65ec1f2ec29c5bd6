import { effectiveSpec } from '../../../api/effective-spec.js';
import { type Decision, done, type Update, update } from '../../../reconcile/decision.js';
import type { Observed } from '../../../reconcile/observed.js';
import { toMs } from '../../../util/duration.js';
import type { Instant } from '../../../util/time.js';
import { deleting, removalOf } from '../model/lifecycle.js';
import { memberOf, type Volume } from '../model/record.js';

/** Starts a deletion that the spec itself asks for, through `ttl` or `onHostGone`, unless the volume is `protected`. */
export function expire(volume: Volume, cause: string): Update<Volume> | undefined {
  if (effectiveSpec(volume).protected) return undefined;
  const note = { reason: 'Expired', message: `${cause}, so it is being deleted.` };
  // A restored table may hold a spec that was changed after the backup. We date the request at the record's creation,
  // so that the deletion then has to be confirmed (R15).
  // R15: an older ttl needs confirming. Mutation: use Number.MAX_SAFE_INTEGER.
  const at = volume.createdAt;
  return update({ ...volume, lifecycle: deleting(volume, at) }, { note });
}

/**
 * When the volume's ttl ends. A member of a set never expires, because the set would replace it with a blank volume.
 */
export function expiresAt(volume: Volume): Instant | undefined {
  const { ttl } = effectiveSpec(volume);
  return ttl === undefined || memberOf(volume) ? undefined : volume.createdAt + toMs(ttl);
}

export function planLifetime(volume: Volume, _seen: Observed, now: Instant): Decision<Volume> {
  const endsAt = expiresAt(volume);
  if (endsAt === undefined || now < endsAt) return done(endsAt);
  return expire(volume, `Its ttl of ${effectiveSpec(volume).ttl} has passed`) ?? done();
}

/** Version 0.1.0 let a pool's ttl expire a member. We cancel such a deletion if the record still has its volume. */
export function planExpiredMember(volume: Volume): Decision<Volume> {
  const { disk, createdAt, defaults } = volume;
  const member = memberOf(volume);
  const removal = removalOf(volume);
  if (!member || !disk || defaults?.ttl === undefined || removal?.requestedAt !== createdAt) return done();
  const note = { reason: 'Restored', message: "The deletion was cancelled: a set's volumes do not expire." };
  return update({ ...volume, lifecycle: removal.before }, { note });
}

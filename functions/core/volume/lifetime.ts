import { type Decision, done, type Update, update } from '../decision.js';
import { toMs } from '../duration.js';
import type { Volume } from '../records/volume.js';
import type { Instant } from '../time.js';
import type { Observed } from '../world.js';
import { effectiveSpec } from './spec.js';

/** Starts the deletion that the spec itself asked for. `protected` outranks it. */
export function expire(volume: Volume, cause: string): Update<Volume> | undefined {
  if (effectiveSpec(volume).protected) return undefined;
  const note = { reason: 'Expired', message: `${cause}, so it is being deleted.` };
  // Dated by the record, since a restored table may remember a spec that has been changed since (R15).
  return update({ ...volume, leaving: { mode: 'delete', at: volume.createdAt } }, { note });
}

export function planLifetime(volume: Volume, _seen: Observed, now: Instant): Decision<Volume> {
  const { ttl } = effectiveSpec(volume);
  if (ttl === undefined) return done();
  const endsAt = volume.createdAt + toMs(ttl);
  return now < endsAt ? done(endsAt) : (expire(volume, `Its ttl of ${ttl} has passed`) ?? done());
}

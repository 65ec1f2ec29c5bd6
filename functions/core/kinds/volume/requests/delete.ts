import { effectiveSpec } from '../../../api/effective-spec.js';
import { ApiError } from '../../../api/errors.js';
import type { ResultOf } from '../../../api/operations.js';
import { newDisk, withConsent } from '../../../disk/record.js';
import { isHandedOver, liveVolume } from '../../../disk/refresh.js';
import type { DeleteRequest } from '../../../reconcile/kind.js';
import type { Observed } from '../../../reconcile/observed.js';
import { dueAt, newRecord, revised } from '../../../reconcile/record.js';
import type { Change } from '../../../reconcile/records.js';
import { changed, type RequestResult, unchanged } from '../../../reconcile/request-result.js';
import type { Instant } from '../../../util/time.js';
import { keepRemedy } from '../../deletion/record.js';
import { unprotectRemedy } from '../advice/unprotect.js';
import type { Volume } from '../model/record.js';
import { takeBackRemedy, whyAwaited } from './foreign.js';
import { assertNotMember, assertNotMigrating, existingVolume, VOLUME_ID } from './guards.js';

export function deleteVolume(volume: Volume, request: DeleteRequest, seen: Observed, now: Instant): Change[] {
  const { name, leaving } = volume;
  if (!leaving && effectiveSpec(volume).protected) {
    throw new ApiError('Protected', `${name} is protected. To delete it, first ${unprotectRemedy(volume, seen)}.`);
  }
  if (leaving?.mode === 'release') throw new ApiError('Conflict', `${name} is being released, so its volume is kept.`);
  const consent = withConsent(leaving && volume.consent, { foreign: request.detach, force: request.force }, now);
  const after = revised(
    { ...volume, consent, bulk: request.bulk || undefined, leaving: { mode: 'delete', at: now } as const },
    now,
  );
  const deletion = volume.disposing === undefined ? undefined : seen.record('Disposal', volume.disposing);
  if (!deletion || deletion.deletedAt !== undefined) return [{ before: volume, after }];
  const confirmed = {
    ...deletion,
    consent: consent ?? deletion.consent,
    confirmedAt: now,
    setbacks: undefined,
    due: dueAt(now),
  };
  return [
    { before: volume, after },
    { before: deletion, after: confirmed },
  ];
}

/** An unclaimed volume gets a record for just as long as it takes to untag it. */
function releaseUnclaimed(
  volumeId: string,
  uid: string,
  seen: Observed,
  now: Instant,
): RequestResult<ResultOf<'release'>> {
  const found = liveVolume(volumeId, seen);
  if (!found) throw new ApiError('NotFound', `EC2 does not show ${volumeId}. Check the id and the region.`);
  if (!isHandedOver(found, seen))
    return unchanged({ volumeId, message: `${volumeId} does not carry this deployment's tag.` });
  const awaited = whyAwaited(found, seen);
  if (awaited) throw new ApiError('Refused', `${awaited} Release that record instead.`);
  const base = { ...newRecord('Volume', volumeId, uid, now), spec: { volumeId }, attempts: 0, charges: [] };
  const after: Volume = { ...base, disk: newDisk(found, 'imported', now), leaving: { mode: 'release', at: now } };
  return changed(undefined, after, { name: volumeId, volumeId, message: `Removing our tags from ${volumeId}.` });
}

export function decideRelease(
  target: string,
  uid: string,
  seen: Observed,
  now: Instant,
): RequestResult<ResultOf<'release'>> {
  const owner = VOLUME_ID.test(target) ? seen.owner(target) : { kind: 'Volume', name: target };
  if (!owner) return releaseUnclaimed(target, uid, seen, now);
  const volume = owner.kind === 'Volume' ? existingVolume(owner.name, seen) : undefined;
  if (!volume || (volume.leaving && volume.disposing)) {
    throw new ApiError('Refused', `${target} is in the trash. ${takeBackRemedy(volume?.disposing ?? target, seen)}`);
  }
  assertNotMember(volume);
  assertNotMigrating(volume);
  const { name, disk, leaving, disposing } = volume;
  const rollback = disposing === undefined ? undefined : seen.record('Disposal', disposing);
  if (rollback && rollback.deletedAt === undefined) {
    const remedy = `${keepRemedy(rollback, ' --as NAME')}. To let it go, run: ebsctl delete ${name}`;
    throw new ApiError('Refused', `${name} failed, and its volume ${disposing} is in the trash. ${remedy}`);
  }
  const after = revised(
    { ...volume, paused: undefined, leaving: { ...leaving, mode: 'release', at: now } as const },
    now,
  );
  const message = `Removing our tags from ${disk?.volumeId ?? 'its volume'} and forgetting ${name}. The volume stays as it is.`;
  return changed(volume, after, { name, volumeId: disk?.volumeId, message });
}

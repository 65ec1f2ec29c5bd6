import type { SeenVolume } from '../../ebs/seen.js';
import { TAG } from '../../ebs/tags.js';
import type { CreateRequest } from '../../reconcile/actions.js';
import { type Instant, MINUTE } from '../../util/time.js';

const CLOCK_SKEW_MS = MINUTE;

/**
 * R4: whether the volume could have come from this CreateVolume. Tags alone prove nothing, as backup tools copy them.
 */
export function fitsCreate(found: SeenVolume, request: CreateRequest, from: Instant, until: Instant): boolean {
  return (
    // R4: the uid must fit. Mutation: drop.
    found.tags[TAG.uid] === request.tags[TAG.uid] &&
    // R4: the attempt must fit. Mutation: drop.
    found.tags[TAG.attempt] === request.tags[TAG.attempt] &&
    // R4: the source must fit. Mutation: drop.
    found.source === (request.sourceVolumeId ?? request.snapshotId) &&
    // R4: the zone must fit. Mutation: drop.
    found.zone === request.zone &&
    // R4: a leftover is not too old. Mutation: drop.
    found.createdAt >= from - CLOCK_SKEW_MS &&
    // R4: a leftover is not too new. Mutation: drop.
    found.createdAt <= until + CLOCK_SKEW_MS
  );
}

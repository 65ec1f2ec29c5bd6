import type { CreateRequest } from '../calls.js';
import { isGoing } from '../disk/look.js';
import type { SeenVolume } from '../observed.js';
import { accountsForVolume } from '../records/disposal.js';
import type { Volume } from '../records/volume.js';
import { TAG } from '../tags.js';
import { type Instant, MINUTE } from '../time.js';
import type { Observed } from '../world.js';
import { publicName } from './spec.js';

const CLOCK_SKEW_MS = MINUTE;

/** R4: tags alone prove nothing, because backup tools copy them. */
export function fitsCreate(found: SeenVolume, request: CreateRequest, from: Instant, until: Instant): boolean {
  return (
    // R4: the uid must fit. Mutation: drop.
    found.tags[TAG.uid] === request.tags[TAG.uid] &&
    // R4: the attempt must fit. Mutation: drop.
    found.tags[TAG.attempt] === request.tags[TAG.attempt] &&
    // R4: the source must fit. Mutation: drop.
    found.source === request.snapshotId &&
    // R4: the zone must fit. Mutation: drop.
    found.zone === request.zone &&
    // R4: a leftover is not too old. Mutation: drop.
    found.createdAt >= from - CLOCK_SKEW_MS &&
    // R4: a leftover is not too new. Mutation: drop.
    found.createdAt <= until + CLOCK_SKEW_MS
  );
}

/** Those that no record holds, and that are not a stale sight of one we have deleted. */
export function unowned(volumes: SeenVolume[], seen: Observed, now: Instant): SeenVolume[] {
  const live = volumes.filter((volume) => !isGoing(volume));
  const ids = live.map((volume) => volume.id);
  const owners = seen.owners(ids);
  const trash = seen.records('Disposal', ids);
  return live.filter((_, index) => !owners[index] && !(trash[index] && accountsForVolume(trash[index], now)));
}

/** R2: what EC2 already has under this record's uid, and under its name alone. */
export function findByTags(
  volume: Volume,
  seen: Observed,
  now: Instant,
): { mine: SeenVolume[]; namesakes: SeenVolume[] } {
  // R2: the search goes by name too. Mutation: use seen.volumesWithUid(volume.uid).
  const named = seen.volumesNamed(publicName(volume));
  // Every volume with our uid was made with our name too, so a second search pays only once one may have been retagged.
  const mayExist =
    // R2: a create in doubt is searched for by uid. Mutation: drop.
    volume.create?.visibleBy !== undefined ||
    // R2: a create that a restored table has forgotten is searched for by uid. Mutation: drop.
    volume.createdAt < seen.tableChangedAt;
  const renamed = mayExist
    ? seen.volumesWithUid(volume.uid).filter((each) => !named.some(({ id }) => id === each.id))
    : [];
  const found = unowned([...named, ...renamed], seen, now);
  return {
    mine: found.filter((each) => each.tags[TAG.uid] === volume.uid),
    namesakes: found.filter((each) => each.tags[TAG.uid] !== volume.uid),
  };
}

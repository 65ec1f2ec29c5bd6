import type { SeenVolume } from '../../../ebs/seen.js';
import { TAG } from '../../../ebs/tags.js';
import type { Observed } from '../../../reconcile/observed.js';
import type { Instant } from '../../../util/time.js';
import { unowned } from '../../deletion/unowned.js';
import { openRequest } from '../model/binding.js';
import type { Volume } from '../model/record.js';
import { publicName } from '../model/spec.js';

/** R2: searches EC2 for volumes with this record's uid, and for volumes that have its name but another uid. */
export function findByTags(
  volume: Volume,
  seen: Observed,
  now: Instant,
): { mine: SeenVolume[]; nameConflicts: SeenVolume[] } {
  // Every volume with our uid was created with our name tag too. So a search by uid is worth its call only if such a
  // volume may exist, since someone may have changed its name tag.
  const mayExist =
    // R2: a create whose outcome is unknown is searched for by uid. Mutation: drop.
    openRequest(volume) !== undefined ||
    // R2: a create that a restored table has forgotten is searched for by uid. Mutation: drop.
    volume.createdAt < seen.tableChangedAt;
  const [named, withUid] = seen.together(
    // R2: the search goes by name too. Mutation: use () => seen.volumesWithUid(volume.uid).
    () => seen.volumesNamed(publicName(volume)),
    () => (mayExist ? seen.volumesWithUid(volume.uid) : []),
  );
  const renamed = withUid.filter((each) => !named.some(({ id }) => id === each.id));
  const found = unowned([...named, ...renamed], seen, now);
  return {
    mine: found.filter((each) => each.tags[TAG.uid] === volume.uid),
    nameConflicts: found.filter((each) => each.tags[TAG.uid] !== volume.uid),
  };
}

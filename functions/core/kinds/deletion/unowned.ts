import { isGoing, type SeenVolume } from '../../ebs/seen.js';
import type { Observed } from '../../reconcile/observed.js';
import type { Instant } from '../../util/time.js';
import { accountsForVolume } from './record.js';

/** Returns the volumes that no record owns. A volume that we have deleted, and that a stale read shows, is left out. */
export function unowned(volumes: SeenVolume[], seen: Observed, now: Instant): SeenVolume[] {
  const live = volumes.filter((volume) => !isGoing(volume));
  const ids = live.map((volume) => volume.id);
  const owners = seen.owners(ids);
  const trash = seen.records('Disposal', ids);
  return live.filter((_, index) => !owners[index] && !(trash[index] && accountsForVolume(trash[index], now)));
}

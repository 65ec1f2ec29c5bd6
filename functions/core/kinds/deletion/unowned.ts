import { isGoing, type SeenVolume } from '../../ebs/seen.js';
import type { Observed } from '../../reconcile/observed.js';
import type { Instant } from '../../util/time.js';
import { accountsForVolume } from './record.js';

/** Those that no record holds, and that are not a stale sight of one we have deleted. */
export function unowned(volumes: SeenVolume[], seen: Observed, now: Instant): SeenVolume[] {
  const live = volumes.filter((volume) => !isGoing(volume));
  const ids = live.map((volume) => volume.id);
  const owners = seen.owners(ids);
  const trash = seen.records('Disposal', ids);
  return live.filter((_, index) => !owners[index] && !(trash[index] && accountsForVolume(trash[index], now)));
}

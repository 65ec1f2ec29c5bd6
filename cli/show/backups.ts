import type { Applied } from '../../functions/core/api/operations.js';
import type { View } from '../../functions/core/api/views.js';
import type { DrillView } from '../../functions/core/kinds/backup/spec.js';
import { type Instant, SECOND } from '../../functions/core/util/time.js';
import { type Cell, type Channel, count } from '../output.js';
import { relative } from './status.js';

// The words for backups that several commands share.

export const volumesOf = ({ spec, status }: View<'Backup'>): string[] =>
  status.volumes.length > 0 ? status.volumes.map(({ name }) => name) : (spec.volumes ?? []);

/** Rounds up to the second, so that `restore --at` with the printed time selects this backup and not the one before. */
export const takenTime = (takenAt: string): string =>
  new Date(Math.ceil(Date.parse(takenAt) / SECOND) * SECOND).toISOString().replace('.000Z', 'Z');

export const drillColour = ({ result }: DrillView) => (result === 'Passed' ? 'green' : 'red');

export function drillCell(drill: DrillView | undefined, now?: Instant): Cell {
  if (!drill) return undefined;
  const when = now === undefined ? '' : ` ${relative(drill.finishedAt, now)}`;
  return { text: drill.result + when, colour: drillColour(drill) };
}

/** Oldest first. A backup that has not been taken yet counts from when it was requested. */
export const byTime = (a: View<'Backup'>, b: View<'Backup'>): number =>
  Date.parse(a.status.takenAt ?? a.metadata.createdAt) - Date.parse(b.status.takenAt ?? b.metadata.createdAt);

/** Lists the backups that an edit of a policy's `keep` removes. */
export function printRemovals({ removes = [] }: Applied, verb: 'removes' | 'would remove', out: Channel): void {
  if (removes.length === 0) return;
  out.line(`This ${verb} ${count(removes.length, 'backup')}:`, 'red');
  for (const name of removes) out.line(`  backup/${name}`, 'red');
}

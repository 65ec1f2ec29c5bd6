import { managingService } from '../../../ebs/managing-service.js';
import { isGoing, type SeenVolume } from '../../../ebs/seen.js';
import { TAG } from '../../../ebs/tags.js';
import type { Observed } from '../../../reconcile/observed.js';
import { waitOf } from '../../../reconcile/record.js';
import { keepRemedy } from '../../deletion/record.js';
import { replacementName, withoutReplacementSuffix } from '../model/migration.js';

/**
 * Tells a person how to take a volume out of the trash. If the volume's former name is in use, as it is after a
 * migration, the restore needs `--as`.
 */
export function takeBackRemedy(volumeId: string, seen: Observed): string {
  const deletion = seen.record('Disposal', volumeId);
  if (!deletion) return `To keep it, run: ebsctl restore ${volumeId}`;
  const sameName = deletion.former && seen.record('Volume', deletion.former.name);
  return keepRemedy(deletion, sameName && sameName.trashedId !== volumeId ? ' --as NAME' : '');
}

/** Why neither an import nor a destroy may take this volume, if there is a reason (P3). */
export function whyNotTakeable(volume: SeenVolume, seen: Observed): string | undefined {
  const { id, tags } = volume;
  const service = managingService(volume);
  if (service) return `${id} is managed by ${service}. Change it through that service.`;
  const deployment = tags[TAG.deployment];
  if (deployment !== undefined && deployment !== seen.settings.deployment) {
    return `${id} belongs to the deployment ${deployment}. Release it there first.`;
  }
  if (isGoing(volume)) return `${id} is being deleted.`;
  const owner = seen.owner(id);
  if (owner?.kind === 'Volume') return `${id} belongs to the record ${withoutReplacementSuffix(owner.name)}.`;
  if (owner) return `${id} is in the trash. ${takeBackRemedy(id, seen)}`;
  return whyAwaited(volume, seen);
}

/** Gives a reason if a record is creating this volume, and has not bound it yet. */
export function whyAwaited({ id, tags }: SeenVolume, seen: Observed): string | undefined {
  const name = tags[TAG.name];
  const named = name === undefined ? undefined : seen.record('Volume', name);
  const record = named?.migration ? seen.record('Volume', replacementName(named, named.migration)) : named;
  const awaited = record?.create && record.uid === tags[TAG.uid] && waitOf(record)?.reason !== 'AmbiguousVolumes';
  return awaited ? `${id} is being created for the record ${name}.` : undefined;
}

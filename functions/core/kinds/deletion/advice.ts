import { describeHolder } from '../../disk/attachments.js';
import { hasTag, TAG } from '../../ebs/tags.js';
import type { Observed } from '../../reconcile/observed.js';
import { type Deletion, isGone, keepRemedy } from './record.js';

/** A name that no record has, for a command that a message advises. */
export function spareName(volumeId: string, seen: Observed): string {
  for (let count = 1; ; count++) {
    const name = `copy-${volumeId.slice('vol-'.length)}${count > 1 ? `-${count}` : ''}`;
    if (!seen.record('Volume', name)) return name;
  }
}

/**
 * Returns the `--as` flag for an `ebsctl restore` that we advise, if the restore could not use the volume's old name.
 */
export function asFlag(deletion: Deletion, seen: Observed): string {
  const { name, former } = deletion;
  const sameName = former && seen.record('Volume', former.name);
  // If the record with the old name still waits for this deletion, that record either takes the volume back or is about
  // to free the name. But a record that has failed, or whose delete waits to be confirmed (R15), keeps its name after
  // its volume is gone.
  const lifecycle = sameName?.lifecycle;
  const isBeingRemoved = lifecycle && 'requestedAt' in lifecycle && lifecycle.requestedAt >= seen.tableChangedAt;
  const keepsName = isGone(deletion) && !isBeingRemoved;
  const isTaken = sameName !== undefined && (sameName.trashedId !== name || keepsName);
  // A volume that had no record can be kept without a record. Once the volume is gone, a restore has to create a
  // volume, and only a record can do that.
  return isTaken || (!former && isGone(deletion)) ? ` --as ${spareName(name, seen)}` : '';
}

export const keepAdvice = (deletion: Deletion, seen: Observed): string => keepRemedy(deletion, asFlag(deletion, seen));

/**
 * `ebsctl destroy` refuses a volume that is tagged `keep` or is attached. This returns the steps that a person must
 * take first, worded to go before "run: ebsctl destroy".
 */
export function beforeDestroy({ disk }: Deletion, seen: Observed): string {
  const volume = seen.volume(disk.volumeId);
  if (!volume) return '';
  const steps = [
    ...(hasTag(volume.tags, TAG.keep) ? [`remove its tag ${TAG.keep}`] : []),
    ...volume.attachments.map((each) => `detach it from ${describeHolder(each)}`),
  ];
  return steps.length > 0 ? `${steps.join(', ')}, and then ` : '';
}

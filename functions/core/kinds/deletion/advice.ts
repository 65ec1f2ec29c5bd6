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

/** `--as`, where a restore of the volume could not use the name that it had. */
export function asFlag(deletion: Deletion, seen: Observed): string {
  const { name, former } = deletion;
  const sameName = former && seen.record('Volume', former.name);
  // A record that still waits for this disposal takes the volume back, or is about to free the name.
  // One that failed, or whose delete waits to be confirmed (R15), keeps its name after its volume has gone.
  const lifecycle = sameName?.lifecycle;
  const isLeaving = lifecycle && 'requestedAt' in lifecycle && lifecycle.requestedAt >= seen.tableChangedAt;
  const keepsName = isGone(deletion) && !isLeaving;
  const isTaken = sameName !== undefined && (sameName.trashedId !== name || keepsName);
  // A volume that had no record can be kept without one, but only a record can create a volume.
  return isTaken || (!former && isGone(deletion)) ? ` --as ${spareName(name, seen)}` : '';
}

export const keepAdvice = (deletion: Deletion, seen: Observed): string => keepRemedy(deletion, asFlag(deletion, seen));

/** Goes before "run: ebsctl destroy", which is refused for a volume that is tagged keep or that is attached. */
export function beforeDestroy({ disk }: Deletion, seen: Observed): string {
  const volume = seen.volume(disk.volumeId);
  if (!volume) return '';
  const steps = [
    ...(hasTag(volume.tags, TAG.keep) ? [`remove its tag ${TAG.keep}`] : []),
    ...volume.attachments.map((each) => `detach it from ${describeHolder(each)}`),
  ];
  return steps.length > 0 ? `${steps.join(', ')}, and then ` : '';
}

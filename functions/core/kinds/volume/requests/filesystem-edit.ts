// Checks edits of `mount` for what cannot change once the volume has a filesystem.

import { effectiveSpec } from '../../../api/effective-spec.js';
import { DEFAULTS } from '../../../api/spec.js';
import type { SpecProblem } from '../../../reconcile/draft.js';
import { waitOf } from '../../../reconcile/record.js';
import { failureOf } from '../model/lifecycle.js';
import type { Volume } from '../model/record.js';

function filesystemOf(volume: Volume): string | undefined {
  const { disk } = volume;
  const failure = failureOf(volume);
  // After `WrongFilesystem`, what we believed about the volume is wrong, so we trust whoever corrects the spec.
  if (!disk || failure || waitOf(volume)?.reason === 'WrongFilesystem') return undefined;
  if (disk.filesystem) return disk.filesystem.fsType;
  // The host has not reported yet, but a mount command may have formatted the volume as the old spec said.
  const isFormatting = disk.contents !== 'data' && disk.possibleMounts > 0;
  return isFormatting ? (effectiveSpec(volume).mount?.fsType ?? DEFAULTS.fsType) : undefined;
}

/** We never format twice, so with another `fsType` the volume's next host would refuse to mount it. */
export function filesystemProblems(old: Volume, next: Volume): SpecProblem[] {
  const [actual, wanted] = [filesystemOf(old), effectiveSpec(next).mount?.fsType];
  if (actual === undefined || wanted === undefined || wanted === actual) return [];
  const has = old.disk?.filesystem ? 'has' : 'may have been formatted as';
  const message = `spec.mount.fsType is ${wanted}, but ${old.name} ${has} ${actual}, and is never formatted again. Write ${actual}, or copy the files to a new volume.`;
  return [{ path: ['spec', 'mount', 'fsType'], message }];
}

export function ownerWarnings(old: Volume, next: Volume): SpecProblem[] {
  const [before, after] = [effectiveSpec(old).mount, effectiveSpec(next).mount];
  if (!filesystemOf(old) || !before || after?.owner === undefined || after.owner === before.owner) return [];
  const message = `spec.mount.owner is set only on a new filesystem, so ${old.name} keeps its owner. To change it, run on the host: chown ${after.owner} ${after.path}`;
  return [{ path: ['spec', 'mount', 'owner'], message }];
}

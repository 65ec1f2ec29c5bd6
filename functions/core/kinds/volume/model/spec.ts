import { effectiveSpec, targetName } from '../../../api/effective-spec.js';
import { TAG } from '../../../ebs/tags.js';
import type { Tags } from '../../../ebs/types.js';
import { toGiB } from '../../../util/quantity.js';
import type { Volume } from './record.js';

/** Volumes with the same target go to the same host. */
export function hostTarget(volume: Volume): string | undefined {
  const { member } = volume;
  const target = targetName(effectiveSpec(volume).attach);
  if (!member || !target) return target;
  return member.parked ? undefined : `${member.set}:${member.ordinal}`;
}

/** The volume that the record is to adopt, until it has one. */
export const importedId = (volume: Volume): string | undefined =>
  volume.disk || volume.restoreFrom || volume.disposing ? undefined : volume.spec.volumeId;

/** The least size that the manifest asks for, or 0 if it leaves that to a snapshot or an import. */
export function declaredGiB(volume: Volume): number {
  // A pool's default size is for new volumes: an import changes nothing that its own manifest does not ask for.
  const size = volume.spec.volumeId ? volume.spec.size : effectiveSpec(volume).size;
  return size === undefined || size === volume.shrunkFrom ? 0 : toGiB(size);
}

export function targetGiB(volume: Volume): number {
  const existing = volume.disk?.performance ?? volume.restoreFrom?.performance;
  return Math.max(declaredGiB(volume), volume.growths?.at(-1)?.toGiB ?? 0, existing?.sizeGiB ?? 0);
}

/** The name that people know it by. */
export const publicName = (volume: Volume): string => volume.successorOf ?? volume.name;

export const wantedTags = (volume: Volume): Tags => ({
  ...effectiveSpec(volume).tags,
  [TAG.uid]: volume.uid,
  [TAG.name]: publicName(volume),
});

/** R22: EC2 encrypts a volume whatever the request says, if its snapshot is encrypted or the account encrypts by default. */
export function encryptionWarning(volume: Volume): string | undefined {
  if (!volume.disk?.encrypted || effectiveSpec(volume).encrypted !== false) return undefined;
  return 'The volume is encrypted in spite of "encrypted: false": EC2 encrypts it if its snapshot is encrypted, or if the account encrypts by default.';
}

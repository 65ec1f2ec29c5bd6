import type { Action, Failure, Outcome } from '../calls.js';
import { diskAfter, mayHaveLanded, seriesAfter } from '../disk/outcome.js';
import { toMs } from '../duration.js';
import type { Reason } from '../reasons.js';
import { noted } from '../records/base.js';
import type { Volume } from '../records/volume.js';
import { DEFAULTS } from '../spec.js';
import { TAG } from '../tags.js';
import { type Instant, SETTLING_MS } from '../time.js';
import { trimmed } from './charge.js';
import { effectiveSpec } from './spec.js';

function afterCreate(volume: Volume, outcome: Outcome, now: Instant): Volume {
  const { create } = volume;
  if (!create) return volume;
  if (outcome.ok && outcome.id !== undefined) {
    const visibleBy = create.answer?.volumeId === outcome.id ? create.visibleBy : now + SETTLING_MS;
    return { ...volume, create: { ...create, visibleBy, answer: { volumeId: outcome.id, at: now } } };
  }
  if (outcome.ok || outcome.failure.kind === 'inDoubt') {
    return { ...volume, create: { ...create, visibleBy: now + SETTLING_MS } };
  }
  // R1: the token is spent. A plain mismatch counts only once the search before this call can be trusted.
  const { kind } = outcome.failure;
  const spent = kind === 'alreadyDeleted' || (kind === 'tokenMismatch' && now >= (create.visibleBy ?? 0) + SETTLING_MS);
  return spent ? { ...volume, create: undefined } : volume;
}

function afterUntag(volume: Volume, outcome: Outcome, now: Instant): Volume {
  const { leaving } = volume;
  if (leaving?.mode !== 'release') return volume;
  if (outcome.ok) return { ...volume, leaving: { ...leaving, untagged: true } };
  return mayHaveLanded(outcome) ? { ...volume, leaving: { ...leaving, untagDoubtUntil: now + SETTLING_MS } } : volume;
}

export function volumeAfter(volume: Volume, action: Action, outcome: Outcome, now: Instant): Volume {
  if (action.type === 'CreateVolume') return afterCreate(volume, outcome, now);
  const { disk, migration } = volume;
  const next = { ...volume, disk: disk && diskAfter(disk, action, outcome, now) };
  if (migration?.type === 'move') {
    next.migration = { ...migration, snapshots: seriesAfter(migration.snapshots, action, outcome, now) };
  }
  const untagging = action.type === 'DeleteTags' && action.keys.includes(TAG.deployment);
  return untagging ? afterUntag(next, outcome, now) : next;
}

/** EC2 answers 200 to a create with a key that it may not use, and then deletes the volume. */
export function vanishedMessage(volume: Volume): string {
  const key = volume.restoreFrom?.kmsKeyId ?? effectiveSpec(volume).kmsKeyId;
  const suspect = key ? `the KMS key ${key}` : "the account's default KMS key for EBS";
  const cause = volume.failureCause
    ? `EC2 says: ${volume.failureCause.replace(/\.$/, '')}.`
    : 'That is what a KMS problem looks like.';
  return `EC2 accepted the create, and then deleted the volume. ${cause} Check that ${suspect} is enabled and that the reconcile role may use it.`;
}

/** Only a new volume that nothing can depend on lets go. Any other keeps trying, and says why. */
export function canGiveUp({ served, leaving, failure, disk }: Volume): boolean {
  const mayHoldData = disk?.origin === 'created' && disk.possibleMounts !== undefined;
  return !served && !mayHoldData && !leaving && !failure;
}

export const patienceMs = (volume: Volume): number =>
  toMs(effectiveSpec(volume).giveUpAfter ?? DEFAULTS.giveUpAfter) - (volume.erroredMs ?? 0);

export function failed(volume: Volume, reason: Reason, message: string): Volume {
  return { ...volume, failure: { reason, message }, setbacks: undefined, wanted: undefined };
}

/** A growth that fails for good gives its reservation back. */
export function modificationRefused(volume: Volume, { code, message: cause }: Failure, now: Instant): Volume {
  const message = `EC2 refused the modification (${code}): ${cause} Change the spec, or run: ebsctl retry ${volume.name}`;
  const sizeGiB = volume.disk?.performance.sizeGiB ?? 0;
  const next = {
    ...volume,
    refusal: { generation: volume.generation, message },
    growths: undefined,
    wanted: undefined,
    charges: trimmed(volume.charges, sizeGiB),
  };
  return noted(next, 'ModificationRefused', message, now);
}

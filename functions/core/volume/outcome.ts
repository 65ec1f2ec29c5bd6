import type { Action, Failure, Outcome } from '../calls.js';
import { diskAfter, mayHaveLanded, seriesAfter } from '../disk/outcome.js';
import { toMs } from '../duration.js';
import { isWorking, type Reason } from '../reasons.js';
import { noted } from '../records/base.js';
import type { Volume } from '../records/volume.js';
import { DEFAULTS } from '../spec.js';
import { TAG } from '../tags.js';
import { type Instant, SETTLING_MS } from '../time.js';
import { trimmed } from './charge.js';
import { isZoneOpen } from './create-request.js';
import { effectiveSpec } from './spec.js';

export const triesAnotherZone = (volume: Volume, { ofZone }: Failure): boolean => ofZone === true && isZoneOpen(volume);

function afterCreate(volume: Volume, outcome: Outcome, now: Instant): Volume {
  const { create } = volume;
  if (!create) return volume;
  if (outcome.ok && outcome.id !== undefined) {
    const visibleBy = create.answer?.volumeId === outcome.id ? create.visibleBy : now + SETTLING_MS;
    return { ...volume, create: { ...create, visibleBy, answer: { volumeId: outcome.id, at: now } } };
  }
  if (outcome.ok || outcome.failure.kind === 'inDoubt') {
    // R1: a create in doubt starts no new attempt. Mutation: use { ...it, create: undefined }.
    return { ...volume, create: { ...create, visibleBy: now + SETTLING_MS } };
  }
  // R1: the token is spent. A plain mismatch counts only once the search before this call can be trusted.
  const { kind } = outcome.failure;
  const spent =
    // R1: "already deleted" starts a new attempt. Mutation: drop.
    kind === 'alreadyDeleted' || (kind === 'tokenMismatch' && now >= (create.visibleBy ?? 0) + SETTLING_MS);
  // No call with this token has made a volume, so the next attempt is free to ask another zone.
  // R1: a refused replay starts no new attempt. Mutation: always.
  return spent || triesAnotherZone(volume, outcome.failure) ? { ...volume, create: undefined } : volume;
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

/** The keys that a create needs. With no key named, a volume gets that of its snapshot, and else the account's default. */
function keysOf({ create }: Volume): string[] {
  const { kmsKeyId, snapshotId } = create?.request ?? {};
  const snapshotKeyId = create?.snapshotKeyId;
  const named = kmsKeyId && kmsKeyId !== snapshotKeyId ? [`the KMS key ${kmsKeyId}`] : [];
  if (snapshotKeyId) return [...named, `the KMS key ${snapshotKeyId} of ${snapshotId}`];
  // The snapshot may be another account's, which we do not see.
  const unseen = snapshotId ? [`any KMS key that encrypts ${snapshotId}`] : [];
  return [...(kmsKeyId ? named : ["the account's default KMS key for EBS"]), ...unseen];
}

/** EC2 answers 200 to a create with a key that it may not use, and then deletes the volume. `volume` still has that create. */
export function vanishedMessage(volume: Volume): string {
  const suspect = keysOf(volume).join(', and also ');
  const cause = volume.failureCause
    ? `EC2 says: ${volume.failureCause.replace(/\.$/, '')}.`
    : 'That is what a KMS problem looks like.';
  return `EC2 accepted the create, and then deleted the volume. ${cause} Check that ${suspect} is enabled and that the reconcile role may use it.`;
}

/** Only a new volume that nothing can depend on lets go. Any other keeps trying, and says why. */
export function canGiveUp({ served, leaving, failure, disk }: Volume): boolean {
  const mayHoldData = disk?.origin === 'created' && disk.possibleMounts !== undefined;
  return (
    !served &&
    !disk?.mayHaveServed &&
    // R17: a volume that may have been mounted is not rolled back. Mutation: drop.
    !mayHoldData &&
    !leaving &&
    !failure
  );
}

export const patienceMs = (volume: Volume): number =>
  toMs(effectiveSpec(volume).giveUpAfter ?? DEFAULTS.giveUpAfter) - (volume.erroredMs ?? 0);

/** `cause` must promise no further attempt. A migration reports its successor's failure, and says what to do about it. */
export function failed(volume: Volume, reason: Reason, cause: string): Volume {
  const remedy = `We have given up. To start over, change the spec, or run: ebsctl retry ${volume.name}`;
  const message = volume.successorOf ? cause : `${cause.replace(/\.?$/, '.')} ${remedy}`;
  // A reason such as `Settling` stands for work that is under way.
  const failure = { reason: isWorking(reason) ? 'CallFailed' : reason, message } as const;
  return { ...volume, failure, setbacks: undefined, wanted: undefined };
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

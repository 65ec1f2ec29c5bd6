import type { CopySnapshotRequest, CopySnapshotResult } from '@aws-sdk/client-ec2';
import { AwsError, required, stopIfDryRun } from '../errors.js';
import { BLANK, type Snapshot, usedGiB } from '../records.js';
import type { World } from '../world.js';
import { checkKeyNeedsEncrypted } from './create-volume.js';
import { AWS_MANAGED_KEY_ID } from './default-key.js';
import { emitSnapshotEvent } from './events.js';
import { checkId, keyArn, keyProblem, SNAPSHOT } from './lookup.js';
import { endSnapshot, parseDescription } from './snapshots.js';
import { tagsAtCreation, toTagList } from './tags.js';

const MAX_PENDING_COPIES = 20;
const PLACEHOLDER_VOLUME_ID = 'vol-ffffffff';

/**
 * `world` is the destination region. CopySnapshot has no client token, and it checks neither the source nor the keys
 * before it answers: a copy that cannot succeed gets an id, and ends in the state `error`.
 */
export function copySnapshot(world: World, input: CopySnapshotRequest): CopySnapshotResult {
  const region = required(input.SourceRegion, 'SourceRegion');
  const snapshotId = required(input.SourceSnapshotId, 'SourceSnapshotId');
  checkId(SNAPSHOT, snapshotId);
  const tags = tagsAtCreation(world, input.TagSpecifications, 'snapshot');
  const description = parseDescription(input.Description);
  checkKeyNeedsEncrypted(input);
  stopIfDryRun(input);
  if (world.pendingCopies.size >= MAX_PENDING_COPIES) {
    throw new AwsError(
      'ResourceLimitExceeded',
      `Too many snapshot copies in progress. The limit is ${MAX_PENDING_COPIES} for this destination region.`,
    );
  }

  const origin = world.inRegion(region);
  origin?.tick();
  const found = origin?.snapshots.get(snapshotId);
  const source = found?.state === 'completed' ? found : undefined;
  const data = source?.data ?? BLANK;
  const encrypted = Boolean(input.Encrypted || source?.encrypted || world.config.encryptByDefault);
  const copyingMs = world.latencyMs('snapshotCopy') + usedGiB(data) * world.latencyMs('snapshotCopyPerUsedGiB');
  const durationMs = world.isInstant ? 0 : Math.round(copyingMs);
  const copy = world.snapshots.put({
    id: world.newId('snap'),
    volumeId: PLACEHOLDER_VOLUME_ID,
    copyOf: { region, snapshotId },
    state: 'pending',
    sizeGiB: source?.sizeGiB ?? 0,
    description,
    encrypted,
    // A copy that names no key gets the destination's default key, and never the source's key.
    kmsKeyId: encrypted ? keyArn(world, input.KmsKeyId ?? world.defaultKey ?? AWS_MANAGED_KEY_ID) : undefined,
    tags,
    data,
    startedAt: world.now,
    endsAt: world.now + durationMs,
    createdBy: world.actor,
  });
  world.pendingCopies.add(copy.id);
  world.after(durationMs, () => {
    const unusable = found?.state === 'pending' ? 'Source snapshot is not complete' : 'Source snapshot is not found';
    const problem = origin && source ? lateProblem(world, copy, origin, source) : unusable;
    world.pendingCopies.delete(copy.id);
    emitSnapshotEvent(world, endSnapshot(world, copy.id, problem ? 'error' : 'completed', problem));
  });
  return { SnapshotId: copy.id, Tags: toTagList(tags) };
}

/** Returns why a copy of a completed snapshot fails, if it does. */
function lateProblem(world: World, copy: Snapshot, origin: World, source: Snapshot): string | undefined {
  if (origin.isLost) return 'The source region is unavailable';
  const { deletedAt = Infinity } = origin.snapshots.known(source.id);
  if (deletedAt < world.now && world.quirk('pendingCopyOfDeletedSnapshot') === 'fails')
    return 'Source snapshot is not found';
  const isKeyElsewhere = copy.kmsKeyId !== undefined && copy.kmsKeyId.split(':')[3] !== world.config.region;
  if (isKeyElsewhere || keyProblem(world, copy) || keyProblem(origin, source)) return 'Given key ID is not accessible';
  return world.strikes('failedSnapshot') ? 'An internal error has occurred' : undefined;
}

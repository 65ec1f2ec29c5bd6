import type { CreateSnapshotRequest, DeleteSnapshotRequest, Snapshot as SdkSnapshot } from '@aws-sdk/client-ec2';
import { SECOND } from '../../../functions/core/util/time.js';
import { AwsError, invalidValue, stopIfDryRun } from '../errors.js';
import { usedGiB, type Volume } from '../records.js';
import type { World } from '../world.js';
import { emitSnapshotEvent } from './events.js';
import { isHardDisk } from './limits.js';
import { find, SNAPSHOT, VOLUME } from './lookup.js';
import { actualPerformance } from './modify-volume.js';
import { showSnapshot } from './shapes.js';
import { tagsAtCreation } from './tags.js';

const MIN_INTERVAL_MS = 15 * SECOND;
const MAX_DESCRIPTION_LENGTH = 255;

/** CreateSnapshot has no client token, so sending the same request twice creates two snapshots. */
export function createSnapshot(world: World, input: CreateSnapshotRequest): SdkSnapshot {
  const volume = find(world, VOLUME, input.VolumeId);
  const tags = tagsAtCreation(world, input.TagSpecifications, 'snapshot');
  const description = input.Description ?? '';
  if (description.length > MAX_DESCRIPTION_LENGTH) {
    throw invalidValue(`The description exceeds the maximum length of ${MAX_DESCRIPTION_LENGTH} characters.`);
  }
  stopIfDryRun(input);
  if (volume.state !== 'available' && volume.state !== 'in-use') {
    throw new AwsError('IncorrectState', `Volume '${volume.id}' is in the '${volume.state}' state.`);
  }
  if (!world.isInstant) checkRate(world, volume);

  const copyingMs = world.latencyMs('snapshot') + usedGiB(volume.data) * world.latencyMs('snapshotPerUsedGiB');
  const durationMs = world.isInstant ? 0 : Math.round(copyingMs);
  const snapshot = world.snapshots.put({
    id: world.newId('snap'),
    volumeId: volume.id,
    state: 'pending',
    sizeGiB: actualPerformance(world, volume.id).sizeGiB,
    description,
    encrypted: volume.encrypted,
    kmsKeyId: volume.kmsKeyId,
    tags,
    data: volume.data,
    startedAt: world.now,
    endsAt: world.now + durationMs,
    createdBy: world.actor,
  });
  world.after(durationMs, () => finish(world, snapshot.id));
  return showSnapshot(world, snapshot, world.now);
}

function checkRate(world: World, volume: Volume): void {
  const others = world.snapshots.candidates('volume-id', [volume.id]).map((id) => world.snapshots.known(id));
  if (others.some(({ startedAt }) => world.now < startedAt + MIN_INTERVAL_MS)) {
    throw new AwsError(
      'SnapshotCreationPerVolumeRateExceeded',
      'The maximum per volume CreateSnapshot request rate has been exceeded. Use an increasing or variable sleep interval between requests.',
    );
  }
  // A failed snapshot counts toward the limit on concurrent snapshots until someone deletes it.
  const unfinished = others.filter(({ state }) => state === 'pending' || state === 'error');
  if (unfinished.length >= (isHardDisk(volume.type) ? 1 : 5)) {
    throw new AwsError(
      'ConcurrentSnapshotLimitExceeded',
      'Maximum allowed in-progress snapshots for a single volume exceeded.',
    );
  }
}

function finish(world: World, id: string): void {
  const { volumeId, deletedAt } = world.snapshots.known(id);
  const isOrphaned = world.volumes.known(volumeId).deletedAt !== undefined;
  const hasFailed =
    (isOrphaned && world.quirk('pendingSnapshotOfDeletedVolume') === 'fails') || world.strikes('failedSnapshot');
  emitSnapshotEvent(world, world.snapshots.update(id, { state: hasFailed ? 'error' : 'completed' }));
  if (deletedAt !== undefined) world.snapshots.update(id, { state: 'deleted' });
}

export function deleteSnapshot(world: World, input: DeleteSnapshotRequest): object {
  const { id, state } = find(world, SNAPSHOT, input.SnapshotId);
  stopIfDryRun(input);
  world.snapshots.update(id, {
    state: state === 'pending' ? state : 'deleted',
    deletedAt: world.now,
    deletedBy: world.actor,
  });
  return {};
}

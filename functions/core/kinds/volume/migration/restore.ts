// A restore in place: the record gets a new volume, made from a snapshot that exists already.

import { liveVolume } from '../../../disk/refresh.js';
import { type Decision, done } from '../../../reconcile/decision.js';
import type { Observed } from '../../../reconcile/observed.js';
import type { Instant } from '../../../util/time.js';
import type { Volume } from '../model/record.js';
import type { MigrationDefinition } from './definition.js';
import { type Migrating, readyReplacement, setAside, switchTo } from './replacement.js';

function planRestore(volume: Migrating<'restore'>, seen: Observed, now: Instant): Decision<Volume> {
  const { zone, sizeGiB, snapshotId: fromSnapshot } = volume.migration;
  const replacement = readyReplacement(volume, { zone, sizeGiB, fromSnapshot }, seen, now);
  if (!('kind' in replacement)) return replacement;

  const { volumeId, filesystem } = replacement.disk;
  const data = { contents: 'data', filesystem, filesystemGiB: undefined, needsCheck: true } as const;
  // A restore goes back in time, so the original may hold the only copy of later writes. We detach it and keep it.
  const original = liveVolume(volume.disk.volumeId, seen)
    ? [setAside(volume, volumeId, { goal: 'detach' }, seen, now)]
    : [];
  return switchTo(volume, replacement, { data, original }, seen);
}

export const RESTORE: MigrationDefinition<'restore'> = {
  plan: planRestore,
  // A restore never reads the original, so it has no copy of the original to rescue.
  planWithoutOriginal: () => undefined,
  planUndo: () => done(),
  mayBeLastCopy: ({ snapshotId }, seen) => !seen.snapshot(snapshotId),
};

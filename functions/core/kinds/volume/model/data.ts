import type { Instant } from '../../../util/time.js';
import { type Volume, wasInService } from './record.js';

/**
 * What may be on the record's volume. We check this before every rollback, and before skipping a final snapshot.
 * - `written`: the volume was `Ready`, or one of our commands may have mounted it. It may hold the user's writes.
 * - `unknown`: we have not used the volume, but we did not create it, or the table was restored since we did (R15).
 * - `attached`: we created the volume and have not used it, but it has been attached.
 * - `none`: the record has no volume, or we created the volume and nobody has attached it.
 */
export type Data = 'written' | 'unknown' | 'attached' | 'none';

export function dataOn(volume: Volume, tableChangedAt: Instant = -Infinity): Data {
  const { disk } = volume;
  if (wasInService(volume) || disk?.holdsServiceData) return 'written';
  if (!disk) return 'none';
  // R17: a rollback deletes only what we created. Mutation: never.
  if (disk.origin !== 'created') return 'unknown';
  // R17: a volume that may have been mounted is not rolled back. Mutation: never.
  if (disk.possibleMounts > 0) return 'written';
  // R15: a rollback keeps an older volume. Mutation: never.
  if (disk.boundAt < tableChangedAt) return 'unknown';
  return disk.attaches.length > 0 || disk.foreignAttachAt ? 'attached' : 'none';
}

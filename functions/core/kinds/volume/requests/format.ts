import { ApiError } from '../../../api/errors.js';
import type { View } from '../../../api/views.js';
import type { Observed } from '../../../reconcile/observed.js';
import { noted, revised, waitOf } from '../../../reconcile/record.js';
import { changed, type RequestResult } from '../../../reconcile/request-result.js';
import type { Instant } from '../../../util/time.js';
import { restarted } from '../model/lifecycle.js';
import { withDisk } from '../model/record.js';
import { volumeView } from '../model/view.js';
import { editableVolume } from './guards.js';

/**
 * Records a person's consent to format a volume. This is needed when the host found no filesystem and we cannot tell
 * that the volume is empty. The host still refuses to format over a signature, or over the remains of a filesystem.
 */
export function decideFormat(
  { name, volumeId }: { name: string; volumeId: string },
  seen: Observed,
  now: Instant,
): RequestResult<View<'Volume'>> {
  const volume = editableVolume(name, seen);
  const { disk, backoffs } = volume;

  const remedy = `To see its state, run: ebsctl describe ${name}`;
  if (disk?.volumeId !== volumeId) {
    throw new ApiError('Conflict', `The volume of ${name} is ${disk?.volumeId ?? 'gone'}, not ${volumeId}. ${remedy}`);
  }
  if (![waitOf(volume), ...Object.values(backoffs)].some((each) => each?.reason === 'NoFilesystem')) {
    throw new ApiError(
      'Refused',
      `Only a volume whose mount was refused with NoFilesystem can be formatted. ${remedy}`,
    );
  }
  const consented = {
    ...withDisk(volume, { ...disk, formatConsentAt: now }),
    lifecycle: restarted(volume),
    erroredMs: undefined,
  };
  const next = noted(revised(consented, now), 'FormatAllowed', `A user allowed ${volumeId} to be formatted.`, now);
  return changed(volume, next, volumeView(next));
}

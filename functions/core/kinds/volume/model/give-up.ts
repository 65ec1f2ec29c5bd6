import { effectiveSpec } from '../../../api/effective-spec.js';
import { isWorking, type Reason } from '../../../api/reasons.js';
import { DEFAULTS } from '../../../api/spec.js';
import { toMs } from '../../../util/duration.js';
import { dataOn } from './data.js';
import type { Failed } from './lifecycle.js';
import { replacementFor, type Volume } from './record.js';

/** Only a new volume that nothing can depend on lets go. Any other keeps trying, and says why. */
export const canGiveUp = (volume: Volume): boolean =>
  volume.lifecycle.state === 'active' && dataOn(volume) !== 'written';

export const errorBudgetMs = (volume: Volume): number =>
  toMs(effectiveSpec(volume).giveUpAfter ?? DEFAULTS.giveUpAfter) - (volume.erroredMs ?? 0);

/** `cause` must promise no further attempt. A migration reports its successor's failure, and says what to do about it. */
export function failed(volume: Volume, reason: Reason, cause: string): Volume {
  const remedy = `We have given up. To start over, change the spec, or run: ebsctl retry ${volume.name}`;
  const message = replacementFor(volume) ? cause : `${cause.replace(/\.?$/, '.')} ${remedy}`;
  // A reason such as `Settling` stands for work that is under way.
  const lifecycle: Failed = { state: 'failed', reason: isWorking(reason) ? 'CallFailed' : reason, message };
  return { ...volume, lifecycle, backoffs: {}, wanted: undefined };
}

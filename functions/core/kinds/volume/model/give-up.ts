import { effectiveSpec } from '../../../api/effective-spec.js';
import { isWorking, type Reason } from '../../../api/reasons.js';
import { DEFAULTS } from '../../../api/spec.js';
import { toMs } from '../../../util/duration.js';
import type { Volume } from './record.js';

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

export const errorBudgetMs = (volume: Volume): number =>
  toMs(effectiveSpec(volume).giveUpAfter ?? DEFAULTS.giveUpAfter) - (volume.erroredMs ?? 0);

/** `cause` must promise no further attempt. A migration reports its successor's failure, and says what to do about it. */
export function failed(volume: Volume, reason: Reason, cause: string): Volume {
  const remedy = `We have given up. To start over, change the spec, or run: ebsctl retry ${volume.name}`;
  const message = volume.successorOf ? cause : `${cause.replace(/\.?$/, '.')} ${remedy}`;
  // A reason such as `Settling` stands for work that is under way.
  const failure = { reason: isWorking(reason) ? 'CallFailed' : reason, message } as const;
  return { ...volume, failure, setbacks: undefined, wanted: undefined };
}

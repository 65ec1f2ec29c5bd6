import type { DeletionTerms } from '../../deletion/new.js';
import { keepSnapshotMs } from '../../deletion/protection.js';
import type { Deletion } from '../../deletion/record.js';
import type { Volume } from './record.js';
import { publicName } from './spec.js';

/** The settings that a deletion inherits from the record whose volume it takes. */
export function termsOf(volume: Volume, cause: Deletion['cause']): DeletionTerms {
  const { uid, spec, defaults, labels, consent, isBulk, shrunkFrom, role } = volume;
  const former = { name: publicName(volume), uid, spec, defaults, shrunkFrom };
  return {
    cause,
    keepSnapshotMs: keepSnapshotMs(volume),
    labels,
    consent,
    isBulk,
    ...(role.type === 'replacement' ? { counterpart: role.counterpart } : { former }),
  };
}

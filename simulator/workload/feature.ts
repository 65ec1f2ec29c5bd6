import type { FaultName } from '../faults/weather.js';
import type { DeedName } from '../people/index.js';
import type { FeatureInUse } from '../stage.js';

export interface Feature extends FeatureInUse {
  /** The probability that a run has this feature, given that the run has the feature named in `needs`. */
  odds: number;
  /** The name of a feature that this feature requires. It must come earlier in the list. */
  needs?: string;
  /** Deeds that most runs perform before their first step. */
  setUp?: DeedName[];
  /** The deeds that the run may draw at any moment, each with its weight. */
  deeds?: Partial<Record<DeedName, number>>;
  /** Each of these faults is set to its highest rate in about a fifth of the runs that have the feature. */
  faults?: FaultName[];
}

import type { BaseRecord } from '../../reconcile/record.js';
import type { Instant } from '../../util/time.js';

/** A volume that nothing of ours owns, seen unattached at every look since `createdAt`. Its name is the volume's id. */
export interface Sighting extends BaseRecord<'Sighting'> {
  mark?: { policy: string; uid: string; generation: number; at: Instant; deleteAfter: Instant };
  /** When it took one of its policy's disposals of the day, in order to be taken over. */
  turnAt?: Instant;
  handedOverAt?: Instant;
}

declare module '../../reconcile/records.js' {
  interface Records {
    Sighting: Sighting;
  }
}

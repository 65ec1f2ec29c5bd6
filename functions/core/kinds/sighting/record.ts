import { type BaseRecord, newRecord } from '../../reconcile/record.js';
import type { Instant } from '../../util/time.js';

/** Says which sweep policy is to delete the volume, and the policy's generation at the time of the mark. */
export interface Mark {
  policy: string;
  uid: string;
  generation: number;
  at: Instant;
  deleteAfter: Instant;
}

/**
 * A volume that none of our records owns, and that every read since `createdAt` has shown unattached. The record's name
 * is the volume's id.
 */
export interface Sighting extends BaseRecord<'Sighting'> {
  sweep:
    | { state: 'watching' }
    | { state: 'marked'; mark: Mark }
    /** The volume has been counted against its policy's daily limit, so we may now tag it as ours. */
    | { state: 'counted'; mark: Mark; countedAt: Instant };
  /** When we last set our tag on the volume. */
  handedOverAt?: Instant;
}

declare module '../../reconcile/records.js' {
  interface Records {
    Sighting: Sighting;
  }
}

export const newSighting = (volumeId: string, now: Instant): Sighting => ({
  ...newRecord('Sighting', volumeId, volumeId, now),
  isBulk: true,
  sweep: { state: 'watching' },
});

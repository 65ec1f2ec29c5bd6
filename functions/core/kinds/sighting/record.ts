import { type BaseRecord, newRecord } from '../../reconcile/record.js';
import type { Instant } from '../../util/time.js';

/** The policy, as it stood, that is to delete the volume. */
export interface Mark {
  policy: string;
  uid: string;
  generation: number;
  at: Instant;
  deleteAfter: Instant;
}

/** A volume that nothing of ours owns, seen unattached at every look since `createdAt`. Its name is the volume's id. */
export interface Sighting extends BaseRecord<'Sighting'> {
  sweep:
    | { state: 'watching' }
    | { state: 'marked'; mark: Mark }
    /** The volume has used one of its policy's deletions of the day, so we may now tag it as ours. */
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

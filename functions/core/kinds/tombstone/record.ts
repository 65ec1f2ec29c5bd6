import type { CreateRequest } from '../../reconcile/actions.js';
import type { BaseRecord } from '../../reconcile/record.js';
import type { Instant } from '../../util/time.js';

/** A CreateVolume that we gave up on without learning its outcome (R3). */
export interface Tombstone extends BaseRecord<'Tombstone'> {
  request: CreateRequest;
  firstSentAt: Instant;
  /** What EC2 said about the request's token when we sent the request again. */
  token:
    | { state: 'unasked' }
    /** Version 0.1.0 stored this tombstone, and that version never sends the request again. */
    | { state: 'notToAsk' }
    | { state: 'answered'; volumeId: string; at: Instant }
    /** EC2 refused the request for good, for example because the token's volume is already deleted. */
    | { state: 'spent' };
  keepSnapshotMs: number;
}

declare module '../../reconcile/records.js' {
  interface Records {
    Tombstone: Tombstone;
  }
}

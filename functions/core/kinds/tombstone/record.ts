import type { CreateRequest } from '../../reconcile/actions.js';
import type { BaseRecord } from '../../reconcile/record.js';
import type { Instant } from '../../util/time.js';

/** A create that we gave up on without learning its end (R3). */
export interface Tombstone extends BaseRecord<'Tombstone'> {
  request: CreateRequest;
  firstSentAt: Instant;
  /** What EC2 answered when we sent the request again: the volume that its token made, or that none is left. Release 0.1.0 stored none. */
  answer?: 'unasked' | { volumeId: string; at: Instant } | 'spent';
  keepSnapshotMs: number;
}

declare module '../../reconcile/records.js' {
  interface Records {
    Tombstone: Tombstone;
  }
}

import type { Disk } from '../../../disk/record.js';
import type { CreateRequest } from '../../../reconcile/actions.js';
import type { Instant } from '../../../util/time.js';

/** A CreateVolume request that we have sent, and whose volume is not bound to the record yet. */
export interface Create {
  request: CreateRequest;
  /** The KMS key of the request's snapshot. EC2 needs that key too, even if the request names another. */
  snapshotKeyId?: string;
  /** The generation of the spec that the request was made from. */
  generation: number;
  firstSentAt: Instant;
  /** If a call has made a volume, reads show that volume by `visibleBy`. */
  outcome: /** No call with this token has made a volume. */
    | { state: 'none' }
    | { state: 'unknown'; visibleBy: Instant }
    | { state: 'answered'; visibleBy: Instant; volumeId: string; at: Instant };
}

/** Undefined if no call of this create can have made a volume. */
export const visibleBy = (create: Create | undefined): Instant | undefined =>
  !create || create.outcome.state === 'none' ? undefined : create.outcome.visibleBy;

/** The CreateVolume request, if it may have made a volume. Until we know whether it did, we send no other (R1). */
export const openRequest = ({ create }: Binding): CreateRequest | undefined =>
  visibleBy(create) === undefined ? undefined : create?.request;

/**
 * Which EC2 volume is the record's. This is separate from the lifecycle, because a record can be deleted while it is
 * still creating its volume. Nearly every step reads `disk`, so these fields are not nested: they are on the record
 * itself, beside `binding`.
 */
export type Binding =
  | { binding: 'unbound'; create?: undefined; disk?: undefined; trashedId?: undefined }
  | { binding: 'creating'; create: Create; disk?: undefined; trashedId?: undefined }
  /** A `lost` volume has been missing for the consistency window, and we did not delete it (R5). */
  | { binding: 'bound' | 'lost'; disk: Disk; create?: undefined; trashedId?: undefined }
  /** A deletion has taken the volume `trashedId`. The record's name stays taken until that volume is gone. */
  | { binding: 'inTrash'; trashedId: string; create?: undefined; disk?: undefined };

export const UNBOUND = { binding: 'unbound' } as const;

/** Returns the record with a new binding, and without any field of the previous binding. */
export const rebound = <R extends Binding, B extends Binding>(record: R, binding: B): Omit<R, keyof Binding> & B => {
  const { binding: _binding, create: _create, disk: _disk, trashedId: _trashedId, ...rest } = record;
  return { ...rest, ...binding };
};

export const isLost = ({ binding }: Binding): boolean => binding === 'lost';

import * as z from 'zod';
import { storedNumber, storedText } from '../../reconcile/codec.js';
import type { SnapshotAttempt, SnapshotSeries } from './series-record.js';

// A series of snapshots as format 1 stores it, inside a deletion or a move.

export const storedSeries = z.object({
  id: storedText,
  attempts: storedNumber,
  lastRequestedAt: storedNumber.optional(),
  failedId: storedText.optional(),
  triedIds: z.array(storedText).optional(),
  current: z
    .object({
      attempt: storedNumber,
      requestedAt: storedNumber,
      expiresAt: storedNumber,
      snapshotId: storedText.optional(),
      completedAt: storedNumber.optional(),
    })
    .optional(),
});
type StoredSeries = z.infer<typeof storedSeries>;

function decodeAttempt({ snapshotId, completedAt, ...rest }: NonNullable<StoredSeries['current']>): SnapshotAttempt {
  if (snapshotId === undefined) return { ...rest, state: 'outcomeUnknown' };
  return completedAt === undefined
    ? { ...rest, state: 'pending', snapshotId }
    : { ...rest, state: 'completed', snapshotId, completedAt };
}

const encodeAttempt = ({ state: _state, ...rest }: SnapshotAttempt): StoredSeries['current'] => rest;

export const decodeSeries = ({ current, ...rest }: StoredSeries): SnapshotSeries => ({
  ...rest,
  current: current && decodeAttempt(current),
});

export const encodeSeries = ({ current, ...rest }: SnapshotSeries): StoredSeries => ({
  ...rest,
  current: current && encodeAttempt(current),
});

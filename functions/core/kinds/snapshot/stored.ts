import * as z from 'zod';
import { codec, storedNumber, storedText } from '../../reconcile/codec.js';
import { decodeBase, encodeBase, storedRecord } from '../../reconcile/stored-record.js';
import type { Snapshot } from './record.js';

// A snapshot's record as the table stores it. Version 0.1.0 does not have this kind, and would try to plan any row in
// format 1. So the kind starts at format 2, which that version leaves alone.

const schema = storedRecord('Snapshot', {
  volumeId: storedText,
  region: storedText.optional(),
  stage: z.discriminatedUnion('state', [
    z.object({ state: z.enum(['kept', 'expired', 'failed']) }),
    z.object({ state: z.literal('held'), why: storedText }),
    z.object({ state: z.literal('ended'), at: storedNumber }),
  ]),
  retaggedAt: storedNumber.optional(),
});

export type StoredSnapshot = z.infer<typeof schema>;

export const SNAPSHOT_CODEC = codec<StoredSnapshot, Snapshot>(2, schema, decodeBase, encodeBase);

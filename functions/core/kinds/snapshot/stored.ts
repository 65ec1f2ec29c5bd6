import * as z from 'zod';
import { codec, storedNumber, storedText } from '../../reconcile/codec.js';
import { decodeBase, encodeBase, storedRecord } from '../../reconcile/stored-record.js';
import type { Snapshot } from './record.js';

// A snapshot's record as its format 1 stores it. Version 0.1.0 does not have this kind.

const schema = storedRecord('Snapshot', {
  volumeId: storedText,
  stage: z.discriminatedUnion('state', [
    z.object({ state: z.enum(['kept', 'expired', 'failed']) }),
    z.object({ state: z.literal('held'), why: storedText }),
    z.object({ state: z.literal('ended'), at: storedNumber }),
  ]),
  retaggedAt: storedNumber.optional(),
});

export type StoredSnapshot = z.infer<typeof schema>;

export const SNAPSHOT_CODEC = codec<StoredSnapshot, Snapshot>(1, schema, decodeBase, encodeBase);

import * as z from 'zod';
import type { VolumeType } from '../../ebs/types.js';
import {
  codec,
  storedFlag,
  storedNumber,
  storedObject,
  storedTags,
  storedText,
  storedWord,
} from '../../reconcile/codec.js';
import { decodeBase, encodeBase, storedRecord } from '../../reconcile/stored-record.js';
import type { SweepPolicy } from './record.js';

// A sweep policy as format 1 stores it.

const text = storedText.optional();

const spec = z.object({
  selector: z.object({
    tags: storedTags.optional(),
    types: z.array(storedWord<VolumeType>()).optional(),
    zones: z.array(storedText).optional(),
    unclaimed: storedFlag,
  }),
  unattachedFor: text,
  grace: text,
  action: z.enum(['Report', 'Destroy']).optional(),
  keepSnapshotFor: text,
  maxPerDay: storedNumber.optional(),
});

const schema = storedRecord('SweepPolicy', {
  spec,
  disposals: z.array(storedNumber),
  summary: storedObject<NonNullable<SweepPolicy['summary']>>().optional(),
});

export type StoredSweepPolicy = z.infer<typeof schema>;

function decode(stored: StoredSweepPolicy): SweepPolicy {
  const { disposals, ...rest } = decodeBase(stored);
  return { ...rest, deletions: disposals };
}

function encode(policy: SweepPolicy): StoredSweepPolicy {
  const { deletions, ...rest } = encodeBase(policy);
  return { ...rest, disposals: deletions };
}

export const SWEEP_POLICY_CODEC = codec(1, schema, decode, encode);

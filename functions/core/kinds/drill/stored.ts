import * as z from 'zod';
import { codec, storedNumber, storedTags, storedText } from '../../reconcile/codec.js';
import { decodeBase, encodeBase, storedRecord } from '../../reconcile/stored-record.js';
import { storedCommand, storedDrillView } from '../backup/stored.js';
import type { Drill } from './record.js';

// A drill as the table stores it. Version 0.1.0 leaves format 2 alone.

const text = storedText.optional();

export const storedVerify = z.object({
  every: storedText,
  attach: z.object({ instance: text, autoScalingGroup: text, tags: storedTags.optional() }),
  check: text,
});

const running = { backup: storedText, verify: storedVerify, startedAt: storedNumber };

const schema = storedRecord('Drill', {
  policy: storedText,
  volumes: z.array(storedText),
  stage: z.discriminatedUnion('state', [
    z.object({ state: z.literal('idle') }),
    z.object({ ...running, state: z.enum(['choosingHost', 'cleaning']) }),
    z.object({ ...running, state: z.literal('restoring'), instanceId: storedText }),
    z.object({ ...running, state: z.literal('checking'), instanceId: storedText, command: storedCommand }),
  ]),
  last: storedDrillView.optional(),
  lastPassed: storedDrillView.optional(),
});

export type StoredDrill = z.infer<typeof schema>;

export const DRILL_CODEC = codec<StoredDrill, Drill>(2, schema, decodeBase, encodeBase);

import * as z from 'zod';
import type { Reason } from '../../api/reasons.js';
import { codec, storedNumber, storedTags, storedText, storedWord } from '../../reconcile/codec.js';
import { decodeBase, encodeBase, storedRecord } from '../../reconcile/stored-record.js';
import { TIERS } from '../backup/spec.js';
import { storedDrillView, storedTerms } from '../backup/stored.js';
import { storedVerify } from '../drill/stored.js';
import type { BackupPolicy } from './record.js';

// A backup policy as the table stores it. Version 0.1.0 leaves format 2 alone.

const text = storedText.optional();

/** A row that keeps nothing can only be damaged, and would expire every backup. */
const keep = z
  .partialRecord(z.enum(TIERS), storedNumber)
  .refine((tiers) => Object.values(tiers).some((count) => count > 0));

const run = { scheduledAt: storedNumber, skipped: z.object({ count: storedNumber, example: text }) };

const schema = storedRecord('BackupPolicy', {
  spec: z.object({
    ...storedTerms,
    selector: z.object({ labels: storedTags.optional(), names: z.array(storedText).optional(), set: text }),
    schedule: storedText,
    timeZone: text,
    keep,
    keepAfterDelete: text,
    copyTo: z.array(z.object({ region: storedText, keep: keep.optional(), kmsKeyId: text })).optional(),
    verify: storedVerify.optional(),
  }),
  lifecycle: z.discriminatedUnion('state', [
    z.object({ state: z.literal('active') }),
    z.object({ state: z.literal('deleted'), at: storedNumber }),
  ]),
  confirmedAt: storedNumber,
  nextRunAt: storedNumber,
  run: z
    .discriminatedUnion('state', [
      z.object({ ...run, state: z.literal('running'), after: storedText }),
      z.object({ ...run, state: z.literal('ended') }),
    ])
    .optional(),
  health: z
    .object({
      selected: storedNumber,
      lastBackup: z.object({ name: storedText, takenAt: storedText }).optional(),
      lastDrill: storedDrillView.optional(),
      problems: z.array(z.object({ reason: storedWord<Reason>(), subject: storedText, message: storedText })),
    })
    .optional(),
});

export type StoredBackupPolicy = z.infer<typeof schema>;

export const BACKUP_POLICY_CODEC = codec<StoredBackupPolicy, BackupPolicy>(2, schema, decodeBase, encodeBase);

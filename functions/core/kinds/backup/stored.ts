import * as z from 'zod';
import { storedVolumeDefaults, storedVolumeSpec } from '../../api/schemas/stored-spec.js';
import { storedPerformance } from '../../disk/stored.js';
import type { Features } from '../../ebs/seen.js';
import { codec, storedNumber, storedObject, storedTags, storedText } from '../../reconcile/codec.js';
import { decodeBase, encodeBase, storedRecord } from '../../reconcile/stored-record.js';
import type { Backup } from './record.js';

// A backup as the table stores it. Version 0.1.0 leaves format 2 alone.

const text = storedText.optional();
const at = storedNumber;

export const storedTerms = {
  consistency: z.enum(['Crash', 'Filesystem']).optional(),
  freezeTimeout: text,
  hooks: z.object({ before: text, after: text }).optional(),
};

export const storedCommand = z.object({ id: storedText, at });

export const storedDrillView = z.object({
  backup: storedText,
  result: z.enum(['Passed', 'Failed']),
  finishedAt: storedText,
  seconds: storedNumber,
  message: storedText,
});

const member = z.object({
  name: storedText,
  uid: storedText,
  volumeId: storedText,
  zone: storedText,
  performance: storedPerformance,
  features: storedObject<Features>().optional(),
  labels: storedTags.optional(),
  former: z.object({ spec: storedVolumeSpec, defaults: storedVolumeDefaults.optional(), shrunkFrom: text }).optional(),
  originalId: text,
  snapshot: z.discriminatedUnion('state', [
    z.object({ state: z.literal('none') }),
    z.object({ state: z.literal('unknown'), at }),
    z.object({ state: z.enum(['taken', 'tagged']), id: storedText, at }),
  ]),
  deletedAt: at.optional(),
});

const instanceId = storedText;
const freeze = z.discriminatedUnion('state', [
  z.object({ state: z.enum(['none', 'proven']) }),
  z.object({
    state: z.literal('wanted'),
    instanceId,
    volumes: z.array(z.object({ volumeId: storedText, device: storedText })),
  }),
  z.object({ state: z.enum(['asked', 'thawing']), instanceId, command: storedCommand }),
  z.object({ state: z.enum(['frozen', 'unsure']), instanceId }),
]);

const consistency = z.enum(['Filesystem', 'Crash', 'PerVolume']);
const taken = { takenAt: at, consistency };

const schema = storedRecord('Backup', {
  spec: z.object({ ...storedTerms, volumes: z.array(storedText).optional(), snapshotId: text, keepFor: text }),
  policy: text,
  place: z.discriminatedUnion('type', [
    z.object({ type: z.enum(['here', 'listed']) }),
    z.object({ type: z.enum(['copy', 'foreignCopy']), region: storedText }),
  ]),
  members: z.array(member),
  stage: z.discriminatedUnion('state', [
    z.object({ state: z.literal('waiting'), retry: z.object({ at, error: storedText }).optional() }),
    z.object({ state: z.literal('taking'), host: text, freeze, error: text }),
    z.object({ state: z.literal('pending'), consistency }),
    z.object({ state: z.literal('copying'), kmsKeyId: text, original: storedText, ...taken }),
    z.object({ state: z.literal('completed'), missingSince: at.optional(), ...taken }),
    z.object({ state: z.literal('incomplete'), at, error: storedText, ...taken }),
    z.object({ state: z.literal('failed'), at, error: storedText }),
  ]),
  lifecycle: z.discriminatedUnion('state', [
    z.object({ state: z.literal('kept') }),
    z.object({ state: z.enum(['deleting', 'ended']), at }),
  ]),
  attempts: storedNumber,
  method: z.enum(['together', 'singly']),
  confirmedAt: at,
  copiesToMake: z.array(z.object({ region: storedText, kmsKeyId: text })),
  warnings: z.array(storedText),
  kept: z.object({ until: at.optional(), because: text }).optional(),
  drill: storedDrillView.optional(),
});

export type StoredBackup = z.infer<typeof schema>;

export const BACKUP_CODEC = codec<StoredBackup, Backup>(2, schema, decodeBase, encodeBase);

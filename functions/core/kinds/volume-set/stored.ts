import * as z from 'zod';
import type { Reason } from '../../api/reasons.js';
import { storedAttachSpec, storedVolumeSpec } from '../../api/schemas/stored-spec.js';
import { codec, flagOf, storedFlag, storedNumber, storedText, storedWord } from '../../reconcile/codec.js';
import { decodeBase, encodeBase, storedRecord } from '../../reconcile/stored-record.js';
import type { VolumeSet } from './record.js';

// A set as format 1 stores it.

const text = storedText.optional();
const place = z.object({
  ordinal: storedNumber,
  zone: text,
  instanceId: text,
  reason: storedWord<Reason>().optional(),
  message: text,
});

const schema = storedRecord('VolumeSet', {
  spec: z.object({
    replicas: storedNumber,
    zones: z.array(storedText).optional(),
    attach: storedAttachSpec.optional(),
    templates: z.record(storedText, storedVolumeSpec),
  }),
  known: z.object({ replicas: storedNumber, templates: z.array(storedText) }),
  leaving: z.object({ at: storedNumber, volumes: storedFlag, detach: storedFlag, force: storedFlag }).optional(),
  summary: z.object({ readyReplicas: storedNumber, ordinals: z.array(place) }).optional(),
});

export type StoredVolumeSet = z.infer<typeof schema>;

function decode(stored: StoredVolumeSet): VolumeSet {
  const { leaving, ...rest } = decodeBase(stored);
  if (!leaving) return { ...rest, lifecycle: { state: 'active' } };
  const { at, volumes = false, detach = false, force = false } = leaving;
  return { ...rest, lifecycle: { state: 'deleting', requestedAt: at, volumes, detach, force } };
}

function encode(set: VolumeSet): StoredVolumeSet {
  const { lifecycle, ...rest } = encodeBase(set);
  if (lifecycle.state === 'active') return rest;
  const { requestedAt: at, volumes, detach, force } = lifecycle;
  return { ...rest, leaving: { at, volumes: flagOf(volumes), detach: flagOf(detach), force: flagOf(force) } };
}

export const VOLUME_SET_CODEC = codec(1, schema, decode, encode);

import * as z from 'zod';
import { codec, storedNumber, storedText } from '../../reconcile/codec.js';
import { decodeBase, encodeBase, storedRecord } from '../../reconcile/stored-record.js';
import type { Sighting } from './record.js';

// A sighting as format 1 stores it.

const schema = storedRecord('Sighting', {
  mark: z
    .object({
      policy: storedText,
      uid: storedText,
      generation: storedNumber,
      at: storedNumber,
      deleteAfter: storedNumber,
    })
    .optional(),
  turnAt: storedNumber.optional(),
  handedOverAt: storedNumber.optional(),
});

export type StoredSighting = z.infer<typeof schema>;

function decode(stored: StoredSighting): Sighting {
  const { mark, turnAt, ...rest } = decodeBase(stored);
  if (!mark) return { ...rest, sweep: { state: 'watching' } };
  return {
    ...rest,
    sweep: turnAt === undefined ? { state: 'marked', mark } : { state: 'counted', mark, countedAt: turnAt },
  };
}

function encode(sighting: Sighting): StoredSighting {
  const { sweep, ...rest } = encodeBase(sighting);
  if (sweep.state === 'watching') return rest;
  return { ...rest, mark: sweep.mark, turnAt: sweep.state === 'counted' ? sweep.countedAt : undefined };
}

export const SIGHTING_CODEC = codec(1, schema, decode, encode);

import * as z from 'zod';
import type { CreateRequest } from '../../reconcile/actions.js';
import { codec, storedNumber, storedTags, storedText } from '../../reconcile/codec.js';
import { decodeBase, encodeBase, storedRecord } from '../../reconcile/stored-record.js';
import type { Tombstone } from './record.js';

// A tombstone as format 1 stores it.

export const storedCreateRequest = z.object({
  token: storedText,
  zone: storedText,
  type: storedText,
  tags: storedTags,
}) as z.ZodType<CreateRequest>;

const schema = storedRecord('Tombstone', {
  request: storedCreateRequest,
  firstSentAt: storedNumber,
  answer: z.union([z.enum(['unasked', 'spent']), z.object({ volumeId: storedText, at: storedNumber })]).optional(),
  keepSnapshotMs: storedNumber,
});

export type StoredTombstone = z.infer<typeof schema>;

function decode(stored: StoredTombstone): Tombstone {
  const { answer = 'notToAsk', ...rest } = decodeBase(stored);
  return { ...rest, token: typeof answer === 'object' ? { state: 'answered', ...answer } : { state: answer } };
}

function encode(tombstone: Tombstone): StoredTombstone {
  const { token, ...rest } = encodeBase(tombstone);
  if (token.state === 'notToAsk') return rest;
  return { ...rest, answer: token.state === 'answered' ? { volumeId: token.volumeId, at: token.at } : token.state };
}

/** Version 0.1.0 does not know CopyVolumes, so the tombstone of a clone is in format 2. */
export const TOMBSTONE_CODEC = codec(2, schema, decode, encode, ({ request }) => (request.sourceVolumeId ? 2 : 1));

import * as z from 'zod';
import { storedVolumeDefaults, storedVolumeSpec } from '../../api/schemas/stored-spec.js';
import { decodeConsent, decodeDisk, encodeConsent, encodeDisk, storedConsent, storedDisk } from '../../disk/stored.js';
import { codec, flagOf, storedFlag, storedNumber, storedTags, storedText } from '../../reconcile/codec.js';
import { decodeBase, encodeBase, storedCharges, storedRecord } from '../../reconcile/stored-record.js';
import type { Instant } from '../../util/time.js';
import { decodeSeries, encodeSeries, storedSeries } from '../snapshot/series-stored.js';
import type { Deletion, DeletionStage, InTrash } from './record.js';

// A deletion as format 1 stores it.

const instant = storedNumber.optional();

export const storedCounterpart = z
  .object({
    volumeId: storedText,
    record: z.object({ name: storedText, uid: storedText }),
    keepSnapshotMs: storedNumber,
    retained: z.boolean(),
  })
  .optional();

const schema = storedRecord('Disposal', {
  cause: z.enum(['delete', 'destroy', 'sweep', 'rollback', 'leftover', 'replaced']),
  disk: storedDisk,
  former: z
    .object({
      name: storedText,
      uid: storedText,
      spec: storedVolumeSpec,
      defaults: storedVolumeDefaults.optional(),
      shrunkFrom: storedText.optional(),
    })
    .optional(),
  tags: storedTags.optional(),
  charges: storedCharges,
  consent: storedConsent,
  confirmedAt: storedNumber,
  deleteAfter: storedNumber,
  keepSnapshotMs: storedNumber,
  sweep: z.object({ policy: storedText, uid: storedText, generation: storedNumber }).optional(),
  replacedBy: z.object({ volumeId: storedText, tagged: storedFlag }).optional(),
  counterpart: storedCounterpart,
  retain: storedFlag,
  snapshots: storedSeries,
  lookedAt: instant,
  deleteIntendedAt: instant,
  deleteAcceptedAt: instant,
  deletedAt: instant,
  expiresAt: instant,
  restoringAs: storedText.optional(),
  expired: z.array(storedText).optional(),
  toldIds: z.array(storedText).optional(),
}).refine(({ deletedAt, expiresAt }) => deletedAt === undefined || expiresAt !== undefined);

export type StoredDeletion = z.infer<typeof schema>;
type StageFields = Pick<
  StoredDeletion,
  'deleteIntendedAt' | 'deleteAcceptedAt' | 'deletedAt' | 'expiresAt' | 'restoringAs' | 'expired' | 'toldIds'
>;

function decodeStage({
  deleteIntendedAt,
  deleteAcceptedAt: acceptedAt,
  deletedAt: goneAt,
  expiresAt = 0,
  restoringAs,
  expired,
  toldIds,
}: StageFields): DeletionStage {
  const intendedAt = deleteIntendedAt ?? acceptedAt;
  if (goneAt !== undefined) {
    const entry = { goneAt, expiresAt, restoringAs, expired, toldIds };
    return intendedAt === undefined
      ? { state: 'vanished', ...entry }
      : { state: 'deleted', intendedAt, acceptedAt, ...entry };
  }
  if (intendedAt === undefined) return { state: 'pending' };
  return acceptedAt === undefined ? { state: 'intended', intendedAt } : { state: 'accepted', intendedAt, acceptedAt };
}

function encodeStage(
  stage: Partial<InTrash> & { state: string; intendedAt?: Instant; acceptedAt?: Instant },
): StageFields {
  const { intendedAt, acceptedAt, goneAt, expiresAt, restoringAs, expired, toldIds } = stage;
  return {
    deleteIntendedAt: intendedAt,
    deleteAcceptedAt: acceptedAt,
    deletedAt: goneAt,
    expiresAt,
    restoringAs,
    expired,
    toldIds,
  };
}

function decode(stored: StoredDeletion): Deletion {
  const {
    retain,
    lookedAt,
    deleteIntendedAt,
    deleteAcceptedAt,
    deletedAt,
    expiresAt,
    restoringAs,
    expired,
    toldIds,
    ...rest
  } = decodeBase(stored);
  const { disk, consent, replacedBy, snapshots } = stored;
  return {
    ...rest,
    disk: decodeDisk(disk),
    consent: decodeConsent(consent),
    replacedBy: replacedBy && { volumeId: replacedBy.volumeId, isTagged: replacedBy.tagged === true },
    goal: retain ? 'detach' : 'delete',
    stage: decodeStage({ deleteIntendedAt, deleteAcceptedAt, deletedAt, expiresAt, restoringAs, expired, toldIds }),
    snapshots: decodeSeries(snapshots),
    watchedAt: lookedAt,
  };
}

function encode(deletion: Deletion): StoredDeletion {
  const { goal, stage, watchedAt, ...rest } = encodeBase(deletion);
  const { disk, consent, replacedBy, snapshots } = deletion;
  return {
    ...rest,
    ...encodeStage(stage),
    disk: encodeDisk(disk),
    consent: encodeConsent(consent),
    replacedBy: replacedBy && { volumeId: replacedBy.volumeId, tagged: flagOf(replacedBy.isTagged) },
    retain: flagOf(goal === 'detach'),
    snapshots: encodeSeries(snapshots),
    lookedAt: watchedAt,
  };
}

export const DELETION_CODEC = codec(1, schema, decode, encode);

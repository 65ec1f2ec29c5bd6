import * as z from 'zod';
import type { Reason } from '../api/reasons.js';
import type { Phase } from '../api/views.js';
import { ACTIONS, type Action } from './actions.js';
import { flagOf, storedFlag, storedNumber, storedTags, storedText, storedWord } from './codec.js';
import type { BaseRecord, LastPlan, Status } from './record.js';

// The fields that every record has, as format 1 stores them.

const reason = storedWord<Reason>();

const status = z.object({
  phase: storedWord<Phase>(),
  reason: reason.optional(),
  message: storedText.optional(),
  since: storedNumber,
  observedGeneration: storedNumber,
  blocked: z.object({ reason, since: storedNumber }).optional(),
  progress: z.object({ at: storedNumber, steps: z.array(storedNumber), returns: storedNumber }).optional(),
  history: z.array(z.object({ at: storedNumber, reason: storedText, message: storedText })),
});

const action = z.object({
  type: storedText.refine((type) => Object.hasOwn(ACTIONS, type)),
}) as unknown as z.ZodType<Action>;

const base = z.object({
  name: storedText,
  uid: storedText,
  generation: storedNumber,
  createdAt: storedNumber,
  labels: storedTags.optional(),
  status,
  intent: z.object({ id: storedText, action, at: storedNumber, expiresAt: storedNumber }).optional(),
  setbacks: z
    .record(storedText, z.object({ reason, message: storedText, count: storedNumber, retryAt: storedNumber }))
    .optional(),
  bulk: storedFlag,
});

export const storedRecord = <Kind extends string, Fields extends z.ZodRawShape>(kind: Kind, fields: Fields) =>
  z.object({ ...base.shape, kind: z.literal(kind), ...fields });

/** Format 1 has no field for the result of the last plan, so we derive that result from the stored status. */
function lastPlanOf({ phase, reason = 'Accepted', message, observedGeneration: generation }: Status): LastPlan {
  return phase === 'Ready'
    ? { generation, result: 'converged' }
    : { generation, result: 'unfinished', reason, message };
}

export function decodeBase<Stored extends z.infer<typeof base>>({ setbacks = {}, bulk, ...rest }: Stored) {
  return {
    ...rest,
    lastPlan: lastPlanOf((rest as Pick<Stored, 'status'>).status),
    backoffs: setbacks,
    isBulk: bulk === true,
  };
}

/**
 * Leaves out what is stored elsewhere. The revision and the due time are attributes of the item, and each outbox event
 * is an item of its own.
 */
export function encodeBase<R extends BaseRecord<string>>(record: R) {
  const { lastPlan: _lastPlan, revision: _revision, due: _due, outbox: _outbox, backoffs, isBulk, ...rest } = record;
  return { ...rest, setbacks: Object.keys(backoffs).length > 0 ? backoffs : undefined, bulk: flagOf(isBulk) };
}

export const storedCharges = z.array(z.object({ pool: storedText.optional(), sizeGiB: storedNumber }));

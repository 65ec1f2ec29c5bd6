import type { Reason } from '../api/reasons.js';
import { agentMessage } from '../host/protocol.js';
import type { Instant } from '../util/time.js';
import { type Action, definitionOf } from './actions.js';
import type { StepError } from './backoff.js';
import { type Failure, type FailureKind, mayHaveTakenEffect, type Outcome } from './call-outcome.js';
import { retryKey } from './decision.js';
import type { KindDefinition } from './kind.js';
import { type BaseRecord, dueAt, noted } from './record.js';

/** Refusals that do not count as errors for any action. */
const ALWAYS_EXPECTED: FailureKind[] = [
  // R17: throttling is not an error. Mutation: drop.
  'throttled',
];

function errorOf(action: Action, failure: Failure): StepError {
  const { kind, code, message: cause } = failure;
  const retry = retryKey(action);
  const error = (reason: Reason, message: string, excused = false) => ({ reason, message, retry, excused });

  if (kind === 'hostNotReady' && action.type === 'SendCommand') {
    return error('AgentUnreachable', agentMessage(action.instanceId, code), true);
  }
  const refusal = `${action.type} was refused (${code}): ${cause}`;
  switch (kind) {
    case 'outcomeUnknown':
      return error('Settling', `${action.type} got no answer (${code}). EC2 may still have carried it out.`);
    case 'hostNotReady':
      return error('HostNotReady', refusal, true);
    case 'volumeInUse':
      return error('Settling', `${refusal} We wait for EC2 to show where the volume is attached.`, true);
    case 'modificationRunning':
      return error('ModificationInProgress', refusal, true);
    case 'attachmentLimit':
      return error(
        'AttachmentLimit',
        `${refusal} Network interfaces use attachment slots too. Free a slot, or use a larger instance.`,
      );
    case 'snapshotInUse':
      return error(
        'SnapshotInUse',
        `${refusal} We try again every few hours, until no AMI or lock holds the snapshot.`,
      );
    case 'denied':
      return error(
        'AccessDenied',
        `IAM denied ${action.type}. Check the tags of the volume and its host, and any policy of the organization.`,
      );
    default:
      return {
        ...error('CallFailed', refusal),
        permanent: kind === 'permanent',
      };
  }
}

/** The hooks with which a kind updates its record after a call. */
export type CallRules<R extends BaseRecord<string>> = Pick<KindDefinition<R>, 'afterCall' | 'afterError'>;

/** Applies the outcome of a call to the record, and clears the record's intent. */
export function withOutcome<R extends BaseRecord<string>>(
  kind: CallRules<R>,
  record: R,
  outcome: Outcome,
  now: Instant,
): R {
  const action = record.intent?.action;
  if (!action) return record;
  const definition = definitionOf(action);
  const mayHaveEffect = mayHaveTakenEffect(outcome);
  const due = dueAt(now + (mayHaveEffect && !record.intent?.tokens ? definition.readAfterMs : 0));
  const learned = { ...kind.afterCall(record, action, outcome, now), intent: undefined, due };
  const note = mayHaveEffect && definition.history?.(action);
  const next = note ? noted(learned, note.reason, note.message, now) : learned;
  if (outcome.ok) return next;

  const { failure } = outcome;
  if ([...ALWAYS_EXPECTED, ...definition.expected].includes(failure.kind)) return next;
  return kind.afterError(next, errorOf(action, failure), now, { action, failure, before: record });
}

const NO_ANSWER: Outcome = {
  ok: false,
  // R9: if the worker died, the outcome is unknown. Mutation: use { ...it, kind: 'throttled' }.
  failure: {
    kind: 'outcomeUnknown',
    code: 'WorkerStopped',
    message: 'The reconcile function stopped before it stored the result of the call.',
  },
};

/**
 * If an intent expires with no outcome, the call may have been sent at any time until then. So we record an unknown
 * outcome, dated at the expiry.
 */
export const withUnknownOutcome = <R extends BaseRecord<string>>(kind: CallRules<R>, record: R): R =>
  record.intent ? withOutcome(kind, record, NO_ANSWER, record.intent.expiresAt) : record;

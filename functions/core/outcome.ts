import type { Action, ActionType, Failure, FailureKind, Outcome } from './calls.js';
import { retryKey } from './decision.js';
import { agentMessage } from './disk/command.js';
import { mayHaveLanded } from './disk/outcome.js';
import { disposalAfter } from './disposal/outcome.js';
import { tombstoneAfter } from './fleet/tombstone.js';
import type { Reason } from './reasons.js';
import { dueAt, noted } from './records/base.js';
import type { AnyRecord } from './records/index.js';
import { stumbled, type Trouble } from './setback.js';
import { type Instant, SECOND } from './time.js';
import { canGiveUp, modificationRefused, triesAnotherZone, vanishedMessage, volumeAfter } from './volume/outcome.js';

/** About how long EC2 needs. Looking sooner only costs calls. */
const LOOK_AFTER_MS: Partial<Record<ActionType, number>> = {
  CreateVolume: 1.5 * SECOND,
  AttachVolume: 1.5 * SECOND,
  DetachVolume: 1.5 * SECOND,
  ModifyVolume: 2 * SECOND,
  DeleteVolume: 2 * SECOND,
  CreateSnapshot: 2 * SECOND,
  SendCommand: 1.5 * SECOND,
};

/** These teach the planner something, and it goes on from there. */
const NOT_ERRORS: FailureKind[] = [
  // R17: throttling is no error. Mutation: drop.
  'throttled',
  'deviceTaken',
  'notAttached',
  'modificationBudget',
];

function troubleOf(record: AnyRecord, action: Action, failure: Failure): Trouble {
  const { kind, code, message: cause } = failure;
  const retry = retryKey(action);
  const trouble = (reason: Reason, message: string, excused = false) => ({ reason, message, retry, excused });
  if (record.kind === 'Volume' && (kind === 'alreadyDeleted' || kind === 'tokenMismatch')) {
    return trouble('VolumeVanished', vanishedMessage(record));
  }
  if (kind === 'hostNotReady' && action.type === 'SendCommand') {
    return trouble('AgentUnreachable', agentMessage(action.instanceId, code), true);
  }
  const refusal = `${action.type} was refused (${code}): ${cause}`;
  switch (kind) {
    case 'inDoubt':
      return trouble('Settling', `${action.type} got no answer (${code}). EC2 may have carried it out all the same.`);
    case 'hostNotReady':
      return trouble('HostNotReady', refusal, true);
    case 'volumeInUse':
      return trouble('Settling', `${refusal} We wait for EC2 to show who has it.`, true);
    case 'modificationRunning':
      return trouble('ModificationInProgress', refusal, true);
    case 'attachmentLimit':
      return trouble(
        'AttachmentLimit',
        `${refusal} Network interfaces use up slots too. Free one, or use a larger instance.`,
      );
    case 'denied':
      return trouble(
        'AccessDenied',
        `IAM denied ${action.type}. Check the tags of the volume and its host, and any policy of the organization.`,
      );
    default:
      return {
        ...trouble('CallFailed', refusal),
        permanent: kind === 'permanent' && !(record.kind === 'Volume' && triesAnotherZone(record, failure)),
      };
  }
}

function learn(record: AnyRecord, action: Action, outcome: Outcome, now: Instant): AnyRecord {
  if (record.kind === 'Volume') return volumeAfter(record, action, outcome, now);
  if (record.kind === 'Disposal') return disposalAfter(record, action, outcome, now);
  if (record.kind === 'Tombstone') return tombstoneAfter(record, outcome, now);
  return record.kind === 'Sighting' && outcome.ok ? { ...record, handedOverAt: now } : record;
}

function noteFor(action: Action): [reason: string, message: string] | undefined {
  if (action.type === 'AttachVolume') return ['Attaching', `Attaching to ${action.instanceId} as ${action.device}.`];
  if (action.type !== 'DetachVolume') return undefined;
  return action.force
    ? [
        'ForceDetached',
        `Detached from ${action.instanceId} by force. Writes may be lost, so the filesystem is checked before it is mounted.`,
      ]
    : ['Detaching', `Detaching from ${action.instanceId}.`];
}

/** Ends the record's intent with what became of its call. */
export function withOutcome(record: AnyRecord, outcome: Outcome, now: Instant): AnyRecord {
  const action = record.intent?.action;
  if (!action) return record;
  const landed = mayHaveLanded(outcome);
  const due = dueAt(now + (landed ? (LOOK_AFTER_MS[action.type] ?? 0) : 0));
  const learned = { ...learn(record, action, outcome, now), intent: undefined, due };
  const note = landed && noteFor(action);
  const next = note ? noted(learned, ...note, now) : learned;
  if (outcome.ok || NOT_ERRORS.includes(outcome.failure.kind)) return next;

  const { failure } = outcome;
  if (action.type === 'DeleteSnapshot' && failure.kind === 'notFound') return next;
  if (next.kind === 'Volume' && action.type === 'ModifyVolume' && failure.kind === 'permanent' && !canGiveUp(next)) {
    return modificationRefused(next, failure, now);
  }
  return stumbled(next, troubleOf(record, action, failure), now);
}

const NO_ANSWER: Outcome = {
  ok: false,
  // R9: a call is in doubt if its worker died. Mutation: use { ...it, kind: 'throttled' }.
  failure: { kind: 'inDoubt', code: 'WorkerStopped', message: 'The worker stopped before it stored an outcome.' },
};

/** An intent with no outcome is in doubt: its call may have been sent at any time until it expired. */
export const withIntentInDoubt = <R extends AnyRecord>(record: R): R =>
  record.intent ? (withOutcome(record, NO_ANSWER, record.intent.expiresAt) as R) : record;

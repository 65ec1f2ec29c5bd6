import type { Action, ActionType } from './calls.js';
import { retryKey, type Wait } from './decision.js';
import { PROGRESS } from './disk/command.js';
import type { EventType } from './events.js';
import type { Plan } from './plan.js';
import { progressAfter } from './progress.js';
import { isBlocked, isWorking, type Reason } from './reasons.js';
import { announced, dueAt, type Intent, noted, type Status } from './records/base.js';
import type { AnyRecord, RecordKey } from './records/index.js';
import { MAX_BACKOFF_MS } from './setback.js';
import { type Instant, MINUTE, SECOND } from './time.js';
import type { Phase } from './views.js';

/** A call is sent only well before its intent expires, so an expired intent bounds when the call can have left. */
const INTENT_MS = MINUTE;

const DOING: Record<Exclude<ActionType, 'SendCommand'>, [Reason, string]> = {
  CreateVolume: ['Creating', 'Creating the volume.'],
  AttachVolume: ['Attaching', 'Attaching the volume.'],
  DetachVolume: ['Detaching', 'Detaching the volume.'],
  ModifyVolume: ['Modifying', 'Modifying the volume.'],
  DeleteVolume: ['Deleting', 'Deleting the volume.'],
  CreateSnapshot: ['Snapshotting', 'Taking a snapshot.'],
  DeleteSnapshot: ['Deleting', 'Deleting an expired snapshot.'],
  CreateTags: ['Tagging', 'Setting tags.'],
  DeleteTags: ['Tagging', 'Removing tags.'],
};

function phaseOf(record: AnyRecord, finished: boolean): Phase {
  if (record.kind === 'Disposal' || ('leaving' in record && record.leaving)) return 'Deleting';
  if (record.kind === 'Volume') {
    if (record.failure) return record.failure.restart ? 'Pending' : 'Failed';
    if (record.lost && !record.migration) return 'Lost';
  }
  if (finished) return 'Ready';
  const wasReady =
    record.kind === 'Volume' ? record.served && record.status.phase !== 'Pending' : record.status.phase !== 'Pending';
  return wasReady ? 'Updating' : 'Pending';
}

function announce(record: AnyRecord, type: EventType, now: Instant): AnyRecord {
  if (record.kind !== 'Disposal' && (record.kind !== 'Volume' || record.successorOf)) return record;
  const { disk, status } = record;
  const { name, uid } = record.kind === 'Volume' ? record : (record.former ?? {});
  const { reason, message } = status;
  const place = {
    volumeId: disk?.volumeId,
    sizeGiB: disk?.performance.sizeGiB,
    instanceId: disk?.attachedTo?.instanceId,
  };
  return announced(record, { type, at: now, detail: { name, uid, ...place, reason, message } });
}

/** Sets the status, and stores with it the history and the events that the change calls for. */
function withStatus(
  record: AnyRecord,
  finished: boolean,
  said: Pick<Status, 'reason' | 'message'>,
  now: Instant,
): AnyRecord {
  const old = record.status;
  const phase = phaseOf(record, finished);
  const { reason, message } = phase === 'Failed' && record.kind === 'Volume' && record.failure ? record.failure : said;
  const since = phase === old.phase && reason === old.reason ? old.since : now;
  const newlyBlocked = reason !== undefined && isBlocked(reason) && reason !== old.blocked?.reason;
  const blocked = newlyBlocked ? { reason, since: now } : reason === undefined ? undefined : old.blocked;
  const status = { ...old, phase, reason, message, since, blocked, observedGeneration: record.generation };

  let next: AnyRecord = { ...record, status: { ...status, progress: progressAfter(record, status, now) } };
  if (newlyBlocked) next = noted(next, reason, message ?? '', now);
  const entered = phase !== old.phase || (phase === 'Ready' && old.observedGeneration !== record.generation);
  if (entered && phase === 'Ready') next = noted(next, phase, 'All of the spec holds.', now);
  if (entered && (phase === 'Ready' || phase === 'Failed' || phase === 'Lost'))
    next = announce(next, `Volume ${phase}`, now);
  // A record that waits for its disposal repeats what that has announced already.
  const echo = record.kind === 'Volume' && record.disposing !== undefined;
  return newlyBlocked && !echo && phase !== 'Failed' && phase !== 'Lost' ? announce(next, 'Volume Blocked', now) : next;
}

/** The longer a wait has lasted, the less often we look. */
function nextLookAt({ reason, until, by = Infinity }: Wait, since: Instant, now: Instant): Instant {
  const backoffMs = Math.min(
    Math.max((now - since) / 4, isWorking(reason) ? SECOND / 2 : 2 * SECOND),
    isWorking(reason) ? MINUTE : MAX_BACKOFF_MS,
  );
  return Math.round(Math.max(now + 1, Math.min(until ?? now + backoffMs, by)));
}

function doing(record: AnyRecord, action: Action): Pick<Status, 'reason' | 'message'> {
  // A retry keeps showing why the last try failed.
  if (record.status.reason && record.setbacks?.[retryKey(action)]?.reason === record.status.reason)
    return record.status;
  if (record.kind === 'Volume' && record.migration)
    return { reason: 'Migrating', message: `The ${record.migration.type} is at: ${record.migration.stage}.` };
  if (action.type !== 'SendCommand') return { reason: DOING[action.type][0], message: DOING[action.type][1] };
  const [reason, verb] = PROGRESS[action.request.operation];
  return { reason, message: `${verb} ${action.request.volumeId} on ${action.instanceId}.` };
}

function finish(record: AnyRecord, until: Instant | undefined, now: Instant): AnyRecord {
  const due = until === undefined ? undefined : dueAt(until);
  if (record.kind !== 'Volume' || record.failure) return { ...withStatus(record, true, {}, now), due };
  const served = { ...record, served: true as const, erroredMs: undefined, setbacks: undefined, due };
  const layout = record.disk?.unsupportedLayout;
  return withStatus(served, true, layout ? { reason: 'UnsupportedLayout', message: layout } : {}, now);
}

/**
 * The record as it is to be stored after a plan. An action needs an `intentId`, which the engine gives once it has a
 * token for the call. Without one, the record queues in that action's lane.
 */
export function conclude({ record, next }: Plan, now: Instant, intentId?: string): AnyRecord | undefined {
  switch (next.type) {
    case 'remove':
      return undefined;
    case 'again':
      return { ...record, due: dueAt(now) };
    case 'done':
      return finish(record, next.until, now);
    case 'wait': {
      const waiting = record.intent ? record : withStatus(record, false, next, now);
      // R17: waiting for a host to appear does not count.
      // Mutation: use next.reason === 'NoHost' ? { ...it, erroredMs: now - waiting.status.since } : it.
      return { ...waiting, due: dueAt(nextLookAt(next, waiting.status.since, now)) };
    }
    case 'act': {
      const { action } = next;
      if (intentId !== undefined) {
        const intent: Intent = { id: intentId, action, at: now, expiresAt: now + INTENT_MS };
        // R17: waiting for our own pacing does not count.
        // Mutation: use { ...it, erroredMs: (record.erroredMs ?? 0) + (record.status.reason === 'Paced' ? now - record.status.since : 0) }.
        return { ...withStatus(record, false, doing(record, action), now), intent, due: dueAt(intent.expiresAt) };
      }
      const message = `Queued for ${action.type}: EC2 allows only a few such calls a second.`;
      const queued = record.due?.lane === action.type ? record.due : { lane: action.type, at: record.bulk ? now : 0 };
      return { ...withStatus(record, false, { reason: 'Paced', message }, now), due: queued };
    }
  }
}

function parentOf(record: AnyRecord): RecordKey | undefined {
  if (record.kind === 'Disposal') {
    return record.former && (record.cause === 'delete' || record.cause === 'rollback')
      ? { kind: 'Volume', name: record.former.name }
      : undefined;
  }
  if (record.kind !== 'Volume') return undefined;
  if (record.successorOf) return { kind: 'Volume', name: record.successorOf };
  return record.member && { kind: 'VolumeSet', name: record.member.set };
}

/** What a record's parent acts on or shows. The steps of a quick delete are not worth a write each. */
function news(record: AnyRecord | undefined): string {
  if (!record) return '';
  const { phase, reason } = record.status;
  const shown = reason && (!isWorking(reason) || reason === 'Snapshotting' || reason === 'Settling') ? reason : '';
  if (record.kind === 'Disposal') return `${shown} ${record.deletedAt}`;
  const held = record.kind === 'Volume' && record.disk?.attaches.some((attach) => !attach.certain);
  return `${phase} ${shown} ${held}`;
}

/** The record that waits for this one, if it has something new to hear. */
export function parentToWake(before: AnyRecord, after: AnyRecord | undefined): RecordKey | undefined {
  return news(before) === news(after) ? undefined : parentOf(before);
}

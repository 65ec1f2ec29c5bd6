import type { Action } from './calls.js';
import { type Decision, type Done, type Wait, wait } from './decision.js';
import { planDisposal } from './disposal/plan.js';
import { planPool } from './fleet/pool.js';
import { planSet } from './fleet/set.js';
import { planPolicy, planSighting } from './fleet/sweep.js';
import { planTombstone } from './fleet/tombstone.js';
import { withIntentInDoubt } from './outcome.js';
import { noted } from './records/base.js';
import type { AnyRecord, Change, RecordKey } from './records/index.js';
import { stumbled } from './setback.js';
import type { Instant } from './time.js';
import { planVolume } from './volume/plan.js';
import type { Observed } from './world.js';

/** What a pass does with a record: store it, with any others that change with it, and then go on as `next` says. */
export interface Plan {
  record: AnyRecord;
  next: Done | Wait | { type: 'act'; action: Action } | { type: 'again' } | { type: 'remove' };
  also?: Change[];
  wake?: RecordKey[];
}

const MAX_UPDATES = 64;

function decide(record: AnyRecord, seen: Observed, now: Instant): Decision<AnyRecord> {
  // R10: we retry for as long as someone's attachment blocks us.
  // Mutation: first if (record.status.reason === 'ForeignAttachment' && now > record.status.since + 3_600_000) return wait('ForeignAttachment', record.status.message).
  switch (record.kind) {
    case 'Volume':
      return planVolume(record, seen, now);
    case 'Disposal':
      return planDisposal(record, seen, now);
    case 'Pool':
      return planPool(record, seen);
    case 'VolumeSet':
      return planSet(record, seen, now);
    case 'SweepPolicy':
      return planPolicy(record, seen, now);
    case 'Sighting':
      return planSighting(record, seen, now);
    case 'Tombstone':
      return planTombstone(record, seen, now);
  }
}

/** Runs the record's planner until it has learned all that this view can teach. */
export function plan(stored: AnyRecord, seen: Observed, now: Instant): Plan {
  const { intent } = stored;
  if (intent && now < intent.expiresAt) {
    const message = `Waiting for the answer to ${intent.action.type}.`;
    return { record: stored, next: wait('CallInFlight', message, { until: intent.expiresAt }) };
  }

  let record = withIntentInDoubt(stored);
  for (let updates = 0; updates < MAX_UPDATES; updates++) {
    const decision = decide(record, seen, now);
    switch (decision.type) {
      case 'done':
      case 'wait':
        return { record, next: decision };
      case 'remove':
        return { record, next: { type: 'remove' }, also: decision.also };
      case 'act':
        return { record: decision.subject ?? record, next: { type: 'act', action: decision.action } };
      case 'update': {
        const { subject, note, also, wake } = decision;
        record = note ? noted(subject, note.reason, note.message, now) : subject;
        if (also || wake) return { record, next: { type: 'again' }, also, wake };
        break;
      }
      case 'fail': {
        const { reason, message, retry, excused, subject = record } = decision;
        record = stumbled(subject, { reason, message, retry, excused, permanent: retry === undefined }, now);
        const gaveUp = record.kind === 'Volume' && record.failure && subject.kind === 'Volume' && !subject.failure;
        // With nothing to back off from, the planner would only say the same again.
        if (retry === undefined && !gaveUp) return { record, next: wait(reason, message) };
      }
    }
  }
  throw new Error(`The planner of ${stored.kind}/${stored.name} does not come to rest.`);
}

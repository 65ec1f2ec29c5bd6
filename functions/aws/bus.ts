import type { PutEventsRequest, PutEventsResponse } from '@aws-sdk/client-eventbridge';
import pMap from 'p-map';
import { EVENT_SOURCE, type OutboxEvent } from '../core/api/events.js';
import type { Bus, Log } from '../engine/ports.js';
import { type Call, chunks, PARALLEL_CALLS } from './call.js';
import { classify } from './errors.js';

export interface EventsApi {
  PutEvents: [PutEventsRequest, PutEventsResponse];
}
export type EventsCall = Call<EventsApi>;

const MAX_ENTRIES = 10;

/**
 * An outbox event that EventBridge does not accept stays in the table and is sent again later, so we do not retry here.
 */
export function createBus(call: EventsCall, deployment: string, log?: Log): Bus {
  async function put(events: OutboxEvent[]): Promise<string[]> {
    try {
      const { Entries: results = [] } = await call('PutEvents', {
        Entries: events.map(({ id, type, at, detail }) => ({
          Source: EVENT_SOURCE,
          DetailType: type,
          Time: new Date(at),
          Detail: JSON.stringify({ ...detail, deployment, eventId: id }),
        })),
      });
      // PutEvents answers 200 even if some entries fail. The reply has a result for each entry, in order.
      const refusals = results.flatMap(({ ErrorCode }) => ErrorCode || []);
      if (refusals.length > 0) log?.warn('EventBridge refused some events', { codes: refusals });
      return events.filter((_, i) => results[i]?.EventId && !results[i].ErrorCode).map(({ id }) => id);
    } catch (error) {
      log?.warn('Events could not be published', { failure: classify('PutEvents', error) });
      return [];
    }
  }

  return {
    publish: async (events) => (await pMap(chunks(events, MAX_ENTRIES), put, { concurrency: PARALLEL_CALLS })).flat(),
  };
}

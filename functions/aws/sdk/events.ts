import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import type { EventsApi, EventsCall } from '../bus.js';
import { type Connection, connect, SAFE_TO_REPEAT } from './connection.js';

export function connectEvents(connection: Connection): EventsCall {
  return connect<EventsApi>((config) => new EventBridgeClient(config), connection, {
    PutEvents: [PutEventsCommand, SAFE_TO_REPEAT],
  });
}

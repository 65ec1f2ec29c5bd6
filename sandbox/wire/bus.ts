import { randomUUID } from 'node:crypto';
import { SECOND, toIso } from '../../functions/core/util/time.js';
import type { Clock } from '../../functions/engine/ports.js';
import type { EventRule, Target } from './deployment.js';
import { type Fields, isFields, jsonProtocol, parseJson, type Service, ServiceError, unsupported } from './service.js';
import type { Place } from './template.js';

export interface BusEvent {
  version: '0';
  id: string;
  source: string;
  'detail-type': string;
  account: string;
  region: string;
  time: string;
  resources: unknown;
  detail: Fields;
}

export interface BusOptions {
  rules: EventRule[];
  place: Place;
  clock: Clock;
  invoke(target: Target, event: unknown): void;
  onPublish(event: BusEvent): void;
}

const MAX_ENTRIES = 10;

/** The default event bus. */
export class Bus {
  /** While set, no rule sees any event, as when AWS loses them all. Schedules still fire. */
  isDropping = false;

  readonly service: Service = {
    ...jsonProtocol('1.1'),
    perform: (action, input) => {
      if (action !== 'PutEvents') throw unsupported('EventBridge', action);
      return this.putEvents(input);
    },
  };

  constructor(private readonly options: BusOptions) {}

  deliver(event: unknown): void {
    if (this.isDropping) return;
    for (const { matches, targets } of this.options.rules) {
      if (matches(event)) for (const target of targets) this.options.invoke(target, event);
    }
  }

  private putEvents({ Entries: entries }: Fields): Fields {
    if (!Array.isArray(entries) || entries.length === 0 || entries.length > MAX_ENTRIES) {
      throw new ServiceError('ValidationException', `Entries must have from 1 to ${MAX_ENTRIES} members.`);
    }
    const results = entries.map((entry) => this.put(Object(entry)));
    return { FailedEntryCount: results.filter(({ ErrorCode }) => ErrorCode).length, Entries: results };
  }

  private put({ Source, DetailType, Detail, Time, Resources = [] }: Fields): Fields {
    if (typeof Source !== 'string' || typeof DetailType !== 'string' || typeof Detail !== 'string') {
      return { ErrorCode: 'InvalidArgument', ErrorMessage: 'An entry needs Source, DetailType and Detail.' };
    }
    if (Source.startsWith('aws.')) {
      return { ErrorCode: 'NotAuthorizedForSourceException', ErrorMessage: 'Only AWS sends events as aws.*.' };
    }
    const detail = parseJson(Detail);
    if (!isFields(detail)) return { ErrorCode: 'MalformedDetail', ErrorMessage: 'Detail is not a JSON object.' };

    const event: BusEvent = {
      version: '0',
      id: randomUUID(),
      source: Source,
      'detail-type': DetailType,
      ...this.options.place,
      time: toIso(typeof Time === 'number' ? Time * SECOND : this.options.clock.now()),
      resources: Resources,
      detail,
    };
    this.options.onPublish(event);
    this.deliver(event);
    return { EventId: event.id };
  }
}

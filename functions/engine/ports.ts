import type { OutboxEvent } from '../core/api/events.js';
import type { SeenCommand, SeenInstance, SeenModification, SeenSnapshot, SeenVolume } from '../core/ebs/seen.js';
import type { Fence, HostRequest } from '../core/host/protocol.js';
import type { SampledVolume } from '../core/host/sampling.js';
import type { Ec2Action } from '../core/reconcile/actions.js';
import type { Failure, Outcome } from '../core/reconcile/call-outcome.js';
import type { Settings } from '../core/reconcile/settings.js';
import type { Instant } from '../core/util/time.js';

export interface Key {
  kind: string;
  name: string;
}

/** A row of the table. `body` is plain JSON, in which an undefined field is an absent one. Nobody changes it in place. */
export interface Item<Body = unknown> extends Key {
  /** Random, and new with every write: it stands for uid and version at once. */
  revision: string;
  format: number;
  /** The sparse index. A finished record has none. */
  due?: { lane: string; at: Instant };
  body: Body;
}

/** `expect` is the revision that must be stored, or null if nothing may be. Left out, the write is unconditional. */
export type Write = ({ put: Item } | { remove: Key }) & { expect?: string | null };

export interface Store {
  /** Strongly consistent. Answers in the order of `keys`, which may be any number and may repeat. */
  get(keys: Key[]): Promise<(Item | undefined)[]>;
  /** Strongly consistent, in name order. `next` is the `after` of the next page. */
  list(
    kind: string,
    range?: { prefix?: string; after?: string; limit?: number },
  ): Promise<{ items: Item[]; next?: string }>;
  /**
   * Up to 100 writes to distinct keys: all or none. False when an expectation failed or another transaction got in
   * the way. The SDK retries writes, so false may also mean that this very write had already landed (R12).
   */
  write(writes: Write[]): Promise<boolean>;
  /** Earliest first. The index lags: it can miss what is due, and list what no longer is. */
  due(lane: string, until: Instant, limit: number): Promise<(Key & { at: Instant })[]>;
  /** Differs for a table that was restored or made again (R15). */
  tableId(): Promise<string>;
}

/**
 * EC2 filters by name. Values are plain text, never wildcards, and there may be any number of them: the adapter
 * escapes them and splits the call. A filter with no values matches nothing.
 */
export type Filters = Record<string, string[]>;

/** Thrown by a read. A listing is whole or it throws: half of one would make the rest look absent. */
export class ReadError extends Error {
  override readonly name = 'ReadError';

  constructor(
    readonly failure: Failure,
    options?: ErrorOptions,
  ) {
    super(`${failure.code}: ${failure.message}`, options);
  }
}

/** An entry of a listing that lacks a field that we need. The resource exists, so it must never pass for absent. */
export interface Skipped {
  id?: string;
  /** The volume that the entry describes, or that a snapshot or a modification is of. */
  volumeId?: string;
  tags: Record<string, string>;
  error: ReadError;
}

/** Given this, a listing reports each incomplete entry and goes on. Without it, one such entry fails the listing. */
export type OnSkipped = (entry: Skipped) => void;

export interface Ec2 {
  volumes(filters: Filters, onSkipped?: OnSkipped): Promise<SeenVolume[]>;
  /** The latest modification of each volume that has one. */
  modifications(volumeIds: string[], onSkipped?: OnSkipped): Promise<SeenModification[]>;
  /** Only the account's own. */
  snapshots(filters: Filters, onSkipped?: OnSkipped): Promise<SeenSnapshot[]>;
  instances(filters: Filters, onSkipped?: OnSkipped): Promise<SeenInstance[]>;
  /** The region's ordinary zones that are available, sorted. */
  zones(): Promise<string[]>;
  /** One try (R12). Never throws. */
  perform(action: Ec2Action): Promise<Outcome>;
}

export interface Groups {
  /** The Auto Scaling lifecycle state, such as `InService` or `Warmed:Running`, of each instance that is in a group. */
  lifecycleStates(instanceIds: string[]): Promise<Map<string, string>>;
}

export interface Hosts {
  /** Runs our document on at most 50 instances. One try (R12). Never throws. */
  send(instanceIds: string[], request: HostRequest, fence: Fence): Promise<Outcome>;
  /** The same for the sample document, which only looks. */
  sample(instanceIds: string[], volumes: SampledVolume[]): Promise<Outcome>;
  result(commandId: string, instanceId: string): Promise<SeenCommand>;
}

export interface Bus {
  /** Any number. Answers with the ids of those that were accepted. Never throws. */
  publish(outbox: OutboxEvent[]): Promise<string[]>;
}

export interface Clock {
  now(): Instant;
  sleep(ms: number): Promise<void>;
}

export interface Log {
  debug(message: string, fields?: Record<string, unknown>): void;
  info(message: string, fields?: Record<string, unknown>): void;
  warn(message: string, fields?: Record<string, unknown>): void;
  error(message: string, fields?: Record<string, unknown>): void;
}

export interface Ports {
  settings: Settings;
  store: Store;
  ec2: Ec2;
  groups: Groups;
  hosts: Hosts;
  bus: Bus;
  clock: Clock;
  log: Log;
  /** At most 36 letters, digits and hyphens. */
  randomId(): string;
  /** Invokes `reconcile` and does not wait for it. */
  startWorker(): Promise<void>;
}

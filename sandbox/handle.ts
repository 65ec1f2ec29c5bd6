import type { Instant } from '../functions/core/util/time.js';
import type { Cloud, CloudOptions } from './model/cloud.js';
import type { BusEvent } from './wire/bus.js';
import type { Denial } from './wire/denials.js';
import type { Interceptor } from './wire/gateway.js';
import type { LogEntry } from './wire/journal.js';
import type { Template } from './wire/template.js';

export interface SandboxOptions {
  /** On 127.0.0.1. By default, any free one. */
  port?: number;
  /** Another emulator on loopback, for the handlers' EC2 calls. IAM and interceptors do not see those. */
  ec2Endpoint?: string;
  /** Fixes the model's random draws. The order of calls still depends on real time. */
  seed?: number;
  /** Latencies, faults, quirks and limits of the model. */
  model?: Omit<CloudOptions, 'now' | 'random'>;
  /** A stack synthesized with other props, in place of the built one. */
  template?: Template;
  onLog?(entry: LogEntry): void;
}

export interface Sandbox {
  url: string;
  /** What a user exports. */
  env: Record<string, string>;
  /** The same, as the configuration of an SDK client. */
  aws: { endpoint: string; region: string; credentials: { accessKeyId: string; secretAccessKey: string } };
  cloud: Cloud;
  /** What was put on the bus with PutEvents, oldest first. */
  events: readonly BusEvent[];
  /** What the functions logged, oldest first. */
  log: readonly LogEntry[];
  /** The functions' calls that IAM refused, oldest first. KMS refuses no call: the volume vanishes or stays detached. */
  denials: readonly Denial[];
  now(): Instant;
  /** Steps the clock through everything that is due on the way, and returns once the handlers are quiet at the end. */
  advance(ms: number): Promise<void>;
  /** Holds back `advance` while work that takes real time is under way, such as a command on a real host. */
  holdClockFor<Result>(work: () => Promise<Result>): Promise<Result>;
  /** Shows it every call from now on, to be watched, delayed, failed or left unanswered. Answers with the undo. */
  intercept(interceptor: Interceptor): () => void;
  /** While on, no event reaches a rule. */
  dropEvents(on?: boolean): void;
  close(): Promise<void>;
}

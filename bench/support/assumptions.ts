// What the benchmark takes for granted about AWS, beyond the model's own latencies and buckets.
// AWS publishes none of these times. They are estimates for calls from Lambda within one region.
import { DAY } from '../../functions/core/util/time.js';
import type { Invocation } from '../../sandbox/rig/index.js';

/** Round trips. Each is drawn between half and one and a half times its figure. */
export const LATENCY_MS = {
  mutation: 300,
  describe: 120,
  describePerItem: 1,
  tableRead: 5,
  tableReadPerMB: 60,
  tableWrite: 8,
  transaction: 20,
  describeTable: 20,
  indexLag: 200,
  putEvents: 25,
  /** Until the invoked function, which is warm, runs. */
  invoke: 80,
  eventDelivery: 500,
};

/** DynamoDB's limit for one partition. We never count on it to split a partition key. */
export const PARTITION_WRITE_UNITS_PER_SECOND = 1000;

/** What the SDK and our code need of a whole core. Taken from the built bundles, which the `scale` part runs. */
export const CPU_MS = { invocation: 2, call: 4, describedItem: 0.35, tableItem: 0.25 };

/** Lambda gives a function one core at this much memory, and its part of one below that. */
export const MB_A_CORE = 1769;

/** Lambda's own three lines for each invocation, and what the logger adds to each of ours. */
export const LOG_BYTES = { invocation: 700, line: 450 };

export const MONTH_MS = 30.4 * DAY;

/** List prices in us-east-1, with no free tier. */
export const USD = {
  lambdaRequest: 0.2e-6,
  lambdaGBSecond: 0.0000133334,
  readUnit: 0.125e-6,
  writeUnit: 0.625e-6,
  /** Storage, and point-in-time recovery. */
  tableGBMonth: 0.25 + 0.2,
  event: 1e-6,
  /** Ingestion, and a month of keeping. */
  logGB: 0.5 + 0.03,
  alarmMonth: 0.1,
  metricMonth: 0.3,
};

export type FunctionName = Invocation['name'];

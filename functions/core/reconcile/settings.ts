import type { Tags } from '../ebs/types.js';
import type { ActionType, Bucket } from './actions.js';

export const VERSION = '0.1.0';

/** What the deployer chose, as the functions get it. */
export interface Settings {
  deployment: string;
  /** Differs for each creation of the stack, so that a table which outlived one is noticed (R15). */
  installation: string;
  /** The stack was given a table, and did not make its own. */
  adoptedTable: boolean;
  /** The part of each EC2 token bucket that we use: above 0, and at most 1. */
  bucketShare: number;
  /** Buckets that AWS has raised for this account. */
  buckets: Partial<Record<ActionType, Bucket>>;
  /** A sweep may take over a foreign volume that has all the tags of any one of these. */
  takeOver: Tags[];
  /** The ARNs of the customer-managed keys that the stack allows. Only the API is told, and only if they are few. */
  kmsKeys?: string[];
}

export const DEFAULT_BUCKET_SHARE = 0.8;

/** The schedule rules send `{"task": …}` to `sweep`, each this often. */
export const SCHEDULE_MINUTES = { tick: 1, sample: 2, audit: 10 } as const;
export type SweepTask = keyof typeof SCHEDULE_MINUTES;

/** The table's key, and its one sparse, keys-only index. */
export const TABLE = { partitionKey: 'kind', sortKey: 'name', index: 'due', lane: 'lane', dueAt: 'dueAt' } as const;

/** The format of the table's own rows, such as links and the lease, and the number that the API's `status` reports. */
export const FORMAT_VERSION = 1;

import type { Instant } from './time.js';

export const EVENT_SOURCE = 'ebs-reconciler';

export const EVENT_TYPES = [
  'Volume Ready',
  'Volume Blocked',
  'Volume Failed',
  'Volume Resized',
  'Volume Lost',
  'Volume Marked',
  'Volume Deleted',
] as const;
export type EventType = (typeof EVENT_TYPES)[number];

export interface EventDetail {
  name?: string;
  uid?: string;
  volumeId?: string;
  sizeGiB?: number;
  instanceId?: string;
  snapshotId?: string;
  reason?: string;
  message?: string;
  policy?: string;
  deleteAfter?: string;
}

/** One of our events. It is sent at least once; its detail also gets `deployment`, and an `eventId` to tell repeats by. */
export interface Notice {
  id: string;
  type: EventType;
  at: Instant;
  detail: EventDetail;
}

/** What we take from one of AWS's events: where to look. Only a look decides anything. */
export type Hint =
  | { about: 'volume'; volumeId: string; failureCause?: string; attached?: boolean }
  | { about: 'instance'; instanceId: string }
  | { about: 'command'; instanceId: string };

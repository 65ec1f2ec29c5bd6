import type { Instant } from '../util/time.js';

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

/**
 * One of the events that we publish. Delivery is at least once, so the sender adds an `eventId` to the detail, by which
 * a consumer can recognise a repeat. The sender also adds `deployment`.
 */
export interface OutboxEvent {
  id: string;
  type: EventType;
  at: Instant;
  detail: EventDetail;
}

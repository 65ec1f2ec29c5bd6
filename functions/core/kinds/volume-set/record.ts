import type { Reason } from '../../api/reasons.js';
import type { BaseRecord } from '../../reconcile/record.js';
import type { Instant } from '../../util/time.js';
import type { VolumeSetSpec } from './spec.js';

/** Where an ordinal is, or why it has no host. */
export interface Place {
  ordinal: number;
  zone?: string;
  instanceId?: string;
  reason?: Reason;
  message?: string;
}

export interface SetDeleting {
  state: 'deleting';
  requestedAt: Instant;
  /** What the request said with `--volumes`, `--detach` and `--force`. */
  volumes: boolean;
  detach: boolean;
  force: boolean;
}

export interface VolumeSet extends BaseRecord<'VolumeSet'> {
  spec: VolumeSetSpec;
  /** Every ordinal and template that the set has ever had, because members outlive a scale-down. */
  known: { replicas: number; templates: string[] };
  lifecycle: { state: 'active' } | SetDeleting;
  summary?: { readyReplicas: number; ordinals: Place[] };
}

declare module '../../reconcile/records.js' {
  interface Records {
    VolumeSet: VolumeSet;
  }
}

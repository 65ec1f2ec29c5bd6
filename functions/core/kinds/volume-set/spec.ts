import type { AttachSpec, VolumeSpec } from '../../api/spec.js';

export interface VolumeSetSpec {
  replicas: number;
  zones?: string[];
  /** Chooses the hosts by `autoScalingGroup` or `tags`. */
  attach?: Omit<AttachSpec, 'instance' | 'onHostGone'>;
  templates: Record<string, Omit<VolumeSpec, 'zone' | 'attach' | 'volumeId' | 'ttl'>>;
}

declare module '../../api/spec.js' {
  interface Specs {
    VolumeSet: VolumeSetSpec;
  }
}

declare module '../../api/views.js' {
  interface Statuses {
    VolumeSet: StatusView & {
      readyReplicas: number;
      ordinals: { ordinal: number; zone?: string; instanceId?: string }[];
    };
  }
}

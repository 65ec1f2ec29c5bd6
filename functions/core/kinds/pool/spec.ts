import type { VolumeDefaults } from '../../api/spec.js';

export interface PoolSpec {
  capacity?: string;
  zones?: string[];
  defaults?: Omit<VolumeDefaults, 'pool' | 'volumeId'>;
}

declare module '../../api/spec.js' {
  interface Specs {
    Pool: PoolSpec;
  }
}

declare module '../../api/views.js' {
  interface Statuses {
    Pool: StatusView & { usedGiB: number; capacityGiB?: number };
  }
}

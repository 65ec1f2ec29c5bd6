import type { Tags, VolumeType } from '../../ebs/types.js';

export interface SweepPolicySpec {
  /** The selector is never empty, and a volume must match every part of it. The tag value `*` matches any value. */
  selector: { tags?: Tags; types?: VolumeType[]; zones?: string[]; unclaimed?: true };
  unattachedFor?: string;
  grace?: string;
  action?: 'Report' | 'Destroy';
  keepSnapshotFor?: string;
  maxPerDay?: number;
}

declare module '../../api/spec.js' {
  interface Specs {
    SweepPolicy: SweepPolicySpec;
  }
}

declare module '../../api/views.js' {
  interface Statuses {
    SweepPolicy: StatusView & {
      matched: number;
      /** The first hundred matches. */
      matches: { volumeId: string; state: string; unattachedSince?: string; deleteAfter?: string }[];
    };
  }
}

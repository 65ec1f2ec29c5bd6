import type { Tags, VolumeType } from '../ebs/types.js';
import type { FsType } from '../host/protocol.js';

/**
 * What people declare, as it is stored and read back. The schemas bring every spelling to one form:
 * sizes are whole GiB (`187Gi`), durations are like `7d` or `1h30m`, and percentages like `80%`.
 * A field that was left out stays out, because leaving it out has a meaning of its own.
 */
export const API_VERSION = 'ebs-reconciler/v1';

/** At most one of `instance`, `autoScalingGroup` and `tags`. With none, it only carries policy. */
export interface AttachSpec {
  instance?: string;
  autoScalingGroup?: string;
  tags?: Tags;
  onHostGone?: 'Wait' | 'Delete';
  forceDetachAfter?: string;
}

export interface MountSpec {
  path: string;
  /** Left out: ext4 for a new filesystem, and whatever an existing one is. */
  fsType?: FsType;
  options?: string[];
  owner?: string;
  services?: string[];
  /** What to do when the mount point already has files. Left out: `Refuse`. */
  existingFiles?: 'Refuse' | 'Seed';
}

export interface AutoGrowSpec {
  at?: string;
  /** A percentage or a size. */
  by?: string;
  max: string;
}

export interface VolumeSpec {
  /** May be left out when `volumeId`, `fromSnapshot` or the pool gives one. */
  size?: string;
  pool?: string;
  zone?: string;
  type?: VolumeType;
  iops?: number;
  throughput?: number;
  encrypted?: boolean;
  kmsKeyId?: string;
  fromSnapshot?: string;
  tags?: Tags;
  volumeId?: string;
  attach?: AttachSpec;
  mount?: MountSpec;
  autoGrow?: AutoGrowSpec;
  reclaimPolicy?: 'Delete' | 'Retain';
  keepSnapshotFor?: string;
  protected?: boolean;
  ttl?: string;
  giveUpAfter?: string;
}

/** The settings that keep a volume's data from being deleted (R19). */
export type Protection = Pick<VolumeSpec, 'protected' | 'reclaimPolicy' | 'keepSnapshotFor'>;

export interface VolumeDefaults extends VolumeSpec {
  /** Gives `iops` by the size that a volume is created with, as a storage class's `iopsPerGB` does. */
  iopsPerGiB?: number;
}

/** The kinds that people declare. Each adds its own line from its `spec.ts`, as it does to `Statuses`. */
export interface Specs {
  Volume: VolumeSpec;
}
export type Kind = keyof Specs;

export type Manifest<K extends Kind = Kind> = {
  [Each in K]: {
    apiVersion: typeof API_VERSION;
    kind: Each;
    metadata: { name: string; labels?: Tags };
    spec: Specs[Each];
  };
}[K];

export const DEFAULTS = {
  type: 'gp3',
  fsType: 'ext4',
  keepSnapshotFor: '7d',
  giveUpAfter: '15m',
  autoGrow: { at: '80%', by: '25%' },
  sweep: { unattachedFor: '30d', grace: '7d', action: 'Report', maxPerDay: 10 },
} as const;

export type VolumeSelector = Specs['SweepPolicy']['selector'];

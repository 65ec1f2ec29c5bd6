import type { StatusView } from '../../api/views.js';

/** A backup's snapshots, and its links, must fit in one transaction with the backup. */
export const MAX_BACKUP_VOLUMES = 48;

export const BACKUP_DEFAULTS = { keepFor: '30d', freezeTimeout: '10s', keepAfterDelete: '30d' } as const;

export const TIERS = ['last', 'hourly', 'daily', 'weekly', 'monthly', 'yearly'] as const;

/**
 * How many completed backups of each volume to keep. `daily: 14` keeps the newest backup of each of the last 14 days
 * that have one. A backup stays if any tier keeps it.
 */
export type Keep = Partial<Record<(typeof TIERS)[number], number>>;

export interface CopyTarget {
  region: string;
  /** The default is the policy's own `keep`. */
  keep?: Keep;
  kmsKeyId?: string;
}

/** How a backup is taken. */
export interface ConsistencyTerms {
  /** The default is `Crash`, which needs no SSM agent. `Filesystem` freezes the filesystems for the snapshot. */
  consistency?: 'Crash' | 'Filesystem';
  freezeTimeout?: string;
  /** The systemd units to run before the freeze and after the thaw. */
  hooks?: { before?: string; after?: string };
}

export interface BackupSpec extends ConsistencyTerms {
  /** The names of the `Volume` records to back up. */
  volumes?: string[];
  /** In place of `volumes`: an existing snapshot to list as a backup. We never delete that snapshot. */
  snapshotId?: string;
  /** A duration, or `forever`. A backup that a policy took is kept this long even if the policy would remove it. */
  keepFor?: string;
}

/**
 * What we have proven about a backup (R24).
 * - `Filesystem`: every filesystem was frozen while the snapshots were taken.
 * - `Crash`: the snapshots show the volumes at one instant, as after a power cut.
 * - `PerVolume`: each snapshot is crash-consistent, but they were taken one after another.
 */
export type Consistency = 'Filesystem' | 'Crash' | 'PerVolume';

export interface DrillView {
  backup: string;
  result: 'Passed' | 'Failed';
  finishedAt: string;
  /** From the start of the restore until the result was known. */
  seconds: number;
  message: string;
}

/** The phase is `Ready` once every snapshot has completed, and `Failed` if the backup cannot be restored whole. */
export interface BackupStatusView extends StatusView {
  takenAt?: string;
  consistency?: Consistency;
  volumes: { name: string; volumeId?: string; snapshotId?: string; sizeGiB?: number }[];
  policy?: string;
  /** For a copy that we keep in another region: that region. */
  region?: string;
  /** For a copy that another region's deployment made here: that region. */
  copiedFrom?: string;
  /** When we will remove the backup, if that is known. */
  expiresAt?: string;
  /** Why we keep the backup, if not for its policy's `keep` or its own `keepFor`. */
  keptBecause?: string;
  warnings?: string[];
  drill?: DrillView;
}

declare module '../../api/spec.js' {
  interface Specs {
    Backup: BackupSpec;
  }
}

declare module '../../api/views.js' {
  interface Statuses {
    Backup: BackupStatusView;
  }
}

import type { AttachSpec } from '../../api/spec.js';
import type { StatusView } from '../../api/views.js';
import type { Tags } from '../../ebs/types.js';
import type { ConsistencyTerms, CopyTarget, DrillView, Keep } from '../backup/spec.js';

export type { CopyTarget, Keep };

export interface BackupPolicySpec extends ConsistencyTerms {
  /** Exactly one of the three is set. */
  selector: { labels?: Tags; names?: string[]; set?: string };
  /** A cron expression of five fields. */
  schedule: string;
  timeZone?: string;
  keep: Keep;
  keepAfterDelete?: string;
  copyTo?: CopyTarget[];
  verify?: { every: string; attach: Pick<AttachSpec, 'instance' | 'autoScalingGroup' | 'tags'>; check?: string };
}

export interface BackupPolicyStatusView extends StatusView {
  nextRunAt?: string;
  lastRunAt?: string;
  /** This and the fields below are as of the last audit. `selected` counts volumes. */
  selected?: number;
  lastBackup?: { name: string; takenAt: string };
  lastDrill?: DrillView;
  /** The first twenty. */
  problems: { reason: string; message: string }[];
}

declare module '../../api/spec.js' {
  interface Specs {
    BackupPolicy: BackupPolicySpec;
  }
}

declare module '../../api/views.js' {
  interface Statuses {
    BackupPolicy: BackupPolicyStatusView;
  }
}

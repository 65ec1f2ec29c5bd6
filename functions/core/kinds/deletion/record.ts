import type { VolumeSpec } from '../../api/spec.js';
import type { TrashView } from '../../api/views.js';
import type { Consent, Disk } from '../../disk/record.js';
import { TAG } from '../../ebs/tags.js';
import type { Tags } from '../../ebs/types.js';
import type { BaseRecord } from '../../reconcile/record.js';
import type { Charge } from '../../reconcile/records.js';
import { CONSISTENCY_WINDOW_MS, type Instant } from '../../util/time.js';
import type { SnapshotSeries } from '../snapshot/series-record.js';

/** Once no stale read can show it, a volume that we deleted has come back from the Recycle Bin, and has no owner. */
export const accountsForVolume = ({ deletedAt }: Deletion, now: Instant): boolean =>
  deletedAt === undefined || now < deletedAt + CONSISTENCY_WINDOW_MS;

/**
 * The other volume of a migration: the original of a copy that never went into service, or the successor of a volume
 * that was replaced. If someone else deletes that volume, this one is the last copy of the record's data (R18).
 */
export interface Counterpart {
  volumeId: string;
  record: { name: string; uid: string };
  /** The record's protection, which the last copy inherits (R19). */
  keepSnapshotMs: number;
  retained: boolean;
}

/** The one way out for a volume. Its name is the volume's id. */
export interface Deletion extends BaseRecord<'Disposal'> {
  cause: TrashView['spec']['cause'];
  disk: Disk;
  /** The record that it came from, for `restore`. */
  former?: { name: string; uid: string; spec: VolumeSpec; defaults?: VolumeSpec; shrunkFrom?: string };
  /** The volume's own tags, less ours, as last seen. */
  tags?: Tags;
  charges: Charge[];
  consent?: Consent;
  /** When a person or a policy last asked for this (R15). */
  confirmedAt: Instant;
  deleteAfter: Instant;
  keepSnapshotMs: number;
  /** The policy, as it stood, that swept it. */
  sweep?: { policy: string; uid: string; generation: number };
  replacedBy?: { volumeId: string; tagged?: true };
  counterpart?: Counterpart;
  /** Only detach it, and then leave it unclaimed. */
  retain?: true;

  snapshots: SnapshotSeries;
  /** The last look that would have shown an attachment. */
  lookedAt?: Instant;
  /** From here on it cannot be cancelled (R8). */
  deleteIntendedAt?: Instant;
  deleteAcceptedAt?: Instant;
  deletedAt?: Instant;
  expiresAt?: Instant;
  /** The record that is being restored from its snapshot. */
  restoringAs?: string;
  /** Snapshots that we have deleted, and that reads may still show. */
  expired?: string[];
}

/** R8: once its delete has been tried, a restore cannot take it back. */
export const keepRemedy = ({ name, deleteIntendedAt }: Deletion, flags = ''): string =>
  deleteIntendedAt === undefined ? `To keep it, run: ebsctl restore ${name}${flags}` : `To keep it, tag it ${TAG.keep}`;

declare module '../../reconcile/records.js' {
  interface Records {
    Disposal: Deletion;
  }
}

import type { VolumeSpec } from '../../api/spec.js';
import type { TrashView } from '../../api/views.js';
import type { Consent } from '../../disk/consent.js';
import type { Disk } from '../../disk/record.js';
import { TAG } from '../../ebs/tags.js';
import type { Tags } from '../../ebs/types.js';
import type { BaseRecord } from '../../reconcile/record.js';
import type { Charge } from '../../reconcile/records.js';
import { CONSISTENCY_WINDOW_MS, type Instant } from '../../util/time.js';
import type { SnapshotSeries } from '../snapshot/series-record.js';

/**
 * Whether the deletion explains a read that shows its volume. A stale read can show a deleted volume only during the
 * consistency window. After that, the volume must have come back from Recycle Bin, and has no owner.
 */
export const accountsForVolume = ({ stage }: Deletion, now: Instant): boolean =>
  !('goneAt' in stage) || now < stage.goneAt + CONSISTENCY_WINDOW_MS;

/**
 * The other volume of a migration: the original of a copy that never went into service, or the replacement of a volume
 * that was replaced. If someone else deletes that volume, ours is the last copy of the record's data (R18).
 */
export interface Counterpart {
  volumeId: string;
  record: { name: string; uid: string };
  /** The record's protection, which the last copy inherits (R19). */
  keepSnapshotMs: number;
  retained: boolean;
}

/** A volume that is gone, and whose entry stays in the trash until `expiresAt`. */
export interface InTrash {
  goneAt: Instant;
  expiresAt: Instant;
  /** The record that is being restored from the final snapshot. */
  restoringAs?: string;
  /** The snapshots whose records we have told that they have expired. */
  toldIds?: string[];
  /** The snapshots that version 0.1.0 has deleted, and that reads may still show. */
  expired?: string[];
}

export type DeletionStage =
  /** Only at this stage can the deletion be cancelled (R8). */
  | { state: 'pending' }
  /** We have stored the intent to call DeleteVolume, so the call may take effect at any time. */
  | { state: 'intended'; intendedAt: Instant }
  | { state: 'accepted'; intendedAt: Instant; acceptedAt: Instant }
  | ({ state: 'deleted'; intendedAt: Instant; acceptedAt?: Instant } & InTrash)
  /** Someone else deleted the volume before we tried to. */
  | ({ state: 'vanished' } & InTrash);

export const wasDeleteTried = ({ stage }: Deletion): boolean => 'intendedAt' in stage;

/** The deletion's entry in the trash, once its volume is gone. */
export const trashEntryOf = ({ stage }: Deletion): (DeletionStage & InTrash) | undefined =>
  'goneAt' in stage ? stage : undefined;

export const isGone = ({ stage }: Deletion): boolean => 'goneAt' in stage;

/** Every volume that we delete goes through one of these records. The record's name is the volume's id. */
export interface Deletion extends BaseRecord<'Disposal'> {
  cause: TrashView['spec']['cause'];
  disk: Disk;
  /** The record that the volume belonged to, which `ebsctl restore` needs. */
  former?: { name: string; uid: string; spec: VolumeSpec; defaults?: VolumeSpec; shrunkFrom?: string };
  /** The volume's tags at the last read, without our own tags and those that AWS reserves. */
  tags?: Tags;
  charges: Charge[];
  consent?: Consent;
  /** When a person or a policy last asked for this deletion (R15). */
  confirmedAt: Instant;
  deleteAfter: Instant;
  keepSnapshotMs: number;
  /** The sweep policy that started the deletion, and the policy's generation at that time. */
  sweep?: { policy: string; uid: string; generation: number };
  replacedBy?: { volumeId: string; isTagged: boolean };
  counterpart?: Counterpart;
  /** With `detach`, the volume is only detached, and then left unclaimed. */
  goal: 'delete' | 'detach';
  stage: DeletionStage;

  snapshots: SnapshotSeries;
  /** The time of the last read that would have shown an attachment, had there been one. */
  watchedAt?: Instant;
}

/** R8: once we have tried DeleteVolume, a restore cannot cancel the deletion, so we advise the `keep` tag instead. */
export const keepRemedy = (deletion: Deletion, flags = ''): string =>
  !wasDeleteTried(deletion)
    ? `To keep it, run: ebsctl restore ${deletion.name}${flags}`
    : `To keep it, tag it ${TAG.keep}`;

declare module '../../reconcile/records.js' {
  interface Records {
    Disposal: Deletion;
  }
}

// This folder checks backups, their copies and drills, restores from them, and clones. This file holds what those
// checks remember, and follow.ts fills most of it in.

import { TAG } from '../../../functions/core/ebs/tags.js';
import type { BackupPolicySpec } from '../../../functions/core/kinds/backup-policy/spec.js';
import type { Instant } from '../../../functions/core/util/time.js';
import type { Snapshot } from '../../../sandbox/model/cloud.js';

/** Whether we took or copied the snapshot for a backup. A person's snapshot may have the same tags. */
export const isOfBackup = ({ tags, createdBy }: Snapshot): boolean => TAG.backupId in tags && createdBy !== 'person';

/** A backup, as people asked for it and as they were told of it. */
export interface KnownBackup {
  uid: string;
  name: string;
  /** For a backup by hand: how long the request said to keep it. */
  keepMs?: number;
  /** Empty until people are told that the backup has completed. */
  members: { name: string; uid: string; snapshotId: string }[];
  /** When the backup stopped being wanted, and who decided that. */
  givenUp?: { at: Instant; by: 'person' | 'retention' };
}

export interface PolicyVersion {
  spec: BackupPolicySpec;
  deletedAt?: Instant;
  /** When another version took this one's place. */
  until: Instant;
}

/** Records that one request restores in place together. `newId` is set once a record has switched. */
export type JointRestore = { name: string; uid: string; oldId: string; newId?: string; migrationId: string }[];

export class BackupMemory {
  readonly byUid = new Map<string, KnownBackup>();
  /** By policy name: every version that a person has applied. */
  readonly policies = new Map<string, PolicyVersion[]>();
  /** By snapshot id: the call that began the snapshot, and the volumes that were frozen then, each with its run. */
  readonly taken = new Map<string, { call: number; frozen: Map<string, string | undefined> }>();
  /** By record uid: when the record's volume went to the trash because the record was deleted. */
  readonly trashedAt = new Map<string, Instant>();
  /** By the uid of a drill's volume: when its drill began, and the ids of the volumes that were backed up. */
  readonly drilled = new Map<string, { startedAt: Instant; sourceIds: string[] }>();
  /** By the uid of a clone: the volume that its source had when it was asked for, and the writes on that volume. */
  readonly cloned = new Map<string, { volumeId: string; writes: readonly string[] }>();
  /** By snapshot id: when an AMI or a lock last let the snapshot go. */
  readonly releasedAt = new Map<string, Instant>();
  joint: JointRestore[] = [];
  /** The names of the records of every joint restore. A restored table may remember one that `joint` has dropped. */
  readonly restoredTogether: string[][] = [];
  /** When a schedule last started a backup or a drill. */
  scheduledAt = -Infinity;
}

import type { ApiRequest } from '../../../functions/core/api/operations.js';
import type { Manifest } from '../../../functions/core/api/spec.js';
import { BACKUP_DEFAULTS } from '../../../functions/core/kinds/backup/spec.js';
import { toMs } from '../../../functions/core/util/duration.js';
import type { Stage } from '../../stage.js';
import type { Backup } from '../../stored.js';
import { means } from '../facts.js';
import type { Stored } from '../input.js';
import { checkClaim } from './consistency.js';
import { anySnapshot, originalOf, snapshotIdsOf } from './facts.js';
import { isOfBackup, type KnownBackup, type PolicyVersion } from './memory.js';
import { checkRetention } from './retention.js';
import { noteCopyAsked } from './sources.js';

// Follows the writes to the table, to note what people have asked of backups and what they have been told.

function policyChanged({ ledger, now }: Stage, name: string, next?: Omit<PolicyVersion, 'until'>): void {
  const versions = ledger.backups.policies.get(name) ?? [];
  for (const version of versions) version.until = Math.min(version.until, now);
  ledger.backups.policies.set(name, next ? [...versions, { ...next, until: Infinity }] : versions);
}

function policyAsked(stage: Stage, name: string, request: ApiRequest): void {
  const documents = request.op === 'apply' ? (request.documents as Manifest[]) : [];
  const applied = documents.find(
    (each): each is Manifest<'BackupPolicy'> => each.kind === 'BackupPolicy' && each.metadata.name === name,
  );
  const last = stage.ledger.backups.policies.get(name)?.at(-1);
  if (applied) policyChanged(stage, name, { spec: applied.spec });
  else if (request.op === 'delete' && last)
    policyChanged(stage, name, { spec: last.spec, deletedAt: last.deletedAt ?? stage.now });
}

/** R15: after the table is lost or restored, a policy expires nothing until a person applies it again. */
export function noteBackupsOfTable(stage: Stage): void {
  const { backups } = stage.ledger;
  for (const name of backups.policies.keys()) policyChanged(stage, name);
  backups.joint = [];
}

/** R25: people may be told that a backup has completed only if it has a completed snapshot of each of its volumes. */
function checkCompleted(stage: Stage, backup: Backup, consistency: string, isRebuilt: boolean): void {
  const { name, members, place } = backup;
  const ids = snapshotIdsOf(backup);
  for (const [index, member] of members.entries()) {
    const snapshot = anySnapshot(stage, ids[index] ?? '');
    if (!snapshot || !isOfBackup(snapshot) || snapshot.state === 'pending' || snapshot.state === 'error')
      stage.fail('R25: a backup completed without its snapshot', `${name} lacks ${member.name}`);
    if (!isRebuilt && !means(stage, member.name, originalOf(stage, ids[index] ?? '')?.volumeId ?? ''))
      stage.fail("P2: a backup has another volume's snapshot", `${name}: ${member.name}`);
  }
  checkClaim(stage, consistency, ids, name);
  const kind = consistency === 'Crash' && members.length > 1 ? 'Crash of several volumes' : consistency;
  stage.hit(`backup: ${isRebuilt ? 'rebuilt from tags' : place.type === 'copy' ? 'copied' : kind}`);
}

function followBackup(stage: Stage, before: Backup | undefined, after: Backup, request?: ApiRequest): void {
  const { backups } = stage.ledger;
  const { uid, name, members, lifecycle } = after;
  const known: KnownBackup = backups.byUid.get(uid) ?? { uid, name, members: [] };
  backups.byUid.set(uid, known);
  if (!before && request?.op === 'backup') {
    const { keepFor = BACKUP_DEFAULTS.keepFor } = request;
    known.keepMs = keepFor === 'forever' ? Infinity : toMs(keepFor);
  }
  if (!before && !request && after.stage.state === 'waiting') backups.scheduledAt = stage.now;
  if (after.stage.state === 'completed') {
    if (before?.stage.state !== 'completed')
      checkCompleted(
        stage,
        after,
        after.stage.consistency,
        before === undefined || before.stage.state === 'incomplete',
      );
    const ids = snapshotIdsOf(after);
    known.members = members.map(({ name, uid }, index) => ({ name, uid, snapshotId: ids[index] ?? '' }));
  }
  if (request?.op === 'delete' && request.kind === 'Backup' && request.name === name)
    known.givenUp = { at: stage.now, by: 'person' };
  else if (lifecycle.state !== 'kept' && before?.lifecycle.state === 'kept') {
    checkRetention(stage, known);
    known.givenUp ??= { at: stage.now, by: 'retention' };
  }
}

export function followBackups(stage: Stage, { before, after }: Stored, request?: ApiRequest): void {
  const { trashedAt } = stage.ledger.backups;
  if (after?.kind === 'Backup') followBackup(stage, before as Backup | undefined, after, request);
  if (after?.kind === 'Volume' && !before && request) noteCopyAsked(stage, after, request);
  if (after?.kind === 'Disposal' && after.cause === 'delete' && after.former && !trashedAt.has(after.former.uid))
    trashedAt.set(after.former.uid, stage.now);
  if (after?.kind !== 'BackupPolicy') return;
  if (request) policyAsked(stage, after.name, request);
  // A policy's status shows only the first of its problems.
  for (const { reason } of after.health?.problems ?? []) stage.hit(`reason: ${reason}`);
}

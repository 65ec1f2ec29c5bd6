import { TAG } from '../../../functions/core/ebs/tags.js';
import { BACKUP_DEFAULTS, type Keep } from '../../../functions/core/kinds/backup/spec.js';
import { toMs } from '../../../functions/core/util/duration.js';
import { DAY, HOUR, type Instant } from '../../../functions/core/util/time.js';
import type { Snapshot } from '../../../sandbox/model/cloud.js';
import type { Stage } from '../../stage.js';
import { allow, isRecent } from '../allowances.js';
import { anySnapshot, backupIdOf, isSound, recordWithUid, takenAtOf } from './facts.js';
import type { KnownBackup, PolicyVersion } from './memory.js';

// Checks R25 and R18 for backups. We judge an expiry when it is decided, because a hold may put off the deletion for
// any time. The deletion of a completed backup's snapshot then needs such a decision, or a person's request.

/** One volume's part of a completed backup. */
interface Part {
  backup: KnownBackup;
  name: string;
  uid: string;
  snapshot: Snapshot;
  at: Instant;
}

const partsOf = (stage: Stage, backup: KnownBackup): Part[] =>
  backup.members.flatMap(({ name, uid, snapshotId }) => {
    const snapshot = anySnapshot(stage, snapshotId);
    return snapshot ? { backup, name, uid, snapshot, at: takenAtOf(stage, backup.members) } : [];
  });

const policyOf = ({ snapshot }: Part): string | undefined => snapshot.tags[TAG.backupPolicy];

/** The tiers that the workload uses, in UTC. This is written independently of the product's tiers, to check them. */
function isKept({ last = 0, hourly = 0, daily = 0 }: Keep, at: Instant, newer: Instant[]): boolean {
  const isKeptBy = (count: number, periodMs: number) => {
    const periods = new Set(newer.map((each) => Math.floor(each / periodMs)));
    return periods.size < count && !periods.has(Math.floor(at / periodMs));
  };
  return newer.length < last || isKeptBy(hourly, HOUR) || isKeptBy(daily, DAY);
}

function isOverBy(stage: Stage, { spec, deletedAt = Infinity }: PolicyVersion, part: Part, newer: Part[]): boolean {
  const target = spec.copyTo?.[0];
  const keep = part.snapshot.copyOf ? target && (target.keep ?? spec.keep) : spec.keep;
  if (!keep) return false;
  const since = Math.min(deletedAt, stage.ledger.backups.trashedAt.get(part.uid) ?? Infinity);
  if (stage.now >= since + toMs(spec.keepAfterDelete ?? BACKUP_DEFAULTS.keepAfterDelete) - REQUEST_MS) return true;
  return !isKept(
    keep,
    part.at,
    newer.filter((each) => policyOf(each) === policyOf(part)).map(({ at }) => at),
  );
}

/** The API reads the clock before its write takes effect, so a wait can end this much sooner than we expect. */
const REQUEST_MS = 60_000;

function isOver(stage: Stage, part: Part, newer: Part[]): boolean {
  const policy = policyOf(part);
  if (policy === undefined) return stage.now >= part.at + (part.backup.keepMs ?? Infinity);
  const versions = (stage.ledger.backups.policies.get(policy) ?? []).filter((each) =>
    isOverBy(stage, each, part, newer),
  );
  return (
    versions.some(({ until }) => until === Infinity) ||
    allow(
      stage,
      'policy just changed',
      versions.some(({ until }) => isRecent(stage, until)),
    )
  );
}

function checkPart(stage: Stage, part: Part): undefined {
  const { byUid, trashedAt } = stage.ledger.backups;
  const detail = `${part.backup.name} of ${part.name}`;
  const newer = [...byUid.values()]
    .flatMap((backup) => partsOf(stage, backup))
    .filter(({ uid, at, snapshot }) => uid === part.uid && at > part.at && !snapshot.copyOf === !part.snapshot.copyOf);
  const isListed = ({ backup }: Part) => {
    const record = recordWithUid(stage, backup.uid);
    return record?.stage.state === 'completed' && record.lifecycle.state === 'kept';
  };
  const sound = newer.filter((each) => isListed(each) && isSound(stage, each.snapshot.id));
  const justWent = newer.filter(
    (each) =>
      !sound.includes(each) &&
      isRecent(stage, Math.min(each.snapshot.deletedAt ?? Infinity, each.backup.givenUp?.at ?? Infinity)) &&
      (each.snapshot.deletedAt ?? each.backup.givenUp) !== undefined,
  );
  const unnoticed = newer.filter((each) => isListed(each) && !sound.includes(each) && !justWent.includes(each));
  const isAllowed =
    isOver(stage, part, sound) ||
    allow(stage, 'newer backup just went', isOver(stage, part, [...sound, ...justWent])) ||
    allow(stage, 'loss of a snapshot not yet noticed', isOver(stage, part, [...sound, ...justWent, ...unnoticed]));
  if (!isAllowed) return stage.fail('R25: expired a backup that was to be kept', detail);
  if (trashedAt.has(part.uid)) return;

  if (sound.length === 0 && !allow(stage, 'newer backup just went', justWent.length > 0))
    return stage.fail('R25: expired the newest backup of a volume', detail);
  const record = stage.record('Volume', part.name);
  if (record?.uid === part.uid && record.status.phase === 'Lost')
    stage.fail('R18: expired a backup of a lost volume', detail);
}

/** Call this when we decide, unasked, to remove a backup. */
export function checkRetention(stage: Stage, backup: KnownBackup): void {
  const parts = partsOf(stage, backup);
  if (!parts.some(({ snapshot }) => snapshot.state === 'completed')) return;
  stage.hit('backup: expired');
  for (const part of parts) checkPart(stage, part);
}

export const isDeletedByPerson = ({ ledger }: Stage, snapshot: Snapshot): boolean =>
  ledger.backups.byUid.get(backupIdOf(snapshot))?.givenUp?.by === 'person';

/** Call this after EC2 has accepted our DeleteSnapshot, and pass the snapshot as it was before the call. */
export function checkGivenUp(stage: Stage, snapshot: Snapshot): undefined {
  const backup = stage.ledger.backups.byUid.get(backupIdOf(snapshot));
  if (backup?.givenUp) return;
  if (!backup?.members.some(({ snapshotId }) => snapshotId === snapshot.id))
    return stage.hit('backup: leftover deleted');
  stage.fail('R25: deleted a snapshot of a backup that is kept', `${snapshot.id} of ${backup.name}`);
}

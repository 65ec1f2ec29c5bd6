import type { ApiRequest } from '../../../functions/core/api/operations.js';
import { TAG } from '../../../functions/core/ebs/tags.js';
import { toMs } from '../../../functions/core/util/duration.js';
import { MINUTE } from '../../../functions/core/util/time.js';
import { DEPLOYMENT, type Stage } from '../../stage.js';
import type { Volume } from '../../stored.js';
import { means } from '../facts.js';
import { recordWithUid, takenAtOf } from './facts.js';
import type { KnownBackup } from './memory.js';

// Checks that a restore from a backup, a volume with `fromBackup` and a clone get the data that people asked for.

const backupWith = ({ ledger }: Stage, snapshotId: string): KnownBackup | undefined =>
  [...ledger.backups.byUid.values()].find(({ members }) => members.some((each) => each.snapshotId === snapshotId));

/** Call this when a request has chosen the snapshot from which the record with this uid is to be restored. */
export function checkChosen(
  stage: Stage,
  request: ApiRequest & { op: 'restoreBackup' },
  uid: string,
  snapshotId: string,
): undefined {
  const { name = '' } = stage.records('Volume').find((each) => each.uid === uid) ?? {};
  const wrong = (why: string) => stage.fail('P2: restored from the wrong backup', `${name} from ${snapshotId}: ${why}`);
  const backup = backupWith(stage, snapshotId);
  // People were never told that a backup was whole if it was rebuilt from some of its snapshots.
  if (!backup)
    return stage.record('Backup', request.backup ?? '')?.stage.state === 'incomplete'
      ? undefined
      : wrong('it never completed');
  const member = backup.members.find((each) => each.snapshotId === snapshotId)?.name;
  if (request.as === undefined && member !== name) return wrong(`it is of ${member}`);
  if (request.backup !== undefined)
    return request.backup === backup.name ? undefined : wrong(`it is in ${backup.name}`);

  const at = stage.now - (request.at === 'now' ? 0 : toMs(request.at ?? '0'));
  const takenAt = takenAtOf(stage, backup.members);
  if (takenAt > at) return wrong('it is too new');
  // The request may have read the table a while before its write took effect.
  const isBetter = ({ uid, members }: KnownBackup) => {
    const { stage: state, lifecycle, place, status } = recordWithUid(stage, uid) ?? {};
    if (state?.state !== 'completed' || lifecycle?.state !== 'kept' || place?.type !== 'here') return false;
    const time = takenAtOf(stage, members);
    return (
      members.some((each) => each.name === member) &&
      time > takenAt &&
      time < at - MINUTE &&
      (status?.since ?? 0) < stage.now - MINUTE
    );
  };
  const better = [...stage.ledger.backups.byUid.values()].find(isBetter);
  if (better) wrong(`${better.name} is newer`);
}

/** Call this when a request stores a new record. */
export function noteCopyAsked(stage: Stage, { uid, name, spec, labels }: Volume, request: ApiRequest): void {
  const { ledger, cloud } = stage;
  const isRenamed = request.op === 'restoreBackup' && request.as !== undefined && request.as !== name;
  if (request.op === 'clone' && (labels || spec.attach || spec.mount || spec.protected || spec.ttl))
    stage.fail("P3: a clone took its source's labels, protection or host", name);
  if (isRenamed && (labels || spec.attach?.instance || spec.attach?.autoScalingGroup || spec.attach?.tags))
    stage.fail("P3: a restore under a new name took its source's place", name);
  const source = stage.record('Volume', request.op === 'clone' ? request.name : (spec.fromVolume ?? ''));
  const volume = cloud.ec2.volume(source?.disk?.volumeId ?? '');
  if (volume) ledger.backups.cloned.set(uid, { volumeId: volume.id, writes: volume.data.writes });
}

/** Call this when a record binds a volume that we made for it. */
export function checkCopied(stage: Stage, { uid, name, spec, successorOf }: Volume, volumeId: string): undefined {
  const { ec2 } = stage.cloud;
  const volume = ec2.volume(volumeId, { deleted: true });
  if (!volume || successorOf) return;
  const { snapshotId = '', sourceVolumeId, data } = volume;
  const snapshot = ec2.snapshot(snapshotId, { deleted: true });
  if (spec.fromBackup !== undefined) {
    const [wanted, member = ''] = spec.fromBackup.split('/');
    stage.hit('check: data from a backup');
    if (snapshot?.tags[TAG.backup] !== wanted || !means(stage, member, snapshot?.volumeId ?? ''))
      stage.fail('P2: a volume lacks the data of its backup', `${name}: ${volumeId}`);
  }
  if (spec.fromVolume === undefined) return;
  const originId = sourceVolumeId ?? snapshot?.volumeId ?? '';
  const asked = stage.ledger.backups.cloned.get(uid);
  const lost = asked?.volumeId === originId ? asked.writes.filter((write) => !data.writes.includes(write)) : [];
  stage.hit('check: cloned data');
  if (!means(stage, spec.fromVolume, originId) || lost.length > 0)
    stage.fail('P2: a clone lacks the data of its source', `${name}: ${volumeId} lacks ${lost}`);
}

/** P4: whether the backup or the volume that a record is to be made from really cannot be used. */
export function lacksSource(stage: Stage, { spec, copyOf }: Volume): boolean {
  const original = copyOf?.from === 'volume' ? copyOf.name : spec.fromVolume;
  if (original === undefined)
    return stage.record('Backup', spec.fromBackup?.split('/')[0] ?? '')?.lifecycle.state !== 'kept';
  const { disk, leaving } = stage.record('Volume', original) ?? {};
  const volume = stage.cloud.ec2.volume(disk?.volumeId ?? '');
  if (!volume || leaving || volume.tags[TAG.deployment] !== DEPLOYMENT) return true;
  return stage.record('Volume', original)?.status.phase !== 'Ready';
}

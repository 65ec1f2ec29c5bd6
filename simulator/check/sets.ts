import { isOurs, type Stage } from '../stage.js';
import { allow, isRecent } from './allowances.js';

/**
 * Checks that no ordinal is on two hosts, and that no host has two ordinals of one set. Only our own AttachVolume calls
 * can violate that, so the check runs after each of them.
 */
export function checkOrdinals(stage: Stage, attachedId: string): void {
  const records = stage.records('Volume');
  const subject = records.find(({ disk }) => disk?.volumeId === attachedId);
  const [attachment] = stage.cloud.ec2.volume(attachedId)?.attachments ?? [];
  if (!subject?.member || !attachment) return;

  for (const { member, disk, name, uid, host } of records) {
    if (member?.set !== subject.member.set || !disk) continue;
    for (const { instanceId, attachedBy, attachedAt } of stage.cloud.ec2.volume(disk.volumeId)?.attachments ?? []) {
      const sharesHost = instanceId === attachment.instanceId;
      if (!isOurs(attachedBy) || sharesHost === (member.ordinal === subject.member.ordinal)) continue;
      const isFromBefore = attachedAt <= (stage.ledger.adoptedAt.get(uid) ?? -Infinity);
      if (allow(stage, 'adopted on its old host', isFromBefore && host?.instanceId !== instanceId)) continue;
      const isFromOldTable = attachedAt <= stage.ledger.tableChangedAt && isRecent(stage, attachedAt);
      if (allow(stage, 'sent before the table changed', isFromOldTable)) continue;
      const check = sharesHost ? 'Sets: a host has two ordinals' : 'Sets: an ordinal is on two hosts';
      stage.fail(check, `${subject.name} is on ${attachment.instanceId}, and ${name} on ${instanceId}`);
    }
  }
}

import type { Attachment, Volume } from '../../sandbox/model/records.js';
import { declared } from '../check/deletion.js';
import { readJournal } from '../check/journal.js';
import { isOurs, type Stage } from '../stage.js';

/**
 * Whether a program writes to the raw device. It does so only if its owner attached the volume, or was told that the
 * volume is `Ready` as a raw device.
 */
function usesDevice(stage: Stage, volume: Volume, { attachedBy }: Attachment): boolean {
  const { holder, wasReady, replaced } = stage.ledger.of(volume.id);
  if (
    holder?.successorOf ||
    (holder && declared(holder).mount && holder.host?.instanceId === volume.attachments[0]?.instanceId)
  )
    return false;
  // After an edit removes `mount`, the volume is a raw device only once we have undone the mount. Until then, a mount
  // command may still be on its way to the host.
  const isRaw = holder !== undefined && !declared(holder).mount && !holder.disk?.mount;
  return !isOurs(attachedBy) || (wasReady === true && !replaced && isRaw);
}

/**
 * Lets the programs on the hosts write wherever they can. This runs just before each of our mutating calls, which is
 * when a write is most likely to be lost.
 */
export function writeEverywhere(stage: Stage): void {
  const { cloud, ledger } = stage;
  readJournal(stage);
  for (const volume of cloud.ec2.volumes()) {
    const [attachment] = volume.attachments;
    if (!attachment || !stage.dice.chance(0.6)) continue;
    const isMounted = cloud.hosts.host(attachment.instanceId).mounts.has(volume.id);
    if (!isMounted && !usesDevice(stage, volume, attachment)) continue;
    const write = cloud.hosts.write(volume.id, { through: isMounted ? 'mount' : 'device' });
    if (!write.ok) continue;
    ledger.writtenThrough.set(write.id, attachment);
    stage.say(() => `program: ${write.id} to ${volume.id} on ${write.instanceId}`);

    const { replaced } = ledger.of(volume.id);
    if (replaced && isOurs(attachment.attachedBy) && replaced.at > ledger.tableChangedAt)
      stage.fail('R14: a replaced volume took a write', `${write.id} is not on ${replaced.by}`);
  }
}

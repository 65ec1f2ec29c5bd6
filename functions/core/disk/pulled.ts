import { type Decision, done, update } from '../reconcile/decision.js';
import type { Observed } from '../reconcile/observed.js';
import { CONSISTENCY_WINDOW_MS, type Instant, SECOND } from '../util/time.js';
import { attachAt } from './attachments.js';
import { confirmedMount, type Mount, unconfirmed } from './mount-record.js';
import type { Disk } from './record.js';
import { presentVolume } from './refresh.js';

/**
 * How long reads may miss an attachment before we call AttachVolume again. If the attachment exists after all, EC2
 * refuses the call.
 */
export const ABSENT_MS = 20 * SECOND;

function wasPulled(disk: Disk, { instanceId }: Mount, seen: Observed, now: Instant): boolean {
  const confirmed = confirmedMount(disk)?.confirmation;
  const attach = attachAt(disk, instanceId);
  if (attach?.detach.state === 'sent') return false;
  const attachment = presentVolume(disk, seen).attachments.find((each) => each.instanceId === instanceId);
  // If the attachment is newer than the mount, the volume was detached and attached again after we mounted it.
  if (attachment) return confirmed !== undefined && attachment.attachedAt > (confirmed.askedAt ?? confirmed.at);
  const isAboutToBeRedone = confirmed !== undefined && now >= (attach?.absentSince ?? Infinity) + ABSENT_MS;
  return isAboutToBeRedone || now >= (attach?.at ?? confirmed?.at ?? Infinity) + CONSISTENCY_WINDOW_MS;
}

/**
 * Notices that someone else has detached a volume that we had mounted. EC2 does not say whether they used force, or
 * whether they unmounted first, so the filesystem is checked either way.
 */
export function planDetectPull(disk: Disk, seen: Observed, now: Instant): Decision<Disk> {
  const { mount } = disk;
  if (!mount || disk.needsCheck || !wasPulled(disk, mount, seen, now)) return done();
  const state = seen.instance(mount.instanceId)?.state;
  // A host that shuts down unmounts its filesystems by itself.
  if (state !== 'running' && state !== 'hibernated') return done();
  const message = `${disk.volumeId} was detached from ${mount.instanceId} while mounted at ${mount.path}, and not by us. Writes may be lost, so the filesystem is checked before it is mounted again.`;
  return update(
    { ...disk, mount: unconfirmed(mount), needsCheck: true },
    { note: { reason: 'DetachedWhileMounted', message } },
  );
}

import type { SeenAttachment, SeenVolume } from '../ebs/seen.js';
import { CONSISTENCY_WINDOW_MS, type Instant } from '../util/time.js';
import { type Attach, endedAt, sentDetach } from './attach-record.js';
import type { Disk } from './record.js';

/** Once we have begun to undo an attach, a newer attachment in the same place is someone else's (R10). */
function isFrom(attachment: SeenAttachment, attach: Attach): boolean {
  if (attachment.instanceId !== attach.instanceId || attachment.device !== attach.device) return false;
  // R10: a later attach in the place of ours is not ours. Mutation: use true.
  return attachment.attachedAt <= Math.min(sentDetach(attach)?.firstAt ?? Infinity, endedAt(attach) ?? Infinity);
}

export const seenAs = (attach: Attach, volume: SeenVolume): SeenAttachment | undefined =>
  volume.attachments.find((attachment) => isFrom(attachment, attach));

export const foreignAttachments = (disk: Disk, volume: SeenVolume): SeenAttachment[] =>
  volume.attachments.filter((attachment) => !disk.attaches.some((attach) => isFrom(attachment, attach)));

export const attachAt = (disk: Disk, instanceId: string): Attach | undefined =>
  disk.attaches.find((attach) => attach.instanceId === instanceId);

export const isBeingUndone = (attach: Attach): boolean =>
  attach.detach.state === 'sent' || attach.end.state !== 'open' || attach.isStuck;

/**
 * Version 0.1.0 did not store `acceptedAt`. In its records, if no DetachVolume call went unanswered, then EC2 accepted
 * the first call.
 */
export function detachAcceptedAt(attach: Attach): Instant | undefined {
  const sent = sentDetach(attach);
  return sent?.acceptedAt ?? (sent?.unknownUntil === undefined ? sent?.firstAt : undefined);
}

/** Returns the attachment to that host, if it is complete and no DetachVolume of ours may be about to end it. */
export function steadyAttachment(
  disk: Disk,
  volume: SeenVolume,
  instanceId: string,
  now: Instant,
): SeenAttachment | undefined {
  const attachment = volume.attachments.find((each) => each.instanceId === instanceId && each.state === 'attached');
  const attach = attachAt(disk, instanceId);
  if (!attachment || !attach) return attachment;
  const unsteady =
    (sentDetach(attach)?.unknownUntil ?? 0) > now || (isFrom(attachment, attach) && isBeingUndone(attach));
  return unsteady ? undefined : attachment;
}

/**
 * Stores the attach in place of any earlier one to the same instance. Other attaches are dropped once they ended so
 * long ago that no stale read or late call can concern them.
 */
export function withAttach(disk: Disk, attach: Attach, now: Instant): Disk {
  const matters = (other: Attach) =>
    other.end.state === 'open' ||
    Math.max(other.end.at + 2 * CONSISTENCY_WINDOW_MS, sentDetach(other)?.unknownUntil ?? 0) > now;
  const others = disk.attaches.filter((other) => other.instanceId !== attach.instanceId && matters(other));
  return { ...disk, attaches: [...others, attach] };
}

const BAD_DEVICES = 32;

export const avoidingDevice = (disk: Disk, instanceId: string, device: string): Disk => ({
  ...disk,
  badDevices: [...disk.badDevices.slice(1 - BAD_DEVICES), `${instanceId}:${device}`],
});

export const describeHolder = (attachment: SeenAttachment): string => attachment.instanceId ?? 'an AWS service';

/** The message for an attachment that we did not make. `command` is how a person consents to our detaching it. */
export const foreignAttachmentMessage = (volumeId: string, attachment: SeenAttachment, command: string): string =>
  `${volumeId} is attached to ${describeHolder(attachment)}, and we did not attach it. Detach it there, or run: ${command}`;

/** Notes that we have begun to undo the attach. */
export const withDetachWanted = (disk: Disk, attach: Attach, now: Instant): Disk =>
  withAttach(disk, { ...attach, detach: { state: 'wanted', since: now } }, now);

import { isGoing, type SeenVolume } from '../ebs/seen.js';
import { TAG } from '../ebs/tags.js';
import { performanceOf } from '../ebs/types.js';
import { type Decision, done, update, wait } from '../reconcile/decision.js';
import type { Observed } from '../reconcile/observed.js';
import { equal } from '../util/equal.js';
import { CONSISTENCY_WINDOW_MS, type Instant } from '../util/time.js';
import { foreignAttachments } from './attachments.js';
import type { Disk } from './record.js';

export function liveVolume(volumeId: string, seen: Observed): SeenVolume | undefined {
  const volume = seen.volume(volumeId);
  return volume && !isGoing(volume) ? volume : undefined;
}

/** For steps that come after `planLook` has found the volume. */
export function presentVolume(disk: Disk, seen: Observed): SeenVolume {
  const volume = seen.volume(disk.volumeId);
  if (!volume) throw new Error(`A step was planned for ${disk.volumeId}, which DescribeVolumes did not return.`);
  return volume;
}

export const isHandedOver = (volume: SeenVolume, seen: Observed): boolean =>
  volume.tags[TAG.deployment] === seen.settings.deployment;

/** R5: only misses that span the settling time mean that it is gone. */
const hasVanished = (disk: Disk, now: Instant): boolean =>
  disk.missingSince !== undefined &&
  // R5: one miss means nothing. Mutation: drop.
  now >= disk.missingSince + CONSISTENCY_WINDOW_MS;

function learned(disk: Disk, volume: SeenVolume, now: Instant): Partial<Disk> {
  const foreign = foreignAttachments(disk, volume);
  const holder = volume.attachments[0];
  // Around a modification of ours, reads may show either side of it. A size never goes down.
  const mayBeStale = disk.modify && (disk.modify.state !== 'applied' || now < disk.modify.visibleBy);
  const sizeGiB = Math.max(volume.sizeGiB, disk.performance.sizeGiB);
  return {
    missingSince: undefined,
    features: volume.features,
    performance: mayBeStale ? disk.performance : { ...performanceOf(volume), sizeGiB },
    attachedTo: holder && { instanceId: holder.instanceId, device: holder.device },
    ...(foreign.length > 0 && {
      foreignAttachAt: Math.max(disk.foreignAttachAt ?? 0, ...foreign.map((each) => each.attachedAt)),
      contents: disk.contents === 'data' ? 'data' : 'attachedRaw',
      // The consent was for what the volume held before.
      formatConsentAt: undefined,
    }),
  };
}

/** Keeps the disk up to date with what EC2 shows. It is done when the volume is in view, or has vanished. */
export function planRefresh(disk: Disk, seen: Observed, now: Instant): Decision<Disk> {
  const volume = liveVolume(disk.volumeId, seen);
  if (volume) {
    const news = learned(disk, volume, now);
    const isKnown = (Object.keys(news) as (keyof Disk)[]).every((field) => equal(news[field], disk[field]));
    return isKnown ? done() : update({ ...disk, ...news });
  }
  if (disk.missingSince === undefined) return update({ ...disk, missingSince: now });
  if (hasVanished(disk, now)) return done();
  return wait('VolumeNotVisible', `EC2 does not show ${disk.volumeId}. DescribeVolumes can lag, so we keep checking.`, {
    by: disk.missingSince + CONSISTENCY_WINDOW_MS,
  });
}

/** A read that shows no attachment may predate one that someone else made in the last few minutes. */
export function planQuiet(disk: Disk, now: Instant): Decision<never> {
  const quietAt = (disk.foreignAttachAt ?? -Infinity) + CONSISTENCY_WINDOW_MS;
  if (now >= quietAt) return done();
  const message = `Someone attached ${disk.volumeId} a moment ago. DescribeVolumes can lag, so we wait before we trust that the volume is detached.`;
  return wait('Settling', message, { until: quietAt });
}

export function handOverMessage(volumeId: string, seen: Observed): string {
  const tag = `Key=${TAG.deployment},Value=${seen.settings.deployment}`;
  return `${volumeId} does not carry this deployment's tag, so we may not change it. To hand it over, run: aws ec2 create-tags --resources ${volumeId} --tags ${tag}`;
}

export function isUsable(volumeId: string, seen: Observed): boolean {
  const volume = liveVolume(volumeId, seen);
  return volume !== undefined && volume.state !== 'error';
}

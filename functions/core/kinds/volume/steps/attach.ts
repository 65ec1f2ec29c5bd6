import { type Attach, sentDetach } from '../../../disk/attach-record.js';
import {
  attachAt,
  avoidingDevice,
  foreignAttachments,
  isBeingUndone,
  seenAs,
  steadyAttachment,
  withAttach,
} from '../../../disk/attachments.js';
import { hibernated, isOptedIn, notOptedIn } from '../../../disk/instances.js';
import { ABSENT_MS } from '../../../disk/pulled.js';
import type { Disk } from '../../../disk/record.js';
import { presentVolume } from '../../../disk/refresh.js';
import type { SeenInstance } from '../../../ebs/seen.js';
import { act, type Decision, done, fail, retryKey, update, wait } from '../../../reconcile/decision.js';
import type { Observed } from '../../../reconcile/observed.js';
import { hash } from '../../../util/equal.js';
import { CONSISTENCY_WINDOW_MS, type Instant, MINUTE, SECOND } from '../../../util/time.js';
import { moveRemedy } from '../advice/migration-checks.js';
import { memberOf, type Volume } from '../model/record.js';
import { onDisk } from './on-disk.js';

/** Most attaches take seconds. One that takes this long usually has a device name that the guest OS never freed. */
const STUCK_MS = 90 * SECOND;

const ORDINAL_REMEDY = ". Or move the ordinal's other volumes to its zone";

const letters = (from: string, to: string): string[] =>
  Array.from({ length: to.charCodeAt(0) - from.charCodeAt(0) + 1 }, (_, index) =>
    String.fromCharCode(from.charCodeAt(0) + index),
  );
const ADVISED = letters('f', 'p').map((letter) => `/dev/sd${letter}`);
const FURTHER = letters('a', 'd').flatMap((first) => letters('a', 'x').map((second) => `/dev/xvd${first}${second}`));

/** On Xen, `sdf` and `xvdf` are one device. */
const slot = (device: string): string => device.replace(/^(\/dev\/)?(sd|xvd)/, '').replace(/\d+$/, '');

function freeDevice(disk: Disk, host: SeenInstance): string | undefined {
  const taken = new Set(Object.keys(host.devices).map(slot));
  const free = (device: string) => !taken.has(slot(device));
  const untried = (device: string) => free(device) && !disk.badDevices.includes(`${host.id}:${device}`);
  const names = [ADVISED.filter(untried), FURTHER.filter(untried), ADVISED.filter(free)].find(
    (each) => each.length > 0,
  );
  // Volumes that attach to one host in the same pass see the same free names. The hash spreads them over those names.
  return names?.[hash(disk.volumeId) % names.length];
}

function notReady(instanceId: string, host: SeenInstance | undefined): Decision<Disk> {
  if (host?.state === 'hibernated') return hibernated(instanceId);
  const reason = host?.state === 'pending' ? 'Attaching' : 'HostNotReady';
  return wait(reason, `${instanceId} is ${host?.state ?? 'not shown by EC2'}.`);
}

function planUnfinished(disk: Disk, attach: Attach, volume: Volume, seen: Observed, now: Instant): Decision<Disk> {
  const { volumeId } = disk;
  const { instanceId, device } = attach;
  const retry = retryKey({ type: 'AttachVolume', instanceId });
  const attaching = wait('Attaching', `Attaching ${volumeId} to ${instanceId}.`);
  const attachment = seenAs(attach, presentVolume(disk, seen));
  if (attachment?.state === 'attaching') {
    // An AttachVolume that got no answer may have begun long after we sent it.
    if (now < Math.max(attach.at, attachment.attachedAt) + STUCK_MS) return attaching;
    const subject = withAttach(avoidingDevice(disk, instanceId, device), { ...attach, isStuck: true }, now);
    const message = `${volumeId} is stuck attaching to ${instanceId} as ${device}. We detach it and try another device name. The instance may have no free slot.`;
    return fail('AttachStuck', message, { retry, subject });
  }
  if (attachment?.state === 'busy') {
    return wait(
      'DetachStuck',
      `Someone is detaching ${volumeId}, which is still mounted on ${instanceId}. Unmount it there.`,
    );
  }
  if (attachment)
    return wait('Detaching', `Someone is detaching ${volumeId} from ${instanceId}. We attach it again afterwards.`);
  if (attach.absentSince === undefined) return update(withAttach(disk, { ...attach, absentSince: now }, now));
  if (now < attach.absentSince + ABSENT_MS) {
    // If AttachVolume got no answer, `retry` keeps that error in the status.
    return { ...attaching, by: attach.absentSince + ABSENT_MS, ...(attach.unknownUntil !== undefined && { retry }) };
  }

  const answeredBefore = attach.absentSince < attach.at + ABSENT_MS && attach.unknownUntil === undefined;
  if (answeredBefore && (volume.backoffs[retry]?.retryAt ?? 0) < attach.at) {
    const cause = volume.failureCause ?? `Check that the role may use the KMS key ${disk.kmsKeyId ?? 'of the volume'}.`;
    return fail(
      'AttachStuck',
      `EC2 accepted AttachVolume of ${volumeId} to ${instanceId}, but shows no attachment. ${cause}`,
      { retry },
    );
  }
  if (disk.badDevices.includes(`${instanceId}:${device}`)) {
    // The guest OS can keep a device name after a forced detach. We give this attach up, and the
    // next uses another name.
    return update(withAttach(disk, { ...attach, isStuck: true }, now));
  }
  const host = seen.instance(instanceId);
  if (host?.state === 'hibernated' || host?.state === 'stopping') return notReady(instanceId, host);
  if (host && !isOptedIn(host, seen)) return notOptedIn(instanceId, seen);
  // We reuse the device name, so that if the earlier AttachVolume takes effect instead, it still matches our record.
  return act({ type: 'AttachVolume', volumeId, instanceId, device });
}

export const planAttach = onDisk((disk, volume, seen, now) => {
  if (!volume.host) return done();
  const { volumeId } = disk;
  const { instanceId } = volume.host;
  const actual = presentVolume(disk, seen);
  const attach = attachAt(disk, instanceId);
  if (steadyAttachment(disk, actual, instanceId, now)) {
    return attach?.absentSince === undefined
      ? done()
      : update(withAttach(disk, { ...attach, absentSince: undefined }, now));
  }

  const unknownUntil = (attach && sentDetach(attach)?.unknownUntil) ?? 0;
  if (now < unknownUntil) {
    const message = `DetachVolume of ${volumeId} from ${instanceId} got no answer and may still take effect, so we wait before attaching again.`;
    return wait('Settling', message, { until: unknownUntil });
  }
  // No step detaches someone else's attachment from the host that the volume is meant for, so we have to report it.
  const unfinished = foreignAttachments(disk, actual).find((each) => each.instanceId === instanceId);
  if (unfinished && now >= unfinished.attachedAt + CONSISTENCY_WINDOW_MS) {
    const message = `Someone else's attachment of ${volumeId} to ${instanceId} is ${unfinished.state}. If that does not change, detach the volume there.`;
    return wait('ForeignAttachment', message);
  }
  // `planDetachForHost` frees the volume and decides how soon we check again, so this wait can be long.
  const waiting = wait('Attaching', `Waiting for ${volumeId} to become available.`, { until: now + MINUTE });
  if (disk.attaches.some((each) => each.end.state === 'open' && (each !== attach || isBeingUndone(each))))
    return waiting;
  if (attach && !isBeingUndone(attach)) {
    const elsewhere = actual.attachments.some((each) => each !== seenAs(attach, actual));
    return elsewhere ? waiting : planUnfinished(disk, attach, volume, seen, now);
  }
  if (actual.attachments.length > 0) return waiting;
  // This read is older than the read by which we bound the volume. That newer read may have shown a failed create.
  if (actual.state === 'creating') return wait('Creating', `EC2 is creating ${volumeId}.`);

  const host = seen.instance(instanceId);
  if (host?.state !== 'running' && host?.state !== 'stopped') return notReady(instanceId, host);
  if (!isOptedIn(host, seen)) return notOptedIn(instanceId, seen);
  if (host.zone !== disk.zone) {
    const move = moveRemedy(volume, disk, host.zone, seen);
    const remedy = memberOf(volume) ? `${move.replace(/\.$/, '')}${ORDINAL_REMEDY}` : move;
    return wait('ZoneMismatch', `${instanceId} is in ${host.zone}, and the volume is in ${disk.zone}. ${remedy}`);
  }
  const device = freeDevice(disk, host);
  if (!device) return wait('AttachmentLimit', `${instanceId} has no free device name. Detach a volume from it.`);
  return act({ type: 'AttachVolume', volumeId, instanceId, device });
});

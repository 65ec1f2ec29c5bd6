import type { SeenAttachment } from '../ebs/seen.js';
import { act, type Decision, done, noLaterThan, retryKey, update, wait } from '../reconcile/decision.js';
import type { Observed } from '../reconcile/observed.js';
import { CONSISTENCY_WINDOW_MS, type Instant, MINUTE, SECOND } from '../util/time.js';
import {
  describeHolder,
  detachAcceptedAt,
  foreignAttachments,
  isBeingUndone,
  seenAs,
  withAttach,
} from './attachments.js';
import { planDetectPull } from './pulled.js';
import type { Attach, Consent, Disk } from './record.js';
import { presentVolume } from './refresh.js';
import { planTellSharers, planUnmount, planUnmountInPlace, withoutMount } from './unmount.js';

export interface DetachTerms {
  /** The one host that may keep the volume. */
  keep?: string;
  /** Someone else's attachment is not in our way. */
  tolerateForeign?: boolean;
  consent?: Consent;
  forceAfterMs?: number;
  /** What comes next is unsafe if a stale read only makes the volume look detached. */
  needCertainty: boolean;
  /** The commands by which a person consents. */
  remedies: { foreign: string; force: string };
}

/** Even with consent to force, the gentle way gets this long first. */
const GENTLE_MS = 30 * SECOND;
const DETACH_OVERDUE_MS = MINUTE;

/** Whether the host has yet to let go, so that we cannot ask EC2 for an ordinary detach. */
function isHostInTheWay(disk: Disk, { instanceId }: Attach, since: Instant, seen: Observed, now: Instant): boolean {
  const state = seen.instance(instanceId)?.state;
  if (state === 'shutting-down' || state === 'stopping' || state === 'hibernated') return true;
  return disk.mount?.instanceId === instanceId && !(state === 'stopped' && now >= since + GENTLE_MS);
}

/** `forceDetachAfter` is the time that a host gets to let go. Time in which EC2 takes no detach is not the host's. */
function forceAt(
  disk: Disk,
  attach: Attach,
  since: Instant,
  terms: DetachTerms,
  seen: Observed,
  now: Instant,
): Instant {
  const { consent, forceAfterMs } = terms;
  const consented =
    // R10: force needs its own consent. Mutation: use consent.
    consent?.force &&
    // R10: a consent to force covers no later attach. Mutation: drop.
    attach.at <= consent.at
      ? since + GENTLE_MS
      : Infinity;
  if (forceAfterMs === undefined) return consented;
  const waitingSince = isHostInTheWay(disk, attach, since, seen, now) ? since : detachAcceptedAt(attach);
  return Math.min(consented, (waitingSince ?? Infinity) + forceAfterMs);
}

const detach = (disk: Disk, { instanceId }: Attach, force: boolean): Decision<Disk> =>
  act({ type: 'DetachVolume', volumeId: disk.volumeId, instanceId, force });

/** Gets the filesystem off the host. It is done when a detach can no longer lose a write. */
function planLetGo(disk: Disk, attach: Attach, since: Instant, seen: Observed, now: Instant): Decision<Disk> {
  const host = seen.instance(attach.instanceId);
  if (host?.state === 'shutting-down' || host?.state === 'stopping') {
    return wait('HostNotReady', `${host.id} is ${host.state}, and may still be writing to ${disk.volumeId}.`);
  }
  if (disk.mount?.instanceId !== attach.instanceId) return done();
  // "Stopped" can be a stale read, so the agent gets its chance to say otherwise first.
  if (host?.state === 'stopped' && now >= since + GENTLE_MS) return done();
  const unmount = planUnmount(disk, seen, now);
  return host?.state === 'stopped' ? noLaterThan(unmount, since + GENTLE_MS) : unmount;
}

/** No read shows this attach. That proves little while a read could still be older than the attach itself. */
function planAbsent(disk: Disk, attach: Attach, terms: DetachTerms, seen: Observed, now: Instant) {
  if (attach.certain || (attach.goneAt !== undefined && !terms.needCertainty)) return done();
  const gone = { ...attach, goneAt: attach.goneAt ?? now };
  if (now >= attach.at + CONSISTENCY_WINDOW_MS || seen.instance(attach.instanceId)?.state === 'terminated') {
    return update(withAttach(disk, { ...gone, certain: true }, now));
  }
  if (!attach.detach) return undefined;
  if (attach.goneAt === undefined) return update(withAttach(disk, gone, now));
  // EC2's refusal of a second detach is proof, and quicker than waiting out the settling time.
  return now >= attach.detach.at + SECOND ? detach(disk, attach, false) : wait('Detaching', 'Confirming the detach.');
}

function planUndo(disk: Disk, attach: Attach, terms: DetachTerms, seen: Observed, now: Instant): Decision<Disk> {
  const { volumeId } = disk;
  const { instanceId, doubtUntil, releasingSince } = attach;
  // R9: an attach in doubt is not undone. Mutation: never.
  if (doubtUntil !== undefined && now < doubtUntil) {
    const message = `Our attach of ${volumeId} to ${instanceId} got no answer and may yet land, so we wait before undoing it.`;
    return wait('Settling', message, { until: doubtUntil });
  }
  const attachment = seenAs(attach, presentVolume(disk, seen));
  const absent = attachment ? undefined : planAbsent(disk, attach, terms, seen, now);
  if (absent) return absent;
  if (attach.certain) {
    // No read is that stale, so it never left.
    if (now >= (attach.goneAt ?? now) + CONSISTENCY_WINDOW_MS) {
      return update(withAttach(disk, { ...attach, certain: undefined, goneAt: undefined }, now));
    }
    return wait('Detaching', `EC2 still shows ${volumeId} on ${instanceId}, which it has left.`);
  }
  if (releasingSince === undefined) return update(withAttach(disk, { ...attach, releasingSince: now }, now));

  const notBegun = attachment?.state === 'attached' || attachment?.state === 'attaching';
  const isUnanswered = attach.detach !== undefined && detachAcceptedAt(attach) === undefined;
  if (attach.detach && isUnanswered && attachment && !notBegun) {
    return update(withAttach(disk, { ...attach, detach: { ...attach.detach, acceptedAt: attach.detach.at } }, now));
  }

  const force = forceAt(disk, attach, releasingSince, terms, seen, now);
  if (now >= force && !attach.detach?.force) return detach(disk, attach, true);
  const by = now < force && Number.isFinite(force) ? force : undefined;
  const stuck = `To detach it by force, which can lose writes, run: ${terms.remedies.force}`;
  // While EC2 has taken no detach, the status keeps saying what it answered instead.
  const retry = isUnanswered ? retryKey({ type: 'DetachVolume', instanceId }) : undefined;
  const detaching = { ...wait('Detaching', `Detaching ${volumeId} from ${instanceId}.`, { by }), retry };
  const begunAt = detachAcceptedAt(attach) ?? attach.detach?.firstAt;
  if (begunAt !== undefined && attachment?.state !== 'busy' && now < begunAt + DETACH_OVERDUE_MS) return detaching;
  // EC2 would detach at once, whoever mounted it, and the host would resume with a disk that has changed under it.
  if (!attach.detach?.force && seen.instance(instanceId)?.state === 'hibernated') {
    const cause = `${instanceId} is hibernated, and may have ${volumeId} mounted in its saved memory.`;
    return wait('HostNotReady', `${cause} Start or terminate the instance. ${stuck}`, { by });
  }
  // R10: an unmount comes first. Mutation: never.
  if (!attach.detach || disk.mount?.instanceId === instanceId) {
    const letGo = planLetGo(disk, attach, releasingSince, seen, now);
    if (letGo.type === 'fail') return { ...letGo, message: `${letGo.message} ${stuck}` };
    if (letGo.type !== 'done') return noLaterThan(letGo, by);
  }
  if (!attach.detach) return noLaterThan(detach(disk, attach, false), by);

  if (notBegun && now >= attach.detach.at + DETACH_OVERDUE_MS) return detach(disk, attach, attach.detach.force);
  if (isUnanswered) return noLaterThan(detaching, notBegun ? attach.detach.at + DETACH_OVERDUE_MS : undefined);
  const remedy = attach.detach.force ? 'Force did not free it: stop the instance.' : `Unmount it there. ${stuck}`;
  return wait('DetachStuck', `${volumeId} does not come off ${instanceId}. ${remedy}`, { by });
}

function planForeign(disk: Disk, attachment: SeenAttachment, terms: DetachTerms, seen: Observed, now: Instant) {
  const { instanceId, device, attachedAt } = attachment;
  const held = `${disk.volumeId} is attached to ${describeHolder(attachment)}`;
  if (!instanceId || !device) return wait('ForeignAttachment', `${held}, which alone can detach it.`);
  // R10: anyone else's attach needs consent. Mutation: never.
  // R10: a consent ends the block. Mutation: always.
  if (
    !terms.consent?.foreign ||
    // R10: a consent covers no later attach. Mutation: drop.
    attachedAt > terms.consent.at
  ) {
    return wait(
      'ForeignAttachment',
      `${held}, and we did not attach it. Detach it there, or run: ${terms.remedies.foreign}`,
    );
  }
  const host = seen.instance(instanceId);
  if (!host) return wait('HostNotFound', `${held}, which EC2 does not show, so it may be that host's root volume.`);
  if (host.rootDevice === device) {
    return wait('RootVolume', `${held} as its root volume, which we never detach. Terminate the instance first.`);
  }
  const note = { reason: 'Consented', message: `Taking it off ${instanceId}, as a person asked.` };
  return update(withAttach(disk, { instanceId, device, at: attachedAt }, now), { note });
}

/** Takes the volume off every host but `keep`: ours we undo, and anyone else's blocks us until a person consents (R10). */
export function planDetach(disk: Disk, terms: DetachTerms, seen: Observed, now: Instant): Decision<Disk> {
  const pulled = planDetectPull(disk, seen, now);
  if (pulled.type !== 'done') return pulled;
  const told = planTellSharers(disk, seen);
  if (told.type !== 'done') return told;
  const volume = presentVolume(disk, seen);
  for (const attach of disk.attaches) {
    if (attach.instanceId === terms.keep && !isBeingUndone(attach)) {
      if (attach.releasingSince === undefined) continue;
      return update(withAttach(disk, { ...attach, releasingSince: undefined }, now));
    }
    // A detach names only the instance, so it would pull whatever someone else has attached there since.
    const newer = foreignAttachments(disk, volume).find((each) => each.instanceId === attach.instanceId);
    if (newer && (attach.doubtUntil ?? 0) <= now) {
      const undoneSince = attach.detach?.firstAt ?? attach.releasingSince ?? Infinity;
      const hasEnded = attach.goneAt === undefined && newer.attachedAt > undoneSince;
      if (hasEnded) return update(withAttach(disk, { ...attach, goneAt: now }, now));
      continue;
    }
    const undo = planUndo(disk, attach, terms, seen, now);
    if (undo.type !== 'done') return undo;
  }

  for (const attachment of foreignAttachments(disk, volume)) {
    if (terms.keep !== undefined && attachment.instanceId === terms.keep) continue;
    const consented = terms.consent?.foreign && attachment.attachedAt <= terms.consent.at;
    if (consented || !terms.tolerateForeign) return planForeign(disk, attachment, terms, seen, now);
  }

  const mountedOn = disk.mount?.instanceId;
  if (!mountedOn || mountedOn === terms.keep) return done();
  const stillThere = volume.attachments.some((each) => each.instanceId === mountedOn);
  return stillThere ? planUnmountInPlace(disk, seen, now) : update(withoutMount(disk));
}

import { type Decision, fail, update, wait, within } from '../decision.js';
import { attachAt, steadyAttachment } from '../disk/attachments.js';
import { askHost, commandKey, refused } from '../disk/command.js';
import { liveVolume, presentVolume } from '../disk/look.js';
import { planUnmount } from '../disk/unmount.js';
import type { Reason } from '../reasons.js';
import type { Disk } from '../records/disk.js';
import type { Volume } from '../records/volume.js';
import { type Instant, SETTLING_MS } from '../time.js';
import { isEnding, reviewHost } from '../volume/hosts.js';
import { effectiveSpec } from '../volume/spec.js';
import type { Observed } from '../world.js';
import {
  atStage,
  giveUp,
  type Migrating,
  readySuccessor,
  type Successor,
  successorName,
  switchTo,
  UNWATCHED_MS,
} from './successor.js';

type Shrinking = Migrating<'shrink'>;

/** The host will get over these. Anything else ends the shrink, and the original goes back in service. */
const PASSING: Reason[] = ['HostLocked', 'StaleCommand', 'DeviceNotFound', 'AgentUnreachable'];

function planCopy(
  volume: Shrinking,
  successor: Successor,
  device: string,
  seen: Observed,
  now: Instant,
): Decision<Volume> {
  const { disk, migration } = volume;
  const { instanceId, successorOnHost } = migration;
  const successorDevice = successor.disk.attachedTo?.device;
  if (!successorOnHost) {
    // The copy formats it, and a probe would not find what someone has written to the raw device.
    if (successor.disk.foreignAttachAt)
      return giveUp(volume, `Someone attached the new volume ${successor.disk.volumeId}.`);
    if (!successorDevice) return giveUp(volume, 'The new volume is not attached.');
    const pair = { successorId: successor.disk.volumeId, successorDevice };
    return update(atStage({ ...volume, migration: { ...migration, successorOnHost: pair } }, 'copying', now));
  }

  const operation = migration.stage === 'cutover' ? 'cutover' : 'copy';
  const request = { operation, volumeId: disk.volumeId, device, ...successorOnHost } as const;
  const answer = askHost(disk, instanceId, request, seen, now);
  const withDisk = (changed: Disk): Shrinking => ({ ...volume, disk: changed });
  if (answer.type !== 'report') return within(answer, withDisk);

  const { report } = answer;
  const idle = withDisk(answer.disk);
  if (!report.ok) {
    if (PASSING.includes(report.reason)) return within(refused(answer.disk, instanceId, request, report), withDisk);
    // After a reboot, nobody knows what was written where.
    if (report.reason === 'Rebooted') {
      // R14: the engine starts over after a reboot. Mutation: first return update(atStage(idle, 'switching', now)).
      return update(atStage(idle, 'copying', now), { note: report });
    }
    return giveUp(idle, `${report.reason}: ${report.message}`);
  }
  if (report.stage === 'copied' || report.stage === 'verified') {
    const next = { ...atStage(idle, report.stage === 'copied' ? 'cutover' : 'switching', now), setbacks: undefined };
    return update(next, { note: { reason: 'Migrating', message: `The new volume is ${report.stage}.` } });
  }

  // Asking again backs off, except while the services are stopped and every second counts.
  const stopped = operation === 'cutover';
  const subject = {
    ...idle,
    migration: { ...migration, percent: report.percent },
    ...(stopped && { setbacks: undefined }),
  };
  const share = report.percent === undefined ? '' : `, ${Math.round(report.percent)}%`;
  const progress = `${report.stage ?? 'copying'}${share}`;
  const message = `Shrinking to ${migration.sizeGiB} GiB: ${progress}. Its services ${stopped ? 'are stopped' : 'still run'}.`;
  return fail('Migrating', message, { retry: commandKey(instanceId, request), excused: true, subject });
}

/** The original stays read-only and disarmed from verification until it is unmounted, so the copy stays true. */
function planSwitch(volume: Shrinking, successor: Successor, seen: Observed, now: Instant): Decision<Volume> {
  if (!volume.disk.mount) return switchTo(volume, successor, seen, now);
  const unmount = planUnmount(volume.disk, seen, now);
  // Trying again would keep the services down, and could miss a write that was made in between.
  if (unmount.type === 'fail' && !PASSING.includes(unmount.reason)) {
    return giveUp({ ...volume, disk: unmount.subject ?? volume.disk }, `${unmount.reason}: ${unmount.message}`);
  }
  return within(unmount, (disk) => ({ ...volume, disk }));
}

/** A copy can take hours, and a host's replacement must not wait for it. A set reviews its members' hosts itself. */
function isHostLeaving(volume: Shrinking, seen: Observed, now: Instant): boolean {
  const { host, member, migration } = volume;
  if (host?.instanceId !== migration.instanceId) return true;
  return !member && 'over' in reviewHost(host, effectiveSpec(volume).attach ?? {}, seen, now);
}

/** R18: the original is gone. If the copy was verified, and nothing can have been written since, the copy takes over. */
export function planShrinkWithoutOriginal(
  volume: Shrinking,
  seen: Observed,
  now: Instant,
): Decision<Volume> | undefined {
  const { disk, migration, leaving } = volume;
  const { stage, stageSince, requestedAt, instanceId, successorOnHost, ending } = migration;
  if (stage !== 'switching' || !successorOnHost) return undefined;
  const visited = (disk.foreignAttachAt ?? 0) > requestedAt;
  if (visited || (disk.missingSince ?? now) > stageSince + UNWATCHED_MS) return undefined;
  // An abort, which puts the original back in service, is preceded by this mark on our attach.
  const attach = attachAt(disk, instanceId);
  if ((ending || leaving) && (!attach || attach.releasingSince !== undefined)) return undefined;

  // It need not be `Ready`: its host may have gone with the original.
  const successor = seen.record('Volume', successorName(volume, migration));
  if (!successor?.disk || successor.lost) return undefined;
  if (successor.intent || !liveVolume(successor.disk.volumeId, seen))
    return wait('Migrating', 'Preparing the new volume.');
  return switchTo(volume, { ...successor, disk: successor.disk }, seen, now);
}

export function planShrink(volume: Shrinking, seen: Observed, now: Instant): Decision<Volume> {
  const { disk, migration } = volume;
  const { instanceId, sizeGiB, stage } = migration;
  const source = presentVolume(disk, seen);
  if (source.attachments.some((each) => each.instanceId !== instanceId && each.attachedAt > migration.requestedAt)) {
    return giveUp(volume, `Someone attached ${disk.volumeId} to another instance.`);
  }
  const host = seen.instance(instanceId);
  if (host && (isEnding(host) || host.state === 'stopped')) return giveUp(volume, `${instanceId} is ${host.state}.`);
  if (isHostLeaving(volume, seen, now)) return giveUp(volume, `${instanceId} is no longer its host.`);

  const attach = { instance: instanceId, forceDetachAfter: effectiveSpec(volume).attach?.forceDetachAfter };
  const successor = readySuccessor(volume, { zone: disk.zone, sizeGiB, attach }, seen, now);
  if (!('kind' in successor)) return successor;
  if (stage === 'switching') {
    // Only its host keeps the original read-only, so the copy is true only while the original has not left it.
    const onHost = source.attachments.find((each) => each.instanceId === instanceId);
    const mayHaveChanged = onHost
      ? onHost.attachedAt > migration.stageSince
      : now > migration.stageSince + UNWATCHED_MS;
    if (mayHaveChanged)
      return giveUp(volume, `${disk.volumeId} has been off ${instanceId} since its copy was verified.`);
    return planSwitch(volume, successor, seen, now);
  }
  const attached = steadyAttachment(disk, source, instanceId, now) || now < migration.requestedAt + SETTLING_MS;
  if (!disk.mount || !attached) return giveUp(volume, `${disk.volumeId} is no longer mounted on ${instanceId}.`);
  return planCopy(volume, successor, disk.mount.device, seen, now);
}

// A confirmed mount can stop working without EC2 telling us: the host's root volume is replaced, a person unmounts the
// volume, or a service dies. The audit samples each host about once an hour, and this file decides what to do next.

import { effectiveSpec } from '../../../api/effective-spec.js';
import { confirmedMount } from '../../../disk/mount-record.js';
import { awaitsRemount, volumesOn, withMountOutdated } from '../../../disk/restart.js';
import type { Sample, SampledVolume } from '../../../host/sampling.js';
import { done, update, wait } from '../../../reconcile/decision.js';
import type { Observed } from '../../../reconcile/observed.js';
import { dueAt, noted } from '../../../reconcile/record.js';
import { SCHEDULE_MINUTES } from '../../../reconcile/settings.js';
import { equal, hash } from '../../../util/equal.js';
import { HOUR, type Instant, MINUTE } from '../../../util/time.js';
import { mapDisk, type Volume, withDisk } from '../model/record.js';
import { onDisk } from './on-disk.js';
import { volumesSharingServices } from './shared-services.js';

/** An hour minus one audit interval, so that the repair also happens within the hour. */
const CHECK_EVERY_MS = HOUR - SCHEDULE_MINUTES.audit * MINUTE;

export interface MountToCheck extends SampledVolume {
  name: string;
  instanceId: string;
  path: string;
  /** We check such a mount at every audit, so that the record is `Ready` soon after a person has fixed the service. */
  hasDeadServices: boolean;
}

/** The volume's mount, if it should be in place and nothing of ours is about to change it. */
export function mountToCheck(volume: Volume): MountToCheck | undefined {
  const { name, disk, binding, lifecycle, isPaused, migration, intent } = volume;
  if (binding !== 'bound' || disk.mount?.state !== 'confirmed' || disk.command) return undefined;
  if (lifecycle.state !== 'active' || isPaused || migration || intent) return undefined;
  const { instanceId, device, path, services, confirmation } = disk.mount;
  const hasDeadServices = confirmation.deadServices !== undefined;
  return { name, volumeId: disk.volumeId, instanceId, device, path, services, hasDeadServices };
}

/**
 * Each host's period is offset by a hash of its id. That spreads a fleet over the audits, and needs no stored state.
 */
export function isCheckDue({ instanceId, hasDeadServices }: MountToCheck, lastAuditAt: Instant, now: Instant): boolean {
  const periodOf = (at: Instant) => Math.floor((at + hash(instanceId)) / CHECK_EVERY_MS);
  return hasDeadServices || periodOf(now) !== periodOf(lastAuditAt);
}

/** Returns the record after its host has reported the mount missing. The planner then sends the mount command again. */
export function withMountMissing(volume: Volume, instanceId: string, sentAt: Instant): Volume {
  const { disk } = volume;
  const mount = confirmedMount(disk);
  if (!disk || mountToCheck(volume)?.instanceId !== instanceId || (mount?.confirmation.at ?? sentAt) >= sentAt)
    return volume;
  const message = `${mount?.path} is no longer mounted on ${instanceId}, so we mount it again. To keep it unmounted, first run: ebsctl pause ${volume.name}`;
  return noted({ ...mapDisk(volume, withMountOutdated), due: dueAt(sentAt) }, 'MountMissing', message, sentAt);
}

/** The services that are waiting for another volume. That volume's own status says why it is not mounted. */
function servicesHeldBack(volume: Volume, instanceId: string, seen: Observed): string[] {
  const zone = volume.disk?.zone;
  return [...volumesSharingServices(volume, seen), ...volumesOn(instanceId, seen)]
    .filter(({ disk, migration }) => migration || (!confirmedMount(disk) && (disk?.zone ?? zone) === zone))
    .flatMap((other) => [...(effectiveSpec(other).mount?.services ?? []), ...(other.disk?.mount?.services ?? [])]);
}

/** The record after a check of its mount. It is the same object if nothing has changed. */
export function withCheck(
  volume: Volume,
  instanceId: string,
  sample: Sample | null,
  seen: Observed,
  sentAt: Instant,
): Volume {
  const { disk } = volume;
  const mount = confirmedMount(disk);
  if (!disk || !mount || mountToCheck(volume)?.instanceId !== instanceId) return volume;
  const { confirmation: confirmed } = mount;
  if (!sample?.paths.includes(mount.path)) return withMountMissing(volume, instanceId, sentAt);
  if (confirmed.at >= sentAt || awaitsRemount(disk)) return volume;

  const listed = mount.services?.filter((service) => sample.deadServices.includes(service)) ?? [];
  const heldBack = listed.length > 0 ? servicesHeldBack(volume, instanceId, seen) : [];
  const dead = listed.filter((service) => !heldBack.includes(service));
  const deadServices = dead.length > 0 ? dead : undefined;
  if (equal(deadServices, confirmed.deadServices)) return volume;
  const checked = { ...disk, mount: { ...mount, confirmation: { ...confirmed, deadServices } } };
  return { ...withDisk(volume, checked), due: dueAt(sentAt) };
}

/** Acts on what has become of a mount since the host confirmed it. */
export const planMountCheck = onDisk((disk, { name }, seen, now) => {
  if (disk.mount?.state !== 'confirmed') return done();
  const { instanceId, path, confirmation: confirmed } = disk.mount;
  const host = seen.instance(instanceId);
  if ((host?.rootAttachedAt ?? -Infinity) > (confirmed.askedAt ?? confirmed.at)) {
    const message = `${instanceId} has a new root volume, without our systemd units, so we set up ${path} again.`;
    return update(withMountOutdated(disk), { note: { reason: 'RootVolumeReplaced', message } });
  }
  if (!confirmed.deadServices || host?.state !== 'running') return done();
  // We do not restart the service: systemd has its own restart policy, and a person may have stopped it on purpose.
  const [first] = confirmed.deadServices;
  const cause = `${path} is mounted on ${instanceId}, but ${confirmed.deadServices.join(' and ')} ${confirmed.deadServices.length > 1 ? 'are' : 'is'} not running.`;
  const remedy = `"systemctl status ${first}" on the host says why. To start it, run: ebsctl retry ${name}`;
  return wait('ServiceFailed', `${cause} ${remedy}`, { until: now + HOUR });
});

import type { SeenInstance } from '../ebs/seen.js';
import { type Decision, done, update, wait } from '../reconcile/decision.js';
import type { Observed } from '../reconcile/observed.js';
import { keyOf, type RecordKey } from '../reconcile/records.js';
import type { Instant } from '../util/time.js';
import { askHost, refused } from './command.js';
import type { Disk } from './record.js';
import { volumesOn, withStoppedServices } from './restart.js';

/**
 * Forgets the mount. If a mount command may have succeeded without our hearing of it, the volume is no longer `blank`.
 */
export function withoutMount(disk: Disk): Disk {
  if (!disk.mount) return disk;
  const { instanceId, services } = disk.mount;
  const contents = disk.contents === 'blank' && disk.possibleMounts > 0 ? 'maybeMounted' : disk.contents;
  return withStoppedServices({ ...disk, mount: undefined, command: undefined, contents }, instanceId, services);
}

/**
 * Returns the members of sets to wake after an unmount, because the unmount has stopped services that they may share.
 * We leave other volumes to the audit: a person who removes a service's volumes one by one does not want the service
 * started in between.
 */
function membersOn(instanceId: string, seen: Observed): RecordKey[] | undefined {
  const staying = volumesOn(instanceId, seen).filter(
    ({ role, host }) => role.type === 'member' && host?.instanceId === instanceId,
  );
  return staying.length > 0 ? staying.map(keyOf) : undefined;
}

/** Such a host runs no SSM command until someone starts it. */
export const isPoweredOff = ({ state }: SeenInstance): boolean =>
  state === 'stopping' || state === 'stopped' || state === 'hibernated';

/**
 * Unmounts a volume that stays attached. A stopped host would mount the volume again when it boots, so we wait until
 * the host is running and can carry out the unmount.
 */
export function planUnmountInPlace(disk: Disk, seen: Observed, now: Instant): Decision<Disk> {
  const host = disk.mount && seen.instance(disk.mount.instanceId);
  if (!host || !isPoweredOff(host)) return planUnmount(disk, seen, now);
  return wait(
    'HostStopped',
    `${host.id} is ${host.state}. ${disk.mount?.path} will be unmounted when the instance runs again.`,
  );
}

export function planUnmount(disk: Disk, seen: Observed, now: Instant): Decision<Disk> {
  if (!disk.mount) return done();
  const { instanceId, device, path } = disk.mount;
  if (seen.instance(instanceId)?.state === 'terminated') return update(withoutMount(disk));

  const request = { operation: 'unmount', volumeId: disk.volumeId, device } as const;
  const answer = askHost(disk, instanceId, request, seen, now);
  if (answer.type !== 'report') return answer;
  if (!answer.report.ok) return refused(answer.disk, instanceId, request, answer.report);
  return update(withoutMount(answer.disk), {
    wake: membersOn(instanceId, seen),
    note: { reason: 'Unmounted', message: `Unmounted ${path} on ${instanceId}.` },
  });
}

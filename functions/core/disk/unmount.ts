import type { SeenInstance } from '../ebs/seen.js';
import { type Decision, done, update, wait } from '../reconcile/decision.js';
import { LINK } from '../reconcile/links.js';
import { type Observed, recordsOf } from '../reconcile/observed.js';
import { keyOf, type RecordKey, type Records } from '../reconcile/records.js';
import type { Instant } from '../util/time.js';
import { attachAt } from './attachments.js';
import { askHost, refused } from './command.js';
import type { Disk } from './record.js';

/** Forgets the mount. If one may have happened unconfirmed, the volume can no longer count as untouched. */
export function withoutMount(disk: Disk): Disk {
  if (!disk.mount) return disk;
  const { instanceId, services } = disk.mount;
  const stopped = services && { instanceId, services };
  const blank = disk.blank === 'untouched' && disk.possibleMounts !== undefined ? 'maybeMounted' : disk.blank;
  return { ...disk, mount: undefined, command: undefined, blank, stopped };
}

/** It is still mounted, but the host has to be asked again. */
export const withMountOutdated = (disk: Disk): Disk =>
  disk.mount?.confirmed
    ? { ...disk, mount: { ...disk.mount, confirmed: { ...disk.mount.confirmed, request: '' } } }
    : disk;

export const volumesOn = (instanceId: string, seen: Observed): Records['Volume'][] =>
  recordsOf(seen.links(LINK.host(instanceId)), seen).filter((each) => each !== undefined);

/** Those that the volume may have started there, even by a command whose outcome is yet to be stored. */
function servicesOn(instanceId: string, { disk, intent }: Records['Volume']): string[] {
  const sent =
    intent?.action.type === 'SendCommand' && intent.action.instanceId === instanceId && intent.action.request;
  return [
    ...((disk?.mount?.instanceId === instanceId && disk.mount.services) || []),
    ...(sent && sent.operation === 'mount' ? sent.services : []),
  ];
}

/**
 * Has the volumes that share a stopped service send their mounts again, which starts it. Their requests may not change
 * by themselves, since a volume can come and go between two looks of theirs.
 */
export function planTellSharers(disk: Disk, seen: Observed): Decision<Disk> {
  if (!disk.stopped) return done();
  const { instanceId, services } = disk.stopped;
  const attach = attachAt(disk, instanceId);
  // Under force, the services stop only as the disk is pulled.
  if (attach?.detach?.force && attach.goneAt === undefined) return done();
  const sharing = seen.instance(instanceId)?.state === 'terminated' ? [] : volumesOn(instanceId, seen);
  const also = sharing.flatMap((before) => {
    const { disk: theirs } = before;
    if (!theirs || theirs.volumeId === disk.volumeId) return [];
    if (!servicesOn(instanceId, before).some((each) => services.includes(each))) return [];
    return { before, after: { ...before, disk: { ...theirs, servicesStopped: true as const } } };
  });
  return update({ ...disk, stopped: undefined }, also.length > 0 ? { also } : {});
}

/**
 * The unmount has stopped services that a set's other members may share. Other volumes are left to the audit: a person
 * who takes a service's volumes away one by one does not want it started in between.
 */
function membersOn(instanceId: string, seen: Observed): RecordKey[] | undefined {
  const staying = volumesOn(instanceId, seen).filter(({ member, host }) => member && host?.instanceId === instanceId);
  return staying.length > 0 ? staying.map(keyOf) : undefined;
}

/** It runs no command until someone starts it. */
export const isPoweredOff = ({ state }: SeenInstance): boolean =>
  state === 'stopping' || state === 'stopped' || state === 'hibernated';

/** For a volume that stays attached: a stopped host mounts it again as it boots, so only the host can end that. */
export function planUnmountInPlace(disk: Disk, seen: Observed, now: Instant): Decision<Disk> {
  const host = disk.mount && seen.instance(disk.mount.instanceId);
  if (!host || !isPoweredOff(host)) return planUnmount(disk, seen, now);
  return wait('HostStopped', `${host.id} is ${host.state}. ${disk.mount?.path} is unmounted when it runs again.`);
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

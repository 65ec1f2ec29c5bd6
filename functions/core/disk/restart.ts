// Several volumes can share one service, such as a database with a data volume and a log volume. When one of them is
// unmounted or stops listing the service, the host stops the service. Only a mount command starts it again, so:
//
// 1. `announce`: the volume that stopped the service tells each other volume on that host that lists the service.
// 2. `remount`: each of those volumes marks its mount as outdated, and so sends its mount command again.
//
// The other volumes cannot notice the stop by themselves, because a volume can come and go between two of their plans.

import { type Decision, done, update } from '../reconcile/decision.js';
import { LINK } from '../reconcile/links.js';
import { type Observed, recordsOf } from '../reconcile/observed.js';
import type { Change, Records } from '../reconcile/records.js';
import { sentDetach } from './attach-record.js';
import { attachAt } from './attachments.js';
import { outdated } from './mount-record.js';
import type { Disk, Restart } from './record.js';

const withoutStep = ({ restarts }: Disk, step: Restart['step']): Restart[] =>
  restarts.filter((each) => each.step !== step);

/** Notes that this volume may have stopped the services, so that it later tells the volumes that share them. */
export function withStoppedServices(disk: Disk, instanceId: string, services: string[] | undefined): Disk {
  const others = withoutStep(disk, 'announce');
  return { ...disk, restarts: services ? [{ step: 'announce', instanceId, services }, ...others] : others };
}

export const withoutAnnouncement = (disk: Disk): Disk => ({ ...disk, restarts: withoutStep(disk, 'announce') });

export const awaitsRemount = ({ restarts }: Disk): boolean => restarts.some(({ step }) => step === 'remount');

/** The volume is still mounted, but the mount command has to be sent again. */
export const withMountOutdated = (disk: Disk): Disk =>
  disk.mount?.state === 'confirmed' ? { ...disk, mount: outdated(disk.mount) } : disk;

export const volumesOn = (instanceId: string, seen: Observed): Records['Volume'][] =>
  recordsOf(seen.links(LINK.host(instanceId)), seen).filter((each) => each !== undefined);

/** The services that the volume may have started on that host, even by a command whose outcome is not stored yet. */
function servicesOn(instanceId: string, { disk, intent }: Records['Volume']): string[] {
  const sent =
    intent?.action.type === 'SendCommand' && intent.action.instanceId === instanceId && intent.action.request;
  return [
    ...((disk?.mount?.instanceId === instanceId && disk.mount.services) || []),
    ...(sent && sent.operation === 'mount' ? sent.services : []),
  ];
}

export function planAnnounceRestart(disk: Disk, seen: Observed): Decision<Disk> {
  const stopped = disk.restarts.find((each) => each.step === 'announce');
  if (!stopped) return done();
  const { instanceId, services } = stopped;
  const attach = attachAt(disk, instanceId);
  // With a forced detach, the services stop only when the volume has left the host.
  if (attach && sentDetach(attach)?.force && attach.end.state === 'open') return done();

  const neighbours = seen.instance(instanceId)?.state === 'terminated' ? [] : volumesOn(instanceId, seen);
  const also = neighbours.flatMap((before): Change[] => {
    if (!before.disk || before.disk.volumeId === disk.volumeId) return [];
    if (!servicesOn(instanceId, before).some((each) => services.includes(each))) return [];
    const restarts: Restart[] = [...withoutStep(before.disk, 'remount'), { step: 'remount' }];
    return [{ before, after: { ...before, disk: { ...before.disk, restarts } } }];
  });
  return update(withoutAnnouncement(disk), also.length > 0 ? { also } : {});
}

export function planRemount(disk: Disk): Decision<Disk> {
  // A mount command that is under way may have run before the stop. We wait for its result, and then send another.
  if (!awaitsRemount(disk) || disk.command?.request.operation === 'mount') return done();
  return update({ ...withMountOutdated(disk), restarts: withoutStep(disk, 'remount') });
}

import { effectiveSpec, hasTarget } from '../../../api/effective-spec.js';
import { isDetaching } from '../../../disk/attach-record.js';
import { steadyAttachment } from '../../../disk/attachments.js';
import { askHost, refused } from '../../../disk/command.js';
import { isOptedIn } from '../../../disk/instances.js';
import { confirmedMount, unconfirmed } from '../../../disk/mount-record.js';
import { presentVolume } from '../../../disk/refresh.js';
import { done, update, wait } from '../../../reconcile/decision.js';
import { onDisk } from './on-disk.js';

export const planGrowFilesystem = onDisk((disk, volume, seen, now) => {
  const { volumeId } = disk;
  const { sizeGiB } = disk.performance;
  if (sizeGiB <= (disk.filesystemGiB ?? 0)) return done();

  const { mount, autoGrow, attach } = effectiveSpec(volume);
  // If the spec has no `mount`, we grow a filesystem only if `autoGrow` asks for that or the volume was imported.
  if (mount ? !confirmedMount(disk) : disk.mount || !(autoGrow || disk.origin === 'imported')) return done();
  const instanceId = hasTarget(attach) ? volume.host?.instanceId : disk.attachedTo?.instanceId;
  const device = instanceId && steadyAttachment(disk, presentVolume(disk, seen), instanceId, now)?.device;
  const isComingOff = disk.attaches.some(isDetaching);
  if (!instanceId || !device || isComingOff) return done();
  const host = seen.instance(instanceId);
  if (!mount && (host?.state !== 'running' || !isOptedIn(host, seen))) return done();
  if (host?.state !== 'running')
    return wait('HostStopped', `The filesystem will be grown when ${instanceId} runs again.`);

  const request = { operation: 'grow', volumeId, device, sizeGiB } as const;
  const answer = askHost(disk, instanceId, request, seen, now);
  if (answer.type !== 'report') return answer;
  const { report, disk: idle } = answer;
  const handled = { ...idle, filesystemGiB: sizeGiB, unsupportedLayout: undefined };
  if (report.ok) {
    const filesystem = report.filesystem && { ...report.filesystem, sampledAt: now };
    const note = { reason: 'FilesystemGrown', message: `The filesystem now fills the ${sizeGiB} GiB volume.` };
    return update({ ...handled, filesystem }, { note });
  }
  const note = { reason: report.reason, message: report.message };
  if (report.reason === 'UnsupportedLayout') return update({ ...handled, unsupportedLayout: report.message }, { note });
  if (report.reason !== 'NotMounted') return refused(idle, instanceId, request, report);
  if (!idle.mount) return update(handled, { note });
  return refused({ ...idle, mount: unconfirmed(idle.mount) }, instanceId, request, report);
});

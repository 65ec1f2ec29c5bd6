import { type Decision, done, update } from '../decision.js';
import type { Disk } from '../records/disk.js';
import type { Instant } from '../time.js';
import type { Observed } from '../world.js';
import { askHost, refused } from './command.js';

/** Forgets the mount. If one may have happened unconfirmed, the volume can no longer count as untouched. */
export const withoutMount = (disk: Disk): Disk =>
  disk.mount ? { ...disk, mount: undefined, command: undefined, blank: disk.blank && 'exposed' } : disk;

export function planUnmount(disk: Disk, seen: Observed, now: Instant): Decision<Disk> {
  if (!disk.mount) return done();
  const { instanceId, device, path } = disk.mount;
  if (seen.instance(instanceId)?.state === 'terminated') return update(withoutMount(disk));

  const request = { operation: 'unmount', volumeId: disk.volumeId, device } as const;
  const answer = askHost(disk, instanceId, request, seen, now);
  if (answer.type !== 'report') return answer;
  if (!answer.report.ok) return refused(answer.disk, instanceId, request, answer.report);
  return update(withoutMount(answer.disk), {
    note: { reason: 'Unmounted', message: `Unmounted ${path} on ${instanceId}.` },
  });
}

// While an edit is blocked, a volume stays mounted as it was. The services that it shares must be able to run on that.

import { effectiveSpec } from '../../../api/effective-spec.js';
import { attachAt } from '../../../disk/attachments.js';
import { confirmedPath } from '../../../disk/mount-record.js';
import type { Disk } from '../../../disk/record.js';
import { equal } from '../../../util/equal.js';
import type { Volume } from '../model/record.js';

/**
 * The volume's host. While the instance that its spec names cannot have it, the volume stays on the host that it is on.
 * We keep up its mount there, unless the edit also has a path or services that may be meant for the other host.
 */
export function hostToMountOn(volume: Volume, disk: Disk): string | undefined {
  if (volume.host) return volume.host.instanceId;
  const { attach, mount: declared } = effectiveSpec(volume);
  const { mount } = disk;
  if (!attach?.instance || !mount || mount.path !== declared?.path) return undefined;
  if (!equal(mount.services ?? [], declared.services ?? [])) return undefined;
  const ours = attachAt(disk, mount.instanceId);
  return !ours || ours.detach.state === 'notWanted' ? mount.instanceId : undefined;
}

/** From the path that each volume's spec declares to the path that it has on the host, until it has moved. */
export function pathsInPlace(volumes: Volume[], instanceId: string): Map<string, string> {
  const pairs = volumes.flatMap((volume): [string, string][] => {
    const [mount, declared] = [volume.disk?.mount, effectiveSpec(volume).mount];
    if (mount?.instanceId !== instanceId || !declared) return [];
    const actual = confirmedPath(mount);
    return actual === undefined ? [] : [[declared.path, actual]];
  });
  return new Map(pairs);
}

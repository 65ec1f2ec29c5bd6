// While an edit of its spec is blocked, a volume stays mounted where it was. This file finds that mount, so that
// services which also need other volumes can keep running on it.

import { effectiveSpec } from '../../../api/effective-spec.js';
import { attachAt } from '../../../disk/attachments.js';
import { confirmedPath } from '../../../disk/mount-record.js';
import type { Disk } from '../../../disk/record.js';
import { equal } from '../../../util/equal.js';
import type { Volume } from '../model/record.js';

/**
 * The host on which to mount the volume. If the spec names an instance that cannot take the volume, the volume stays on
 * its current host. We maintain the mount there, unless the edit also changed the path or the services, since those may
 * be meant for the new host.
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

/** Maps the path in each volume's spec to its actual path on the host. They differ until a change of path is done. */
export function pathsInPlace(volumes: Volume[], instanceId: string): Map<string, string> {
  const pairs = volumes.flatMap((volume): [string, string][] => {
    const [mount, declared] = [volume.disk?.mount, effectiveSpec(volume).mount];
    if (mount?.instanceId !== instanceId || !declared) return [];
    const actual = confirmedPath(mount);
    return actual === undefined ? [] : [[declared.path, actual]];
  });
  return new Map(pairs);
}

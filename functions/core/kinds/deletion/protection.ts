import { effectiveSpec } from '../../api/effective-spec.js';
import { DEFAULTS } from '../../api/spec.js';
import type { Disk } from '../../disk/record.js';
import type { Records } from '../../reconcile/records.js';
import { toMs } from '../../util/duration.js';

export function isRetained(
  volume: Pick<Records['Volume'], 'spec' | 'defaults'> & { disk?: Pick<Disk, 'origin'> },
): boolean {
  const imported = volume.spec.volumeId !== undefined || volume.disk?.origin === 'imported';
  // Only the volume's own manifest can make an imported volume deletable. A pool's default never can.
  return imported ? volume.spec.reclaimPolicy !== 'Delete' : effectiveSpec(volume).reclaimPolicy === 'Retain';
}

export const keepSnapshotMs = (volume: Records['Volume']): number =>
  toMs(effectiveSpec(volume).keepSnapshotFor ?? DEFAULTS.keepSnapshotFor);

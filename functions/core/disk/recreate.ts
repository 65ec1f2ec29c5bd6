import { VOLUME_TYPES } from '../ebs/types.js';
import type { Disk } from './record.js';

// R21: what would make a migration fail, or lose a setting, as far as it can be known before any service stops.

/** No spec can name these types, but CreateVolume takes their IOPS and throughput just as DescribeVolumes shows them. */
const ADAPTIVE_TYPES = ['gp3a', 'io2a'];

/** R22: why we cannot create a volume with all the settings of this one. Multi-Attach and TRIM are carried over. */
export function whyNotRecreate({
  volumeId,
  performance: { type },
  features,
}: Pick<Disk, 'volumeId' | 'performance' | 'features'>): string | undefined {
  if (features?.outpostArn) {
    return `${volumeId} belongs to the Outpost ${features.outpostArn}, and a volume that we create would be in the region.`;
  }
  if (features?.standbyZone) {
    return `${volumeId} is a Multi-AZ volume with a standby in ${features.standbyZone}, and a volume that we create would have none.`;
  }
  if ([...VOLUME_TYPES, ...ADAPTIVE_TYPES].includes(type)) return undefined;
  return `${volumeId} has the type ${type}, which this version does not know, so a volume that we create might lack its settings.`;
}

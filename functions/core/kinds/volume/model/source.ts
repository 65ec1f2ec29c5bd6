import { currentSnapshotId } from '../../snapshot/series-record.js';
import type { Volume } from './record.js';

/** The snapshot that the record's source has been resolved to. It takes precedence over `spec.fromSnapshot`. */
export function sourceSnapshotOf({ source }: Volume): string | undefined {
  if (source.from === 'volume') return source.snapshots && currentSnapshotId(source.snapshots);
  return source.from === 'spec' ? undefined : source.snapshotId;
}

/** The size of the backup or the volume that the record's volume is made from. */
export const sourceGiB = ({ source }: Volume): number => ('sizeGiB' in source ? source.sizeGiB : 0);

/** Whether the volume is made from a backup or another volume, which may have been taken while it was mounted. */
export const isCopyOfLiveData = ({ source }: Volume): boolean => source.from === 'backup' || source.from === 'volume';

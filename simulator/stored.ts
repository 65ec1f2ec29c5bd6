import type { StoredBackup } from '../functions/core/kinds/backup/stored.js';
import type { StoredBackupPolicy } from '../functions/core/kinds/backup-policy/stored.js';
import type { StoredDeletion } from '../functions/core/kinds/deletion/stored.js';
import type { StoredDrill } from '../functions/core/kinds/drill/stored.js';
import type { StoredPool } from '../functions/core/kinds/pool/stored.js';
import type { StoredSighting } from '../functions/core/kinds/sighting/stored.js';
import type { StoredSnapshot } from '../functions/core/kinds/snapshot/stored.js';
import type { StoredSweepPolicy } from '../functions/core/kinds/sweep-policy/stored.js';
import type { StoredTombstone } from '../functions/core/kinds/tombstone/stored.js';
import type { StoredCreate, StoredVolume } from '../functions/core/kinds/volume/model/stored.js';
import type { StoredVolumeSet } from '../functions/core/kinds/volume-set/stored.js';

// The simulator reads the table's rows as they are stored, and not through the codecs. A fault in a codec therefore
// cannot mislead the product and the checker in the same way.

export type Volume = StoredVolume;
export type Create = StoredCreate;
export type Deletion = StoredDeletion;
export type Backup = StoredBackup;
export type Drill = StoredDrill;
export type Pool = StoredPool;
export type VolumeSet = StoredVolumeSet;

export interface Records {
  Volume: Volume;
  Disposal: Deletion;
  Pool: Pool;
  VolumeSet: VolumeSet;
  SweepPolicy: StoredSweepPolicy;
  Sighting: StoredSighting;
  Tombstone: StoredTombstone;
  Snapshot: StoredSnapshot;
  Backup: Backup;
  BackupPolicy: StoredBackupPolicy;
  Drill: Drill;
}

export type RecordKind = keyof Records;
export type AnyRecord = Records[RecordKind];

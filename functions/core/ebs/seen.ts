import type { Instant } from '../util/time.js';
import type { Performance, Tags } from './types.js';

// What AWS said. Any of it may be up to the settling time old, and older than the read before it.

export interface SeenAttachment {
  /** Absent when an AWS service holds the volume. */
  instanceId?: string;
  device?: string;
  state: 'attaching' | 'attached' | 'detaching' | 'busy';
  attachedAt: Instant;
  deleteOnTermination: boolean;
}

/** Settings of a volume that no spec can name. Each is present only where it is not EC2's default. */
export interface Features {
  multiAttach?: true;
  trim?: 'enabled' | 'disabled';
  /** A Multi-AZ volume keeps a synchronous replica there. */
  standbyZone?: string;
  outpostArn?: string;
}

export interface SeenVolume extends Performance {
  /** Absent for an ordinary volume. */
  features?: Features;
  id: string;
  state: 'creating' | 'available' | 'in-use' | 'deleting' | 'deleted' | 'error';
  zone: string;
  encrypted: boolean;
  kmsKeyId?: string;
  /** The snapshot or volume that it was made from. */
  source?: string;
  createdAt: Instant;
  multiAttach: boolean;
  /** The AWS service that operates it, if one does. */
  managedBy?: string;
  attachments: SeenAttachment[];
  tags: Tags;
}

export interface SeenModification {
  volumeId: string;
  state: 'modifying' | 'optimizing' | 'completed' | 'failed';
  startedAt: Instant;
  target: Partial<Performance>;
  message?: string;
}

export interface SeenSnapshot {
  id: string;
  volumeId: string;
  state: 'pending' | 'completed' | 'error' | 'recoverable' | 'recovering';
  progress: string;
  kmsKeyId?: string;
  sizeGiB: number;
  startedAt: Instant;
  tags: Tags;
}

export interface SeenInstance {
  id: string;
  /** EC2 calls a `hibernated` instance stopped, but its filesystems are still mounted in its saved memory. */
  state: 'pending' | 'running' | 'stopping' | 'stopped' | 'hibernated' | 'shutting-down' | 'terminated';
  zone: string;
  launchedAt: Instant;
  rootDevice?: string;
  /** When its root volume was attached. A root volume replacement changes this, and leaves `launchedAt` as it was. */
  rootAttachedAt?: Instant;
  /** Device name to volume id. A name can be taken without showing here. */
  devices: Record<string, string>;
  tags: Tags;
}

/** `pending` includes a command that SSM does not know yet. `lost` ended without our script having reported. */
export type SeenCommand =
  { state: 'pending'; started?: true } | { state: 'finished'; output: string } | { state: 'lost'; message: string };

export const isGoing = (volume: Pick<SeenVolume, 'state'>): boolean =>
  volume.state === 'deleting' || volume.state === 'deleted';

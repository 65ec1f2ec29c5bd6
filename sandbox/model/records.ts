import type { InstanceStateName, VolumeState } from '@aws-sdk/client-ec2';
import type { Instant } from '../../functions/core/util/time.js';

// The model's truth. A record is replaced, never changed, so that a stale read can return an earlier one.

export const GIB = 2 ** 30;

export type Tags = Readonly<Record<string, string>>;

export type VolumeType = 'gp2' | 'gp3' | 'gp3a' | 'io1' | 'io2' | 'io2a' | 'st1' | 'sc1' | 'standard';

export interface Filesystem {
  type: string;
  sizeGiB: number;
  usedBytes: number;
  usedInodes: number;
  /**
   * `dirty` was not unmounted cleanly. `damaged` has its signature but will not mount. `unsigned` has lost its first
   * superblock, though the spare ones give it away. `erased` has lost those too, so that no probe finds it.
   */
  condition: 'clean' | 'dirty' | 'damaged' | 'unsigned' | 'erased';
  uuid?: string;
  owner?: string;
  /** The number that `owner` had on the host that made the filesystem. */
  uid?: number;
}

/** What is on a volume or in a snapshot. */
export interface Contents {
  /** The id of every write that it holds, oldest first. */
  writes: readonly string[];
  /** What lies between the device and the filesystem. */
  layout: 'whole' | 'gpt' | 'mbr' | 'lvm' | 'luks';
  filesystem?: Readonly<Filesystem>;
}

export const BLANK: Contents = { writes: [], layout: 'whole' };

export const usedGiB = (data: Contents): number => (data.filesystem?.usedBytes ?? 0) / GIB;

export interface Performance {
  type: VolumeType;
  sizeGiB: number;
  iops?: number;
  throughput?: number;
}

export interface Attachment {
  volumeId: string;
  instanceId: string;
  device: string;
  state: 'attaching' | 'attached' | 'detaching' | 'busy';
  /** Tells one attachment from a later one between the same two. */
  serial: number;
  attachedAt: Instant;
  attachedBy?: string;
  deleteOnTermination: boolean;
}

export interface Volume extends Performance {
  id: string;
  state: VolumeState;
  zone: string;
  encrypted: boolean;
  kmsKeyId?: string;
  snapshotId?: string;
  multiAttach: boolean;
  trim?: 'enabled' | 'disabled';
  standbyZone?: string;
  outpostArn?: string;
  /** The service principal that operates it. */
  managedBy?: string;
  /** A managed resource, such as an ECS task, that has it attached. */
  heldBy?: { service: string; resource: string };
  attachments: readonly Attachment[];
  tags: Tags;
  data: Contents;
  createdAt: Instant;
  createdBy?: string;
  /** When the deletion began. `aws` is the actor when nobody asked for it. */
  deletedAt?: Instant;
  deletedBy?: string;
  inRecycleBin?: boolean;
  /** Made from an image, as the root of an instance. */
  isImage?: boolean;
}

export interface Modification {
  /** The volume's. */
  id: string;
  state: 'modifying' | 'optimizing' | 'completed' | 'failed';
  original: Performance;
  target: Performance;
  startedAt: Instant;
  endedAt?: Instant;
  /** The starts that count against the four a day. */
  ledger: readonly Instant[];
}

export interface Snapshot {
  id: string;
  volumeId: string;
  state: 'pending' | 'completed' | 'error' | 'deleted';
  sizeGiB: number;
  description: string;
  encrypted: boolean;
  kmsKeyId?: string;
  tags: Tags;
  data: Contents;
  startedAt: Instant;
  endsAt: Instant;
  createdBy?: string;
  /** When it was asked for: a pending snapshot goes only once it has completed. */
  deletedAt?: Instant;
  deletedBy?: string;
}

export type LifecycleState =
  | 'InService'
  | 'EnteringStandby'
  | 'Standby'
  | 'Detaching'
  | 'Terminating:Retained'
  | `${'' | 'Warmed:'}${'Pending' | 'Terminating'}${'' | ':Wait' | ':Proceed'}`
  | `Warmed:${'Running' | 'Stopped' | 'Hibernated'}`;

export type Place = 'EC2' | 'WarmPool' | 'AutoScalingGroup';

export interface Instance {
  id: string;
  state: InstanceStateName;
  zone: string;
  type: string;
  imageId: string;
  reservationId: string;
  rootDevice: string;
  attachments: readonly Attachment[];
  tags: Tags;
  /** `origin` is where its latest move began. */
  group?: { name: string; lifecycleState: LifecycleState; origin: Place };
  /** As in EC2, the time of the latest start. */
  launchedAt: Instant;
  /** Its last stop saved its memory, and it has not run since. */
  isHibernated?: boolean;
  terminatedAt?: Instant;
}

/** A call that succeeded, or something that AWS or a host did by itself, such as `Format`. */
export interface Mutation {
  at: Instant;
  actor?: string;
  action: string;
  /** The volumes, snapshots and instances that it named or made. */
  ids: string[];
  input: object;
}

export interface CloudEvent {
  version: '0';
  id: string;
  'detail-type': string;
  source: string;
  account: string;
  time: string;
  region: string;
  resources: string[];
  detail: Record<string, unknown>;
}

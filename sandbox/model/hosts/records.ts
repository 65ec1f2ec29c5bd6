import type { HostRefusal, MountRequest } from '../../../functions/core/host-protocol.js';
import type { Instant } from '../../../functions/core/time.js';

export interface Mount {
  volumeId: string;
  path: string;
  options: string[];
  readOnly: boolean;
  /** Processes, other than its services, that have files open on it. */
  users: { name: string; isWriting: boolean }[];
  /** Made read-only by a cutover. */
  isFrozen: boolean;
}

/** What the scripts leave on the root disk, so that a mount and its services come back at boot. */
export interface Unit
  extends Pick<MountRequest, 'volumeId' | 'path' | 'options' | 'services' | 'alsoNeeds' | 'member'> {
  /** False once a copy has begun: after a reboot, neither the mount nor the services come back. */
  armed: boolean;
  /** Set when it was unmounted for a verified successor. Until that is mounted, this only holds the services back. */
  successorId?: string;
}

/** A shrink's background work. */
export interface Job {
  successorId: string;
  /** The host's `boots` when it began: a reboot ends the work and leaves this behind. */
  boot: number;
  stage: 'copying' | 'copied' | 'syncing' | 'verifying' | 'verified';
  stageStartedAt: Instant;
  stageEndsAt: Instant;
  /** What the successor held when the copy ended. */
  copied?: readonly string[];
  failure?: { reason: HostRefusal; message: string };
}

/** The operating system of an instance. Maps are by volume id unless they say otherwise. */
export interface Host {
  instanceId: string;
  isUp: boolean;
  isHung: boolean;
  isAgentRunning: boolean;
  boots: number;
  /** The block devices that the kernel sees. */
  disks: Set<string>;
  mounts: Map<string, Mount>;
  units: Map<string, Unit>;
  jobs: Map<string, Job>;
  sequences: Map<string, number>;
  runningServices: Set<string>;
  /** Disarmed volumes whose services may run until the next boot. */
  inService: Set<string>;
  /** Volumes on which the scripts have seen a filesystem, and so will never format. */
  hadFilesystem: Set<string>;
  /** Successors that a copy has formatted, and so may format again. */
  formatted: Map<string, { sourceId: string; uuid: string }>;
  /** Device names that are taken although EC2 shows no mapping. */
  hiddenDevices: Set<string>;
  /** Directories that hold files of their own. */
  occupiedPaths: Set<string>;
  brokenServices: Set<string>;
  /** Operations that answer with a refusal and do nothing, as when a tool is missing or a probe fails. */
  refusals: Map<string, HostRefusal>;
  /** Called whenever the host may have stopped being in the way of something. One that answers true is done. */
  waiting: (() => boolean)[];
}

export interface Invocation {
  status: 'Pending' | 'InProgress' | 'Delayed' | 'Success' | 'TimedOut' | 'Failed';
  details: string;
  output: string;
  startedAt?: Instant;
  endedAt?: Instant;
}

export interface Command {
  id: string;
  documentName: string;
  parameters: Record<string, string[]>;
  comment: string;
  sentBy?: string;
  requestedAt: Instant;
  visibleAt: Instant;
  /** The latest start. */
  expiresAt: Instant;
  /** By instance id. */
  invocations: Map<string, Invocation>;
}

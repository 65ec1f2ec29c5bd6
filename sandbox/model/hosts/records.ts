import type { BackupReport } from '../../../functions/core/host/backup-protocol.js';
import type { HostRefusal, MountRequest } from '../../../functions/core/host/protocol.js';
import type { Instant } from '../../../functions/core/util/time.js';

export interface Mount {
  volumeId: string;
  path: string;
  options: string[];
  readOnly: boolean;
  /** The processes that have files open on the mount, other than the mount's own services. */
  users: { name: string; isWriting: boolean }[];
  /** Made read-only by a cutover. */
  isFrozen: boolean;
  /** The id of the backup run that has frozen the filesystem, as `fsfreeze` does. */
  frozenBy?: string;
}

/** What the scripts leave on the root disk, so that a mount and its services come back at boot. */
export interface Unit
  extends Pick<MountRequest, 'volumeId' | 'path' | 'options' | 'services' | 'alsoNeeds' | 'member'> {
  /** False ("disarmed") once a copy has begun. After a reboot, neither the mount nor the services then come back. */
  armed: boolean;
  /**
   * Set when the volume was unmounted to make way for a verified replacement. Until the replacement is mounted, this
   * unit only keeps the services from starting.
   */
  successorId?: string;
}

/** A shrink's background work. */
export interface Job {
  successorId: string;
  /** The host's `boots` when the job began. A reboot ends the work, but leaves this record behind. */
  boot: number;
  stage: 'copying' | 'copied' | 'syncing' | 'verifying' | 'verified';
  stageStartedAt: Instant;
  stageEndsAt: Instant;
  /** The writes that the replacement held when the copy ended. */
  copied?: readonly string[];
  failure?: { reason: HostRefusal; message: string };
}

/** What the root disk keeps about one freeze or one check. Each report is repeated if its command arrives again. */
export interface BackupRun {
  id: string;
  /** The volumes that the run has locked. This is empty once the freeze has ended. */
  lockedIds: string[];
  /** The `after` unit, once the run has gone far enough that the unit must run. */
  owedUnit?: string;
  /** Why the filesystems did not stay frozen until the request to thaw. */
  spoiled?: string;
  freeze?: BackupReport;
  after?: BackupReport;
  thaw?: BackupReport;
  check?: BackupReport;
}

/**
 * Runs a command's document on a real machine, such as a QEMU guest, in place of the model of the host scripts. Returns
 * undefined if the machine lost power before the document ended.
 */
export type RealAgent = (
  command: Pick<Command, 'documentName' | 'parameters'>,
) => Promise<{ status: number; stdout: string; stderr: string } | undefined>;

/** The operating system of an instance. Maps are by volume id unless they say otherwise. */
export interface Host {
  instanceId: string;
  isUp: boolean;
  isHung: boolean;
  isAgentRunning: boolean;
  /** With this set, commands run on a real machine, and the mounts, units and jobs below stay empty. */
  realAgent?: RealAgent;
  boots: number;
  /** The block devices that the kernel sees. */
  disks: Set<string>;
  mounts: Map<string, Mount>;
  units: Map<string, Unit>;
  jobs: Map<string, Job>;
  sequences: Map<string, number>;
  /** By run id. */
  backupRuns: Map<string, BackupRun>;
  runningServices: Set<string>;
  /** Disarmed volumes whose services may run until the next boot. */
  inService: Set<string>;
  /** Volumes on which the scripts have seen a filesystem, and so will never format. */
  hadFilesystem: Set<string>;
  /** Replacement volumes that a copy has formatted, and so may format again. */
  formatted: Map<string, { sourceId: string; uuid: string }>;
  /** Device names that are taken although EC2 shows no mapping. */
  hiddenDevices: Set<string>;
  /** Directories that hold files of their own. */
  occupiedPaths: Set<string>;
  /** What some of the `occupiedPaths` hold, by path: the ids of writes, and their size. */
  rootFiles: Map<string, { writes?: string[]; bytes?: number }>;
  brokenServices: Set<string>;
  /** Services that the image starts at boot, unless a guard holds them back. */
  enabledServices: Set<string>;
  /** The services and users that the image lacks until a package installs them. Any other service or user exists. */
  missingServices: Set<string>;
  missingUsers: Set<string>;
  /** Each user's uid, by name. The users that are left out share one uid. */
  uids: Map<string, number>;
  isCloudInitRunning: boolean;
  /** R23: services that may not start, because their volume's mount was refused or is being seeded. */
  holds: Map<string, { path: string; services: string[] }>;
  /** Services that a mount found running on the root disk, and stopped. */
  interrupted: Map<string, { services: string[]; at: Instant }>;
  /** Volumes that were filled from this host's mount point. */
  seeded: Set<string>;
  /** By operation: a refusal to give without doing anything, as when a tool is missing or a probe fails. */
  refusals: Map<string, HostRefusal>;
  /**
   * By volume: the sequence number of the command whose seed failed. The script remembers a failed seed for 30 minutes,
   * so a second delivery of that command fails too.
   */
  failedSeeds: Map<string, number>;
  /** Work that waits for the host. Each function is called whenever the host changes, until it returns true. */
  waiting: (() => boolean)[];
}

export interface Invocation {
  status: 'Pending' | 'InProgress' | 'Delayed' | 'Success' | 'TimedOut' | 'Failed';
  details: string;
  output: string;
  errorOutput?: string;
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
  /** The latest time at which the command may start. */
  expiresAt: Instant;
  /** By instance id. */
  invocations: Map<string, Invocation>;
}

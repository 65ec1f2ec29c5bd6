import type { Instant } from '../util/time.js';

/** `device` is the name in EC2's attachment. Only Xen hosts use it; Nitro hosts go by the NVMe serial. */
interface OnVolume {
  volumeId: string;
  device: string;
}

export interface MountRequest extends OnVolume {
  operation: 'mount';
  path: string;
  /** Left out: ext4 for a new filesystem, and either kind for an existing one. */
  fsType?: FsType;
  options: string[];
  owner?: string;
  services: string[];
  /** Other volumes' mount points, each with a service that must not start until it is mounted too. */
  alsoNeeds: { service: string; path: string }[];
  /**
   * `ifUnsigned`: we created it blank and nobody has had it, so a probe that finds no signature is enough.
   * `ifNoise`: a mount of ours may have formatted it unheard, so it must read as zeros, or as the noise of unwritten
   *   encrypted blocks, or bear the stamp of a mkfs of ours that was cut short.
   * `ifZeroed`: we created it blank, but someone could have written to the raw device, so it must also read as zeros.
   */
  format: 'never' | 'ifUnsigned' | 'ifNoise' | 'ifZeroed';
  /** Copy the host's files at `path` onto a filesystem that we make, and move them aside. Left out, they are a refusal. */
  existingFiles?: 'Seed';
  /**
   * R23: the volume has held its services' data, so a refusal stops and guards them. `ifFormatted`: a mount may have
   * happened unheard, and did if the volume has a finished filesystem.
   */
  served?: 'yes' | 'ifFormatted';
  /** Until then, an owner or a package that the host does not have yet is `HostSetupPending`. */
  setupDeadline?: Instant;
  /** Check the filesystem first, as after a forced detach. */
  check: boolean;
  /** Written to `/etc/ebs-reconciler/ordinal/SET` before any service starts, and removed with the set's last mount. */
  member?: { set: string; ordinal: number };
}

interface OnPair extends OnVolume {
  successorId: string;
  successorDevice: string;
}

/**
 * What the SSM document does. Each operation is safe to repeat, and to repeat after being killed.
 *
 * - `mount` makes the mount, its boot-time unit and its services match the request, whatever was there: it follows a
 *   changed path or options, and undoes the read-only and disarmed state that a shrink leaves. It succeeds while a
 *   service still waits for another mount. A volume that someone else already mounted at `path` is left mounted.
 * - `unmount` stops the services, unmounts the volume everywhere and removes its units.
 * - `grow` extends the partition and filesystem of a mounted volume, once the kernel sees `sizeGiB`.
 * - `copy` disarms the boot-time mount and services (R14), formats the successor and copies while services run.
 * - `cutover` stops the services, makes the source read-only, copies the rest, verifies, and unmounts the successor.
 *   Both run in the background: the first call starts the work and later ones report on it. After a reboot, `copy`
 *   starts over and `cutover` answers `Rebooted`.
 * - `abort` ends that work and unmounts the successor. A `mount` then puts the source back in service.
 */
export type HostRequest =
  | MountRequest
  | (OnVolume & { operation: 'unmount' })
  | (OnVolume & { operation: 'grow'; sizeGiB: number })
  | (OnPair & { operation: 'copy' | 'cutover' | 'abort' });

/** R13: a script refuses to start after `deadline`, or with a `sequence` below the last it ran for the volume. */
export interface Fence {
  sequence: number;
  deadline: Instant;
}

export interface FilesystemUse {
  fsType: string;
  sizeBytes: number;
  usedBytes: number;
  /** What an ordinary user can still write: less than size minus used, by the blocks reserved for root. */
  availableBytes: number;
  inodes: number;
  usedInodes: number;
}

export const HOST_REFUSALS = [
  'StaleCommand',
  'HostLocked',
  'InvalidRequest',
  'ToolMissing',
  'HostTooOld',
  'DeviceNotFound',
  'ProbeFailed',
  'NoFilesystem',
  'WrongFilesystem',
  'FilesystemDamaged',
  'MountPointInUse',
  'HostSetupPending',
  'SeedFailed',
  'MountFailed',
  'ServiceFailed',
  'WrongOwner',
  'MountBusy',
  'NotMounted',
  'SizeNotVisible',
  'UnsupportedLayout',
  'GrowFailed',
  'DoesNotFit',
  'StillWriting',
  'CopyFailed',
  'VerifyFailed',
  'Rebooted',
] as const;
export type HostRefusal = (typeof HOST_REFUSALS)[number];

export const HOST_NOTES = ['RanOnRootDisk', 'Seeded', 'FilesMovedAside', 'OtherOwner'] as const;

/** From `mount`, for the history, whether or not it succeeded. */
export interface HostNote {
  reason: (typeof HOST_NOTES)[number];
  message: string;
}

/** The first agent that passes parameters as environment variables. */
export const MIN_AGENT_VERSION = '3.3.2746.0';

/** Stands for the command's volume in a `HostTooOld` report, since an old agent does not tell the script which that is. */
export const ANY_VOLUME = 'vol-00000000';

/** A script prints one of these, as a line of JSON, and exits 0. */
export type HostReport = { volumeId: string; notes?: HostNote[] } & (
  | {
      ok: true;
      /** From `mount` and `grow`. */
      filesystem?: FilesystemUse;
      /** From `copy` (`copying`, then `copied`) and `cutover` (`syncing`, `verifying`, then `verified`). */
      stage?: 'copying' | 'copied' | 'syncing' | 'verifying' | 'verified';
      percent?: number;
    }
  | { ok: false; reason: HostRefusal; message: string }
);

export type FsType = 'ext4' | 'xfs';

export const agentMessage = (instanceId: string, cause: string): string =>
  `The SSM agent on ${instanceId} does not answer (${cause}). Check that the agent is running and that the instance has an SSM role.`;

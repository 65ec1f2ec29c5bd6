import type { Fence, HostReport, HostRequest, MountRequest } from '../../functions/core/host/protocol.js';
import { HOUR } from '../../functions/core/util/time.js';

export interface Volume {
  volumeId: string;
  device: string;
}

export interface NewVolume {
  sizeGiB?: number;
  /** Found by its device name. Only such a disk can be resized under the running guest. */
  xen?: boolean;
  /** Blank unless given. `mbr` is one partition of 1 GiB, with ext4. */
  holds?: 'ext4' | 'xfs' | 'lvm' | 'luks' | 'mbr';
}

/** A host, as the cases see it: the sandbox's model, or the real scripts in a guest. */
export abstract class TestHost {
  private sequence = 0;
  private names = 0;

  abstract readonly root: Volume & { sizeGiB: number };
  abstract now(): number;
  abstract run(request: HostRequest, fence: Fence): Promise<HostReport[]>;
  /** Returns when no background job is running for the volume. */
  abstract settle(volume: Volume): Promise<void>;

  abstract attach(volume?: NewVolume): Promise<Volume>;
  abstract resize(volume: Volume, sizeGiB: number): Promise<void>;
  abstract detachByForce(volume: Volume): Promise<void>;
  abstract reattach(volume: Volume): Promise<void>;
  abstract reboot(): Promise<void>;

  /** Writes a new file through the volume's mount, and answers with its id unless that fails. */
  abstract write(volume: Volume): Promise<string | undefined>;
  /** The ids of the files on a mounted volume that still have their checksum, sorted. */
  abstract files(volume: Volume): Promise<string[]>;
  abstract fill(volume: Volume, bytes: number): Promise<void>;
  abstract writeToDevice(volume: Volume): Promise<void>;
  /** `unsigned` wipes the first superblock; `damaged` keeps the signature, but the filesystem will not mount. */
  abstract damage(volume: Volume, how: 'unsigned' | 'damaged'): Promise<void>;
  /** Changes a file of a mounted volume, and nothing that `ls -l` would show. */
  abstract corrupt(volume: Volume): Promise<void>;
  /** Changes if the volume is formatted. */
  abstract fingerprint(volume: Volume): Promise<string>;
  abstract putFilesAt(path: string): Promise<void>;
  abstract mountByHand(volume: Volume, path: string): Promise<void>;
  abstract makeWritable(volume: Volume): Promise<void>;
  /** A process named `tail` keeps a file open for writing. */
  abstract holdOpen(volume: Volume): Promise<void>;
  abstract letGo(volume: Volume): Promise<void>;

  abstract pathOf(volume: Volume): Promise<string | undefined>;
  abstract isRunning(service: string): Promise<boolean>;
  abstract ordinal(set: string): Promise<number | undefined>;

  fence(): Fence {
    return { sequence: ++this.sequence, deadline: this.now() + HOUR };
  }

  /** A service that exists, and that no other case has used. */
  newService(): string {
    return `app@${++this.names}`;
  }

  mountRequest(volume: Volume, fields: Partial<MountRequest> = {}): MountRequest {
    const lists = { options: [], services: [], alsoNeeds: [] };
    const path = `/srv/data-${++this.names}`;
    return { operation: 'mount', ...volume, path, ...lists, format: 'ifUnsigned', check: false, ...fields };
  }

  async send(request: HostRequest, fence = this.fence()): Promise<HostReport> {
    const [report, ...others] = await this.run(request, fence);
    if (!report || others.length > 0) throw new Error(`${request.operation} did not print exactly one report.`);
    return report;
  }

  /** Throws on a refusal. */
  async must(request: HostRequest): Promise<HostReport & { ok: true }> {
    const report = await this.send(request);
    if (!report.ok) throw new Error(`${request.operation} refused with ${report.reason}: ${report.message}`);
    return report;
  }

  async mount(volume: Volume, fields: Partial<MountRequest> = {}): Promise<MountRequest> {
    const request = this.mountRequest(volume, fields);
    await this.must(request);
    return request;
  }

  unmount(volume: Volume): Promise<HostReport> {
    return this.must({ operation: 'unmount', ...volume });
  }

  /** Starts a background job, and answers with the report after it has ended. */
  async finish(request: HostRequest & Volume): Promise<HostReport> {
    const first = await this.send(request);
    if (!first.ok) return first;
    await this.settle(request);
    return this.send(request);
  }
}

export function shrinkRequests(source: Volume, successor: Volume) {
  const pair = { ...source, successorId: successor.volumeId, successorDevice: successor.device };
  return {
    copy: { operation: 'copy', ...pair },
    cutover: { operation: 'cutover', ...pair },
    abort: { operation: 'abort', ...pair },
  } as const;
}

export const refusal = (reason: string) => ({ ok: false, reason });
export const FS_TYPES = ['ext4', 'xfs'] as const;
export const GIB = 2 ** 30;

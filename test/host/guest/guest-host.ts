import { toParameters } from '../../../functions/core/host/parameters.js';
import type { Fence, HostReport, HostRequest } from '../../../functions/core/host/protocol.js';
import { parseReports } from '../../../functions/core/host/reports.js';
import { type NewVolume, TestHost, type Volume } from '../../host-document/host.js';
import { type Disk, pathOf } from './disks.js';
import { Machine, ROOT_GIB, ROOT_VOLUME } from './machine.js';
import { INSTALL_DOCUMENT, invocation } from './ssm.js';

const SEEDS: Record<NonNullable<NewVolume['holds']>, string> = {
  ext4: 'mkfs.ext4 -q -E nodiscard $disk',
  xfs: 'mkfs.xfs -q -K $disk',
  lvm: 'pvcreate -q $disk',
  luks: 'printf secret | cryptsetup luksFormat -q --type luks1 --pbkdf-force-iterations 1000 $disk -',
  mbr: `printf 'label: dos\\nsize=1GiB\\n' | sfdisk -q $disk; udevadm settle; mkfs.ext4 -q -E nodiscard \${disk}p1`,
};

/** Generators run at each of these cases' hundreds of reloads. The tests of the whole product keep them all. */
const MASK_GENERATORS = `mkdir /etc/systemd/system-generators
  for generator in $(ls /usr/lib/systemd/system-generators | grep -v fstab); do
    ln -s /dev/null /etc/systemd/system-generators/$generator
  done`;

export class GuestHost extends TestHost {
  readonly machine = new Machine({ masked: ['postgresql@15-main.service'] });
  readonly root = { ...ROOT_VOLUME, sizeGiB: ROOT_GIB };
  private readonly disks = new Map<string, Disk>();
  private serial = 0;

  async start(): Promise<void> {
    await this.machine.start();
    await this.sh(`printf '[Service]\\nExecStart=/bin/sleep infinity\\n' >/etc/systemd/system/app@.service
      ${MASK_GENERATORS}
      ${INSTALL_DOCUMENT}`);
  }

  /** Takes away what a case left behind, without the scripts, which would be slower. */
  async clear(): Promise<void> {
    await this.sh(`systemctl stop 'app@*' 'holder-*' 'ebs-reconciler-shrink-*'
      findmnt -rno TARGET | grep -E '^/(srv|run/ebs-reconciler)/' | sort -r | xargs -r umount
      cd /etc/systemd/system
      rm -rf srv-* ebs-reconciler-* */ebs-reconciler-* /var/lib/ebs-reconciler /etc/ebs-reconciler /usr/local/sbin/*
      : >/etc/fstab`);
    for (const disk of this.disks.values()) {
      await this.machine.unplug(disk);
      this.machine.images.discard(disk.volumeId);
    }
    this.disks.clear();
  }

  sh(script: string): Promise<string> {
    return this.machine.sh(script);
  }

  /** Runs a script in which `$disk` is the volume's device and `$path` its mount point, if it has one. */
  on({ volumeId }: Volume, script: string): Promise<string> {
    const disk = this.disks.get(volumeId);
    if (!disk) throw new Error(`${volumeId} is not attached.`);
    return this.sh(`disk=$(realpath ${pathOf(disk)}) path=
      while read -r source target _; do
        case $source in "$disk" | "$disk"p1) path=$target ;; esac
      done </proc/mounts
      ${script}`);
  }

  command(request: HostRequest, fence = this.fence()): string {
    return invocation(toParameters(request, fence));
  }

  now(): number {
    return Date.now();
  }

  async run(request: HostRequest, fence: Fence): Promise<HostReport[]> {
    const { status, stdout, stderr } = await this.machine.run(this.command(request, fence));
    const reports = parseReports(stdout);
    if (status !== 0 || reports.length !== stdout.split('\n').length - 1 || stdout.includes('script failed at'))
      throw new Error(`The document exited with ${status}, and printed: ${stdout}${stderr}`);
    return reports;
  }

  async settle({ volumeId }: Volume): Promise<void> {
    // Watching for the job's control group costs the guest's one core less than asking systemd.
    await this.sh(
      `while [ -d /sys/fs/cgroup/system.slice/ebs-reconciler-shrink-${volumeId}.service ]; do sleep 0.3; done`,
    );
  }

  async attach({ sizeGiB = 1, holds, ...kind }: NewVolume & { broken?: boolean } = {}): Promise<Volume> {
    const volumeId = `vol-0a${(++this.serial).toString(16).padStart(15, '0')}`;
    const volume = { volumeId, device: `/dev/sd${'fghijklmnop'[this.disks.size]}` };
    const disk = { ...volume, ...kind };
    this.disks.set(volumeId, disk);
    this.machine.images.setSize(volumeId, sizeGiB);
    await this.machine.plug(disk);
    if (holds) await this.on(volume, SEEDS[holds]);
    return volume;
  }

  resize(volume: Volume, sizeGiB: number): Promise<void> {
    return this.machine.resize(volume, sizeGiB);
  }

  detachByForce(volume: Volume): Promise<void> {
    return this.machine.unplug(volume);
  }

  reattach(volume: Volume): Promise<void> {
    return this.machine.plug(volume);
  }

  /** Returns once every unit has started or failed, but for those that still wait for a missing device. */
  async reboot(): Promise<void> {
    await this.machine.reset();
    // The agent can start before udev is asked about the disks, and systemd hears of a disk only after udev has.
    await this.sh(`until systemctl is-active --quiet systemd-udev-trigger; do sleep 1; done
      udevadm settle
      timeout 120 systemctl start /dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_vol?????????????????
      for _ in 1 2; do
        sleep 1
        while systemctl list-jobs --no-legend | grep -v '[.]device ' | grep -q running; do sleep 1; done
      done
      systemctl is-active --quiet local-fs.target`);
  }

  async write(volume: Volume): Promise<string | undefined> {
    const script = `head -c 100000 /dev/urandom >/run/file
      id=$(md5sum </run/file | cut -c-32)
      if cp /run/file "\${path:?}/file-$id"; then sync -f "$path"; echo "$id"; fi`;
    return (await this.on(volume, script)) || undefined;
  }

  async files(volume: Volume): Promise<string[]> {
    const sums = await this.on(volume, `cd "\${path:?}"; md5sum file-*`);
    return [...sums.matchAll(/^(\w+) {2}file-\1$/gm)].map(([, id]) => id ?? '').sort();
  }

  async fill(volume: Volume, bytes: number): Promise<void> {
    await this.on(volume, `fallocate -l ${Math.round(bytes)} "\${path:?}/filler"`);
  }

  async writeToDevice(volume: Volume): Promise<void> {
    await this.on(volume, 'echo raw data | dd of=$disk bs=1M seek=40 conv=fsync');
  }

  async damage(volume: Volume, how: 'unsigned' | 'damaged'): Promise<void> {
    const unsigned = 'dd if=/dev/zero of=$disk bs=1M count=1 conv=fsync';
    // Zeros over the root directory's inode.
    const damaged = `if [ "$(blkid -po value -s TYPE $disk)" = xfs ]
      then dd if=/dev/zero of=$disk bs=512 seek=128 count=1 conv=fsync
      else debugfs -w -R 'clri <2>' $disk; fi`;
    await this.on(volume, { unsigned, damaged }[how]);
  }

  async corrupt(volume: Volume): Promise<void> {
    await this.on(
      volume,
      `cd "\${path:?}"; set -- file-*; touch -r "$1" /run/times
      printf corrupted | dd of="$1" bs=1 seek=5000 conv=notrunc; touch -r /run/times "$1"`,
    );
  }

  fingerprint(volume: Volume): Promise<string> {
    return this.on(volume, 'blkid -po value -s UUID -s TYPE $disk || head -c 65536 $disk | md5sum');
  }

  async putFilesAt(path: string): Promise<void> {
    await this.sh(`mkdir -p ${path}; touch ${path}/.hidden`);
  }

  async mountByHand(volume: Volume, path: string): Promise<void> {
    await this.on(volume, `mkdir -p ${path}; [ ! -b \${disk}p1 ] || disk=\${disk}p1; mount $disk ${path}`);
  }

  async makeWritable(volume: Volume): Promise<void> {
    await this.on(volume, 'mount -o remount,rw "$path"');
  }

  async holdOpen(volume: Volume): Promise<void> {
    const output = `-p Type=exec -p "StandardOutput=append:\${path:?}/held"`;
    await this.on(volume, `systemd-run -q --collect --unit holder-${volume.volumeId} ${output} tail -f /etc/passwd`);
  }

  async letGo({ volumeId }: Volume): Promise<void> {
    await this.sh(`systemctl stop holder-${volumeId}`);
  }

  async pathOf(volume: Volume): Promise<string | undefined> {
    return (await this.on(volume, 'echo "$path"')) || undefined;
  }

  async isRunning(service: string): Promise<boolean> {
    return (await this.machine.run(`systemctl is-active ${service}`)).status === 0;
  }

  async ordinal(set: string): Promise<number | undefined> {
    const { status, stdout } = await this.machine.run(`cat /etc/ebs-reconciler/ordinal/${set}`);
    return status === 0 ? Number(stdout) : undefined;
  }
}

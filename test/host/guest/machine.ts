import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { packagePath } from '../../../package-root.js';

const IMAGE = process.env.HOST_GUEST_DIR ?? packagePath('.cache', 'host-guest');
export const GIB = 2 ** 30;
export const ROOT_VOLUME = { volumeId: 'vol-00000000000000001', device: '/dev/xvda' };
/** The image is 1 GiB, so the root volume boots as one that has just been made larger. */
export const ROOT_GIB = 2;

export interface Disk {
  volumeId: string;
  device: string;
  /** A virtio disk that udev names as Xen would, with no NVMe serial. */
  xen?: boolean;
  /** Every read fails. */
  broken?: boolean;
}

const linesOf = (input: NodeJS.ReadableStream) => createInterface({ input })[Symbol.asyncIterator]();

/** Debian under QEMU, on one emulated core and with no network. Its root disk is a throwaway overlay. */
export class Machine {
  private readonly folder = mkdtempSync(join(tmpdir(), 'ebs-guest-'));
  private readonly unplugged = new Set<string>();
  private qemu!: ChildProcessWithoutNullStreams;
  private agent!: Socket;
  private fromAgent!: AsyncIterator<string>;
  private fromQemu!: AsyncIterator<string>;
  private complaints = '';

  async start(): Promise<void> {
    if (!existsSync(join(IMAGE, 'recipe')))
      throw new Error('There is no guest. Run: sudo scripts/install-host-tools.sh');
    const at = (name: string) => join(this.folder, name);
    const base = join(IMAGE, 'root.img');
    execFileSync('qemu-img', ['create', '-q', '-f', 'qcow2', '-F', 'raw', '-b', base, at('root'), `${ROOT_GIB}G`]);
    const server = createServer().listen(at('agent'));
    await once(server, 'listening');
    const options = [
      ['-nodefaults', '-nic', 'none', '-display', 'none', '-machine', 'pc', '-accel', 'tcg', '-smp', '1', '-m', '1024'],
      ['-kernel', join(IMAGE, 'vmlinuz'), '-serial', `file:${at('console')}`, '-qmp', 'stdio'],
      [
        '-append',
        'root=PARTUUID=0eb50eb5-01 rootwait rw console=ttyS0 quiet mitigations=off no_timer_check norandmaps init_on_alloc=0 lsm=capability audit=0 cryptomgr.notests',
      ],
      ['-drive', `if=none,id=root,format=qcow2,cache=unsafe,file=${at('root')}`],
      ['-device', `nvme,drive=root,serial=${ROOT_VOLUME.volumeId.replace('-', '')}`],
      ['-chardev', `socket,id=agent,path=${at('agent')}`],
      ['-device', 'virtio-serial', '-device', 'virtserialport,chardev=agent,name=agent'],
    ];
    this.qemu = spawn('qemu-system-x86_64', options.flat());
    this.qemu.stderr.on('data', (text) => {
      this.complaints += text;
    });
    const connected = once(server, 'connection');
    this.fromQemu = linesOf(this.qemu.stdout);
    await this.control('qmp_capabilities');
    [this.agent] = (await connected) as [Socket];
    server.close();
    this.fromAgent = linesOf(this.agent);
    await this.next(this.fromAgent);
  }

  async stop(): Promise<void> {
    this.agent?.destroy();
    if (this.qemu?.kill('SIGKILL')) await once(this.qemu, 'exit');
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Runs a script with sh, as root. One at a time. */
  async run(script: string): Promise<{ status: number; stdout: string; stderr: string }> {
    this.agent.write(`${Buffer.byteLength(script)}\n${script}`);
    const [status, stdout = '', stderr = ''] = (await this.next(this.fromAgent)).split(' ');
    const decode = (text: string) => Buffer.from(text, 'base64').toString();
    return { status: Number(status), stdout: decode(stdout), stderr: decode(stderr) };
  }

  /** What the script printed. Throws if any of it fails. */
  async sh(script: string): Promise<string> {
    const { status, stdout, stderr } = await this.run(`set -e\n${script}`);
    if (status !== 0) throw new Error(`Exit ${status} in the guest from:\n${script.slice(0, 500)}\n${stdout}${stderr}`);
    return stdout.trim();
  }

  /** The processor time that QEMU has used, which other work on the machine affects less than elapsed time. */
  cpuSeconds(): number {
    const [userTicks, systemTicks] = readFileSync(`/proc/${this.qemu.pid}/stat`, 'utf8').split(' ').slice(13, 15);
    return (Number(userTicks) + Number(systemTicks)) / 100;
  }

  /** As a power cut: nothing is flushed or stopped first. */
  async reset(): Promise<void> {
    await this.control('system_reset');
    await this.next(this.fromAgent);
  }

  /** Creates a disk's sparse file, or extends it. */
  setSize({ volumeId }: Disk, sizeGiB: number): void {
    writeFileSync(join(this.folder, volumeId), '', { flag: 'a' });
    truncateSync(join(this.folder, volumeId), sizeGiB * GIB);
  }

  /** Only for a Xen disk: QEMU's NVMe controller keeps the size that it was plugged in with. */
  async resizeLive({ volumeId }: Disk, sizeGiB: number): Promise<void> {
    await this.control('block_resize', { 'node-name': volumeId, size: sizeGiB * GIB });
  }

  async plug(disk: Disk): Promise<void> {
    const { volumeId: id, device, xen, broken } = disk;
    const file = { driver: 'file', filename: join(this.folder, id), cache: { 'no-flush': true } };
    const failing = { driver: 'blkdebug', image: file, 'inject-error': [{ event: 'read_aio', iotype: 'read' }] };
    await this.control('blockdev-add', { driver: 'raw', 'node-name': id, file: broken ? failing : file });
    const kind = xen
      ? { driver: 'virtio-blk-pci', serial: device.replace('/dev/sd', 'xvd') }
      : { driver: 'nvme', serial: id.replace('-', '') };
    await this.control('device_add', { ...kind, id, drive: id });
    await this.sh(`timeout 120 sh -c 'until [ -b ${pathOf(disk)} ]; do sleep 0.2; done'`);
  }

  /** With no warning to the filesystem, as a forced detach. */
  async unplug({ volumeId: id }: Disk): Promise<void> {
    await this.control('device_del', { id });
    while (!this.unplugged.delete(id)) await this.hear();
    await this.control('blockdev-del', { 'node-name': id });
  }

  discard({ volumeId }: Disk): void {
    rmSync(join(this.folder, volumeId));
  }

  private async next(lines: AsyncIterator<string>): Promise<string> {
    const { done, value } = await lines.next();
    if (!done) return value;
    const log = join(this.folder, 'console');
    throw new Error(`QEMU ended. ${this.complaints}${existsSync(log) ? readFileSync(log, 'utf8') : ''}`);
  }

  private async hear(): Promise<{ return?: unknown; error?: { desc: string } }> {
    const message = JSON.parse(await this.next(this.fromQemu));
    if (message.event === 'DEVICE_DELETED') this.unplugged.add(message.data.device);
    return message;
  }

  private async control(execute: string, parameters: object = {}): Promise<void> {
    this.qemu.stdin.write(`${JSON.stringify({ execute, arguments: parameters })}\n`);
    for (;;) {
      const message = await this.hear();
      if (message.error) throw new Error(`QEMU refused ${execute}: ${message.error.desc}`);
      if (message.return) return;
    }
  }
}

/** Where a test finds a disk in the guest. */
export function pathOf({ volumeId, device, xen }: Disk): string {
  return xen ? device.replace('/sd', '/xvd') : `/dev/disk/by-id/nvme-QEMU_NVMe_Ctrl_${volumeId.replace('-', '')}`;
}

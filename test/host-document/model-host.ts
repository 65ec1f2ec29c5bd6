import { fromParameters, toParameters } from '../../functions/core/host/parameters.js';
import type { Fence, HostRequest } from '../../functions/core/host/protocol.js';
import { HOUR } from '../../functions/core/util/time.js';
import { Cloud } from '../../sandbox/model/cloud.js';
import { type NewVolume, TestHost, type Volume } from './host.js';

export class ModelHost extends TestHost {
  root: Volume & { sizeGiB: number };
  private clock = Date.UTC(2030, 0, 1);
  cloud: Cloud;
  id: string;

  /** A new account, with one instance. */
  reset(quirks = {}): void {
    let seed = 1;
    const random = () => {
      seed = (seed * 48_271) % 2_147_483_647;
      return seed / 2_147_483_647;
    };
    this.cloud = new Cloud({ now: () => this.clock, random, quirks });
    this.id = this.cloud.ec2.launch();
    const [{ volumeId, device }] = this.cloud.ec2.instance(this.id).attachments;
    this.root = { volumeId, device, sizeGiB: 2 * this.cloud.ec2.volume(volumeId).sizeGiB };
    this.cloud.ec2.modify(volumeId, { sizeGiB: this.root.sizeGiB });
  }

  now = () => this.clock;

  async run(request: HostRequest, fence: Fence) {
    const sent = fromParameters(toParameters(request, fence));
    return this.cloud.hosts.run(this.id, sent.request, sent.fence);
  }

  settle = () => this.pass(HOUR / 2);

  async pass(ms: number) {
    this.clock += ms;
    this.cloud.tick();
  }

  async attach({ sizeGiB = 1, holds }: NewVolume = {}) {
    const contents =
      holds === 'ext4' || holds === 'xfs'
        ? { filesystem: { type: holds } }
        : holds && { layout: holds, filesystem: { sizeGiB: 1 } };
    const volumeId = this.cloud.ec2.seedVolume({ sizeGiB, ...contents });
    return { volumeId, device: this.cloud.ec2.attach(volumeId, this.id) };
  }

  async resize({ volumeId }: Volume, sizeGiB: number) {
    this.cloud.ec2.modify(volumeId, { sizeGiB });
  }

  async detachByForce({ volumeId }: Volume) {
    this.cloud.ec2.detach(volumeId, { force: true });
  }

  async reattach({ volumeId, device }: Volume) {
    this.cloud.ec2.attach(volumeId, this.id, { device });
  }

  async reboot() {
    this.cloud.ec2.reboot(this.id);
  }

  async write({ volumeId }: Volume) {
    const result = this.cloud.hosts.write(volumeId, { through: 'mount' });
    return result.ok ? result.id : undefined;
  }

  async files({ volumeId }: Volume) {
    return this.cloud.hosts.mountOf(volumeId) ? [...this.cloud.ec2.volume(volumeId).data.writes].sort() : [];
  }

  async fill({ volumeId }: Volume, usedBytes: number) {
    this.cloud.hosts.fill(volumeId, { usedBytes });
  }

  async writeToDevice({ volumeId }: Volume) {
    this.cloud.hosts.write(volumeId, { through: 'device' });
  }

  async damage({ volumeId }: Volume, how: 'unsigned' | 'damaged') {
    this.cloud.hosts.damage(volumeId, how);
  }

  corrupt = (volume: Volume) => this.writeToDevice(volume);

  async fingerprint({ volumeId }: Volume) {
    return JSON.stringify(this.cloud.ec2.volume(volumeId).data);
  }

  async putFilesAt(path: string) {
    this.cloud.hosts.host(this.id).occupiedPaths.add(path);
  }

  async mountByHand({ volumeId }: Volume, path: string) {
    this.cloud.hosts.mount(volumeId, path);
  }

  async makeWritable({ volumeId }: Volume) {
    this.cloud.hosts.remount(volumeId, { readOnly: false });
  }

  async holdOpen({ volumeId }: Volume) {
    this.cloud.hosts.holdOpen(volumeId, 'tail');
  }

  async letGo({ volumeId }: Volume) {
    this.cloud.hosts.letGo(volumeId);
  }

  async pathOf({ volumeId }: Volume) {
    return this.cloud.hosts.mountOf(volumeId)?.path;
  }

  async isRunning(service: string) {
    return this.cloud.hosts.services(this.id).includes(service);
  }

  async ordinal(set: string) {
    return this.cloud.hosts.ordinals(this.id)[set];
  }
}

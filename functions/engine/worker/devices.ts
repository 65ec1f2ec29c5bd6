import type { SeenInstance } from '../../core/ebs/seen.js';
import type { Action } from '../../core/reconcile/actions.js';
import type { Observed } from '../../core/reconcile/observed.js';
import { type Instant, SECOND } from '../../core/util/time.js';

/** By then EC2's reads show the attachment, or it was refused. */
const CLAIM_MS = 10 * SECOND;

type Attach = Extract<Action, { type: 'AttachVolume' }>;

/**
 * The device names that this worker has just asked for. Volumes that go to one host in one pass see the same free
 * names, and each clash would cost a call. Safety does not rest on it: EC2 refuses a name that is taken.
 */
export class DeviceClaims {
  /** By instance id, with the host that was claimed on longest ago first. */
  private readonly hosts = new Map<string, { devices: SeenInstance['devices']; until: Instant }>();

  claim({ instanceId, device, volumeId }: Attach, now: Instant): void {
    const devices = { ...this.claimedOn(instanceId, now), [device]: volumeId };
    this.hosts.delete(instanceId);
    this.hosts.set(instanceId, { devices, until: now + CLAIM_MS });
  }

  /** The same view, in which the claimed names are taken. */
  over(seen: Observed, now: Instant): Observed {
    const instance = (id: string) => {
      const [host, claimed] = [seen.instance(id), this.claimedOn(id, now)];
      return host && claimed ? { ...host, devices: { ...claimed, ...host.devices } } : host;
    };
    return { ...seen, instance };
  }

  private claimedOn(instanceId: string, now: Instant): SeenInstance['devices'] | undefined {
    for (const [id, { until }] of this.hosts) {
      if (until > now) break;
      this.hosts.delete(id);
    }
    return this.hosts.get(instanceId)?.devices;
  }
}

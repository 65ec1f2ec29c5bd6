import type { SeenInstance } from '../../core/ebs/seen.js';
import type { Action } from '../../core/reconcile/actions.js';
import type { Observed } from '../../core/reconcile/observed.js';
import { type Instant, SECOND } from '../../core/util/time.js';

/** After this long, either EC2's reads show the attachment, or EC2 has refused it. */
const CLAIM_MS = 10 * SECOND;

type Attach = Extract<Action, { type: 'AttachVolume' }>;

/**
 * The device names that this worker has just used in AttachVolume. Volumes that attach to the same host in one pass see
 * the same free names, and each clash would waste a call. Safety does not depend on this class, because EC2 refuses a
 * name that is taken.
 */
export class DeviceClaims {
  /** By instance id, ordered from the oldest claim to the newest. */
  private readonly hosts = new Map<string, { devices: SeenInstance['devices']; until: Instant }>();

  claim({ instanceId, device, volumeId }: Attach, now: Instant): void {
    const devices = { ...this.claimedOn(instanceId, now), [device]: volumeId };
    this.hosts.delete(instanceId);
    this.hosts.set(instanceId, { devices, until: now + CLAIM_MS });
  }

  /** Wraps a view so that the claimed device names appear as taken. */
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

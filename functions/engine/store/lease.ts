import type { Levels } from '../../core/reconcile/rate-limiter.js';
import { type Instant, MINUTE, SECOND } from '../../core/util/time.js';
import type { Item, Ports } from '../ports.js';
import { bodyIfReadable, bodyOf, isReadable, newItem } from './items.js';

const LEASE_KEY = { kind: 'System', name: 'lease' };
const LEASE_MS = 30 * SECOND;
const RENEW_MS = 10 * SECOND;

interface Terms {
  holder: string;
  expiresAt: Instant;
  /** Each worker passes its token buckets on to the next, because EC2's buckets do not refill for a new process. */
  levels: Levels;
}

/** No Lambda function runs for longer than this, so a lease that ends further in the future is damaged. */
const LONGEST_LEASE_MS = 15 * MINUTE;

/**
 * Safety does not depend on the lease. So we honour even an unreadable lease if it has a plausible expiry in the
 * future, and otherwise replace it.
 */
function isHeld(item: Item | undefined, now: Instant): boolean {
  const { expiresAt = 0 }: Partial<Terms> = Object(item?.body);
  return expiresAt > now && expiresAt <= now + LONGEST_LEASE_MS;
}

export async function isWorkerRunning({ store, clock }: Ports): Promise<boolean> {
  return isHeld((await store.get([LEASE_KEY]))[0], clock.now());
}

/**
 * Keeps workers from wasting each other's calls. Safety never depends on the lease, because a worker may be frozen
 * until after its lease has expired.
 */
export class Lease {
  private renewedAt = -Infinity;

  private constructor(
    private readonly ports: Ports,
    private readonly holder: string,
    private revision: string | null,
    readonly levels: Levels,
  ) {}

  static async take(ports: Ports): Promise<Lease | undefined> {
    const [item] = await ports.store.get([LEASE_KEY]);
    if (isHeld(item, ports.clock.now())) return undefined;
    const lease = new Lease(ports, ports.randomId(), item?.revision ?? null, {
      ...bodyIfReadable<Terms>(item)?.levels,
    });
    return (await lease.keep()) ? lease : undefined;
  }

  /** Renews the lease when needed. Returns false once another worker holds the lease. */
  async keep(): Promise<boolean> {
    const now = this.ports.clock.now();
    if (now < this.renewedAt + RENEW_MS) return true;
    const kept = await this.write(now + LEASE_MS);
    if (kept) this.renewedAt = now;
    return kept;
  }

  async release(): Promise<void> {
    await this.write(0);
  }

  private async write(expiresAt: Instant): Promise<boolean> {
    const { store } = this.ports;
    const levels = Object.fromEntries(Object.entries(this.levels).map(([type, level]) => [type, { ...level }]));
    const put = newItem<Terms>(this.ports, LEASE_KEY, { holder: this.holder, expiresAt, levels });
    if (await store.write([{ put, expect: this.revision }])) {
      this.revision = put.revision;
      return true;
    }
    // R12: an earlier write of ours may have taken effect although its reply was lost.
    const [item] = await store.get([LEASE_KEY]);
    // R12: a failed write of the lease is read back. Mutation: always.
    if (!item || !isReadable(item) || bodyOf<Terms>(item).holder !== this.holder) return false;
    this.revision = item.revision;
    return item.revision === put.revision || this.write(expiresAt);
  }
}

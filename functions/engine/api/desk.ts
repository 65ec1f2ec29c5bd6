import pMap from 'p-map';
import { ApiError } from '../../core/api.js';
import { hash } from '../../core/equal.js';
import type { Control } from '../../core/records/index.js';
import type { Ruling } from '../../core/requests/ruling.js';
import type { Instant } from '../../core/time.js';
import type { Observed } from '../../core/world.js';
import type { Ports } from '../ports.js';
import { type Settled, Sight } from '../sight.js';
import { sourcesOf } from '../sources.js';
import type { Table } from '../table.js';

/** A request with more items than this gives way to those that come alone. */
export const BULK_FROM = 20;

const ATTEMPTS = 12;
const QUICK_ATTEMPTS = 3;
const CONCURRENCY = 32;

export type Rule<Result> = (seen: Observed, now: Instant) => Ruling<Result>;

/** Where one request is ruled on, and the ruling stored. */
export class Desk {
  constructor(
    readonly ports: Ports,
    private readonly table: Table,
    private readonly control: Control,
  ) {}

  look(): Sight {
    return new Sight(sourcesOf(this.ports), this.ports.settings, this.control);
  }

  /** Every rule gives the same result when run on its own outcome, since a failed write may have been ours (R12). */
  async settle<Result>(rule: Rule<Result>, dryRun = false): Promise<Result> {
    const { clock, randomId } = this.ports;
    for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
      const now = clock.now();
      const ruling = await this.look().decide((seen) => rule(seen, now));
      if (dryRun || (await this.store(ruling))) return ruling.result;
      if (attempt >= QUICK_ATTEMPTS) await clock.sleep(hash(randomId()) % (20 * attempt));
    }
    throw new ApiError('Conflict', 'Too many others are changing the same record. Try again.', { retryable: true });
  }

  /** Rules on many items with one shared look, and stores nothing. */
  preview<Result>(rules: Rule<Result>[]): Promise<Settled<Ruling<Result>>[]> {
    const now = this.ports.clock.now();
    return this.look().decideAll(rules, (rule, seen) => rule(seen, now));
  }

  /** Stores each previewed ruling by itself. One that the table has moved on from is ruled on again. */
  settleAll<Result>(rules: Rule<Result>[], previews: Settled<Ruling<Result>>[]): Promise<Settled<Result>[]> {
    const settleOne = async (rule: Rule<Result>, index: number): Promise<Settled<Result>> => {
      const preview = previews[index];
      if (preview && !preview.ok) return preview;
      try {
        const stored = preview && (await this.store(preview.value));
        return { ok: true, value: stored ? preview.value.result : await this.settle(rule) };
      } catch (error) {
        return { ok: false, error };
      }
    };
    return pMap(rules, settleOne, { concurrency: CONCURRENCY });
  }

  private async store({ changes }: Ruling<unknown>): Promise<boolean> {
    return changes.length === 0 || (await this.table.commit(changes)) !== undefined;
  }
}

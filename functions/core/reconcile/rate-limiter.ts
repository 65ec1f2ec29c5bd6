import { type Instant, SECOND } from '../util/time.js';
import { ACTIONS, type ActionType } from './actions.js';
import type { Settings } from './settings.js';

/**
 * The state of one token bucket. `pace` is the fraction of our share that we use. It drops when EC2 throttles us, and
 * then slowly recovers.
 */
export interface Level {
  tokens: number;
  pace: number;
  at: Instant;
  slowedAt?: Instant;
}
export type Levels = Partial<Record<ActionType, Level>>;

const SLOW_DOWN = 0.7;
const SLOWEST_PACE = 0.05;
const RECOVERY_PER_SECOND = 0.004;
/** Calls reach EC2 unevenly, and a little after we count them. So we hold this many seconds of refill in reserve. */
const RESERVE_SECONDS = 1;
/** Records from a bulk request leave this many tokens unused, so that a record that came alone need not queue. */
const KEPT_FROM_BULK = 3;

/** Mirrors EC2's token buckets, so that we stay within our share of each. */
export class RateLimiter {
  constructor(
    private readonly settings: Pick<Settings, 'bucketShare' | 'buckets'>,
    readonly levels: Levels = {},
  ) {}

  private share(type: ActionType): { capacity: number; perSecond: number } {
    const { bucketShare, buckets } = this.settings;
    const { size, refillPerSecond } = buckets[type] ?? ACTIONS[type].bucket;
    const usable = Math.max(size / 2, size - refillPerSecond * RESERVE_SECONDS);
    return { capacity: Math.max(1, usable * bucketShare), perSecond: refillPerSecond * bucketShare };
  }

  private level(type: ActionType, now: Instant): Level {
    const { capacity, perSecond } = this.share(type);
    const old = this.levels[type] ?? { tokens: capacity, pace: 1, at: now };
    const seconds = Math.max(0, now - old.at) / SECOND;
    const pace = Math.min(1, old.pace + seconds * RECOVERY_PER_SECOND);
    const tokens = Math.min(capacity, old.tokens + seconds * perSecond * pace);
    const level = { ...old, tokens, pace, at: Math.max(now, old.at) };
    this.levels[type] = level;
    return level;
  }

  /** How long our share takes to fill. Tokens that are not used within that long are lost. */
  fillMs(type: ActionType): number {
    const { capacity, perSecond } = this.share(type);
    return (capacity / perSecond) * SECOND;
  }

  available(type: ActionType, now: Instant, bulk = false): number {
    const kept = bulk ? Math.min(KEPT_FROM_BULK, Math.floor(this.share(type).capacity / 4)) : 0;
    return Math.floor(this.level(type, now).tokens) - kept;
  }

  /**
   * Takes a token for each entry, or takes none and returns an action that has no token. An action may be listed more
   * often than its bucket is deep, so one token is enough for it, and later calls make up the debt.
   */
  take(types: ActionType[], now: Instant, bulk = false): ActionType | undefined {
    const lacking = types.find((type) => this.available(type, now, bulk) < 1);
    if (!lacking) for (const type of types) this.level(type, now).tokens -= 1;
    return lacking;
  }

  /** Returns the token of a call that was never sent. */
  giveBack(type: ActionType, now: Instant): void {
    this.level(type, now).tokens += 1;
  }

  /** If EC2 throttles us, someone else is draining the bucket, so we slow down. A burst of refusals slows us once. */
  throttled(type: ActionType, now: Instant): void {
    const level = this.level(type, now);
    level.tokens = Math.min(level.tokens, 0);
    if (now < (level.slowedAt ?? -Infinity) + SECOND) return;
    level.pace = Math.max(SLOWEST_PACE, level.pace * SLOW_DOWN);
    level.slowedAt = now;
  }
}

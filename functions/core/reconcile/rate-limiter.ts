import { type Instant, SECOND } from '../util/time.js';
import { ACTIONS, type ActionType } from './actions.js';
import type { Settings } from './settings.js';

/** `pace` is the part of our share that we use. It drops when EC2 throttles us, and creeps back. */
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
/** Calls reach EC2 a little after we count them, and not evenly. */
const RESERVE_SECONDS = 1;
/** A bulk request leaves these tokens, so that a record that came alone need not queue. */
const KEPT_FROM_BULK = 3;

/** Our side of EC2's token buckets. */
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

  take(type: ActionType, now: Instant, bulk = false): boolean {
    if (this.available(type, now, bulk) < 1) return false;
    this.level(type, now).tokens -= 1;
    return true;
  }

  /** For a call that was never sent. */
  giveBack(type: ActionType, now: Instant): void {
    this.level(type, now).tokens += 1;
  }

  /** Someone else is draining the bucket. The refusals of one burst count as one. */
  throttled(type: ActionType, now: Instant): void {
    const level = this.level(type, now);
    level.tokens = Math.min(level.tokens, 0);
    if (now < (level.slowedAt ?? -Infinity) + SECOND) return;
    level.pace = Math.max(SLOWEST_PACE, level.pace * SLOW_DOWN);
    level.slowedAt = now;
  }
}

import { DAY, type Instant } from '../../functions/core/util/time.js';
import type { Activity } from './activity.js';
import type { SandboxClock } from './clock.js';
import type { Schedules } from './schedules.js';

export interface TimelineParts {
  clock: SandboxClock;
  activity: Activity;
  schedules: Schedules;
  cloud: { tick(): void; nextChangeAt(): Instant | undefined };
  /** The due times in the table. */
  readDueTimes(): Promise<Instant[]>;
}

/** Tests change the model directly without notifying the timeline, so the timeline has to poll for the next change. */
const POLL_MS = 10;
const MAX_ADVANCE_DAYS = 3650;

/** Makes things happen when their time comes: in real time, or as fast as they can during an advance. */
export class Timeline {
  private poll?: NodeJS.Timeout;
  private isStopped = false;
  private advances: Promise<unknown> = Promise.resolve();

  constructor(private readonly parts: TimelineParts) {}

  run(): void {
    if (this.isStopped) return;
    const { clock, cloud, schedules } = this.parts;
    clock.release();
    this.poll = setInterval(() => {
      cloud.tick();
      clock.ringDue();
      schedules.fireDue(clock.now());
    }, POLL_MS);
  }

  stop(): void {
    this.isStopped = true;
    clearInterval(this.poll);
  }

  /** Overlapping advances run one after the other, and add up. */
  async advance(ms: number): Promise<void> {
    if (!(ms >= 0 && ms <= MAX_ADVANCE_DAYS * DAY)) {
      throw new RangeError(`The clock moves forward by 0 ms to ${MAX_ADVANCE_DAYS} days at a time, not by ${ms} ms.`);
    }
    const arrival = this.advances.then(async () => {
      clearInterval(this.poll);
      await this.travel(Math.ceil(ms)).finally(() => this.run());
    });
    this.advances = arrival.catch(() => undefined);
    return arrival;
  }

  private async travel(ms: number): Promise<void> {
    const { clock, cloud, schedules, activity, readDueTimes } = this.parts;
    clock.holdAt(clock.now());
    const journey = { from: clock.now(), to: clock.now() + ms };
    // Someone may have changed the model or the table just before, so the advance starts without skipping audits.
    schedules.noteChange(journey.from);

    do {
      await activity.quiet();
      if (this.isStopped) throw new Error('The sandbox was closed before the clock arrived.');
      const next = Math.min(journey.to, clock.nextTimerAt() ?? Infinity, cloud.nextChangeAt() ?? Infinity);
      // We read the table only if a schedule is about to fire, since the due times decide whether to skip that firing.
      const dueTimes = schedules.nextUsualAt() <= next ? await readDueTimes() : [];

      clock.holdAt(Math.min(next, schedules.nextAt(journey, dueTimes)));
      cloud.tick();
      clock.ringDue();
      schedules.fireDue(clock.now(), journey, dueTimes);
    } while (clock.now() < journey.to);
    await activity.quiet();
  }
}

import { HOUR, type Instant, MINUTE } from '../../functions/core/util/time.js';
import type { Schedule, Target } from './deployment.js';

/** While nothing changes, an advance skips more and more firings. Each gap is this fraction of the idle time so far. */
const GAP_SHARE = 1 / 4;
const MIN_GAP_LIMIT_MS = HOUR;
/** However long an advance is, an idle stretch still gets about this many audits. */
const FIRINGS_PER_ADVANCE = 60;
/** In this last part of an advance, each schedule fires at its usual period, and the work it starts has time to run. */
const LAST_STRETCH_MS = 20 * MINUTE;
/**
 * After this many wake-ups that change nothing, an advance stops firing for retries. A record that only retries would
 * otherwise wake the worker thousands of times a week.
 */
const MAX_FRUITLESS_WAKES = 20;
/** A due time further ahead than this is not a retry, but a `ttl`, an expiry or the like. An advance never skips it. */
const APPOINTMENT_MS = HOUR + MINUTE;

export interface Journey {
  from: Instant;
  to: Instant;
}

interface Timetable extends Schedule {
  lastAt: Instant;
}

/** The schedule rules. In real time each fires at its rate. An advance skips firings while nothing changes. */
export class Schedules {
  /** Sorted with the most frequent schedule first. That schedule wakes the records that are due. */
  private readonly timetables: Timetable[];
  private changedAt: Instant;
  private fruitlessWakes = 0;
  private readonly appointments = new Set<Instant>();

  constructor(
    schedules: Schedule[],
    start: Instant,
    private readonly invoke: (target: Target) => void,
  ) {
    this.timetables = schedules.map((each) => ({ ...each, lastAt: start })).sort((a, b) => a.periodMs - b.periodMs);
    this.changedAt = start;
  }

  noteChange(at: Instant): void {
    this.changedAt = at;
    this.fruitlessWakes = 0;
  }

  /** When any schedule would fire next if none were skipped. */
  nextUsualAt(): Instant {
    return Math.min(...this.timetables.map(({ lastAt, periodMs }) => lastAt + periodMs));
  }

  /** Returns when a schedule next fires during an advance. `dueTimes` are the due times of the table's records. */
  nextAt(journey: Journey, dueTimes: Instant[]): Instant {
    const usualAt = this.nextUsualAt();
    for (const at of this.appointments) if (at < journey.from) this.appointments.delete(at);
    for (const at of dueTimes) if (at > usualAt + APPOINTMENT_MS) this.appointments.add(at);
    return Math.min(...this.timetables.map((each) => this.plan(each, journey, dueTimes)));
  }

  fireDue(now: Instant, journey?: Journey, dueTimes: Instant[] = []): void {
    for (const timetable of this.timetables) {
      const { lastAt, periodMs, targets } = timetable;
      if ((journey ? this.plan(timetable, journey, dueTimes) : lastAt + periodMs) > now) continue;
      if (timetable === this.timetables[0] && dueTimes.some((at) => at > lastAt && at <= now)) this.fruitlessWakes++;
      timetable.lastAt = now - ((now - lastAt) % periodMs);
      for (const target of targets) this.invoke(target);
    }
  }

  private plan(timetable: Timetable, { from, to }: Journey, dueTimes: Instant[]): Instant {
    const { lastAt, periodMs } = timetable;
    const gapLimitMs = Math.max(MIN_GAP_LIMIT_MS, (to - from) / FIRINGS_PER_ADVANCE);
    const gapMs = Math.min((lastAt - this.changedAt) * GAP_SHARE, gapLimitMs);
    let wanted = Math.min(lastAt + gapMs, to - LAST_STRETCH_MS);
    if (timetable === this.timetables[0]) {
      const meetsRetries = this.fruitlessWakes < MAX_FRUITLESS_WAKES;
      for (const at of dueTimes)
        if (at > lastAt && (meetsRetries || this.appointments.has(at))) wanted = Math.min(wanted, at);
    }
    return lastAt + Math.max(1, Math.ceil((wanted - lastAt) / periodMs)) * periodMs;
  }
}

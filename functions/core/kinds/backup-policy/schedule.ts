import { Cron } from 'croner';
import { type Instant, MINUTE, SECOND } from '../../util/time.js';
import type { BackupPolicySpec } from './spec.js';

type Schedule = Pick<BackupPolicySpec, 'schedule' | 'timeZone'>;

export const SHORTEST_INTERVAL_MS = 15 * MINUTE;

/** Given no function to run, a `Cron` only calculates. It sets no timer, and we always tell it the time. */
const cronOf = ({ schedule, timeZone = 'UTC' }: Schedule): Cron =>
  new Cron(schedule, { timezone: timeZone, mode: '5-part' });

/** The first run after `at`. */
export const runAfter = (schedule: Schedule, at: Instant): Instant =>
  cronOf(schedule).nextRun(new Date(at))?.getTime() ?? Number.MAX_SAFE_INTEGER;

/** The last run at or before `at`. */
export const runBy = (schedule: Schedule, at: Instant): Instant | undefined =>
  cronOf(schedule)
    .previousRuns(1, new Date(at + SECOND))[0]
    ?.getTime();

/** Two days of runs are enough to find the shortest gap. This start has no change of the clocks near it. */
const SAMPLE_FROM = new Date(Date.UTC(2028, 0, 1));
const SAMPLE_RUNS = 200;

/** What is wrong with a cron expression, in words that follow the expression in a sentence. */
export function scheduleProblem(schedule: string): string | undefined {
  const example = 'Write five fields (minute, hour, day of month, month, day of week), such as "0 2 * * *".';
  if (/^(cron|rate)\(/.test(schedule)) return `is in EventBridge's syntax. ${example}`;
  // The library would take text with a colon for a single date.
  if (schedule.includes(':') || (!schedule.startsWith('@') && schedule.split(' ').length !== 5))
    return `is not a cron expression. ${example}`;
  let runs: number[];
  try {
    runs = cronOf({ schedule }).nextRuns(SAMPLE_RUNS, SAMPLE_FROM).map(Number);
  } catch (error) {
    return `is not a cron expression (${String(Object(error).message).replace(/^CronPattern: |\.$/g, '')}). ${example}`;
  }
  if (runs.length === 0) return 'never comes. Check the day of the month and the month.';
  const gapMs = Math.min(...runs.slice(1).map((at, index) => at - (runs[index] ?? 0)));
  return gapMs < SHORTEST_INTERVAL_MS
    ? `has runs only ${gapMs / MINUTE} minute${gapMs === MINUTE ? '' : 's'} apart. Leave at least 15 minutes, as in "*/15 * * * *".`
    : undefined;
}

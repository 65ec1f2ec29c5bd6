import { DAY, type Instant, MINUTE } from '../../util/time.js';
import { type Keep, TIERS } from './spec.js';

/** Every time zone is a whole number of quarter hours from UTC. */
const QUARTER_MS = 15 * MINUTE;
const REMEMBERED_TIMES = 20_000;

const formats = new Map<string, Intl.DateTimeFormat>();
const localTimes = new Map<string, string>();

/** The date and hour on a wall clock, as `2026-12-31 02`. Intl is slow, and the audit asks for the same times often. */
function localHour(at: Instant, timeZone: string): string {
  const key = `${timeZone} ${Math.floor(at / QUARTER_MS)}`;
  let local = localTimes.get(key);
  if (local === undefined) {
    const format =
      formats.get(timeZone) ?? new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'short' });
    formats.set(timeZone, format);
    local = format.format(at).slice(0, 13);
    if (localTimes.size >= REMEMBERED_TIMES) localTimes.clear();
    localTimes.set(key, local);
  }
  return local;
}

/** The name of the period that a time falls in, for each tier. A week starts on Monday, and 1970 began on a Thursday. */
const PERIODS: Record<Exclude<keyof Keep, 'last'>, (local: string) => string | number> = {
  hourly: (local) => local,
  daily: (local) => local.slice(0, 10),
  weekly: (local) => Math.floor((Date.parse(local.slice(0, 10)) / DAY + 3) / 7),
  monthly: (local) => local.slice(0, 7),
  yearly: (local) => local.slice(0, 4),
};

/**
 * The backups that `keep` retains, of a list that is sorted newest first. A tier counts only the periods that have a
 * backup, so a time without backups pushes none out (R25).
 */
export function retained<Entry extends { at: Instant }>(entries: Entry[], keep: Keep, timeZone = 'UTC'): Set<Entry> {
  const kept = new Set<Entry>();
  for (const tier of TIERS) {
    const periods = new Set<string | number>();
    for (const [index, entry] of entries.entries()) {
      if (periods.size >= (keep[tier] ?? 0)) break;
      const period = tier === 'last' ? index : PERIODS[tier](localHour(entry.at, timeZone));
      if (!periods.has(period)) kept.add(entry);
      periods.add(period);
    }
  }
  return kept;
}

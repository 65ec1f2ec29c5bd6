import type { Instant } from '../../functions/core/util/time.js';
import type { Clock, Log } from '../../functions/engine/ports.js';

export interface LogEntry {
  at: Instant;
  /** A function's name, or `sandbox`. */
  source: string;
  level: keyof Log;
  message: string;
  fields?: Record<string, unknown>;
}

const MAX_ENTRIES = 100_000;

/** Appends an entry. A sandbox may be left running for days, so a full list drops its older half. */
export function remember<T>(entries: T[], entry: T): void {
  if (entries.length >= MAX_ENTRIES) entries.splice(0, MAX_ENTRIES / 2);
  entries.push(entry);
}

export function createLog(source: string, clock: Clock, write: (entry: LogEntry) => void): Log {
  const at = (level: keyof Log) => (message: string, fields?: Record<string, unknown>) =>
    write({ at: clock.now(), source, level, message, fields });
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}

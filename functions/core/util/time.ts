// This folder has the small helpers that the rest of core builds on: times (this file), durations, sizes and equality.
// The parsers of durations and sizes return the result type in `parsed.ts`.

/** Milliseconds since the epoch. Core is always told the time; it never reads a clock. */
export type Instant = number;

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/**
 * We assume that a call takes effect, and that reads show its effect, within this time. EC2 itself promises no bound.
 */
export const CONSISTENCY_WINDOW_MS = 5 * MINUTE;

export const toIso = (at: Instant): string => new Date(at).toISOString();

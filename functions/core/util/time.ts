/** Milliseconds since the epoch. Core is always told the time; it never reads a clock. */
export type Instant = number;

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** We assume that a call lands, and that reads show it, within this long. EC2 promises no bound. */
export const CONSISTENCY_WINDOW_MS = 5 * MINUTE;

export const toIso = (at: Instant): string => new Date(at).toISOString();

import * as z from 'zod';
import { ANY_TYPE } from '../../ebs/limits.js';
import { formatDuration, parseDuration } from '../../util/duration.js';
import { accept, type Parsed, refuse, show } from '../../util/parsed.js';
import { formatGiB, formatPercent, isPercent, parseCapacity, parsePercent, parseSize } from '../../util/quantity.js';
import { scalar } from './primitives.js';

const SIZE = String.raw`\+?[0-9.]+\s*([kKmMgGtTpPeE][iI]?[bB]?|[bB])`;
const PERCENT = String.raw`\+?[0-9.]+\s*%`;
const DURATION = String.raw`0|([0-9.]+\s*[a-zA-Z]+,?\s*)+`;

const written = (pattern: string, ...examples: string[]) => ({
  type: 'string',
  pattern: String.raw`^\s*(${pattern})\s*$`,
  examples,
});

const stored = (parsed: Parsed<number>, format: (value: number) => string): Parsed<string> =>
  parsed.ok ? accept(format(parsed.value)) : parsed;

function readSize(input: unknown): Parsed<string> {
  const parsed = parseSize(input);
  if (parsed.ok && parsed.value > ANY_TYPE.maxGiB) {
    return refuse(`${show(input)} is more than any EBS volume holds. Use at most ${formatGiB(ANY_TYPE.maxGiB)}.`);
  }
  return stored(parsed, formatGiB);
}

function readShare(input: unknown): Parsed<string> {
  const parsed = parsePercent(input);
  if (parsed.ok && parsed.value >= 100) return refuse(`${show(input)} is too much. Write less than 100%.`);
  return stored(parsed, formatPercent);
}

export const size = scalar('100Gi', written(SIZE, '100Gi'), readSize);

export const capacity = scalar('2Ti', written(SIZE, '2Ti'), (input) => stored(parseCapacity(input), formatGiB));

/** A percentage below 100. */
export const share = scalar('80%', written(PERCENT, '80%'), readShare);

export const growth = scalar('25%', written(`${SIZE}|${PERCENT}`, '25%', '10Gi'), (input) =>
  isPercent(input) ? stored(parsePercent(input), formatPercent) : readSize(input),
);

export const reduction = scalar('25%', written(`${SIZE}|${PERCENT}`, '25%', '10Gi'), (input) =>
  isPercent(input) ? readShare(input) : readSize(input),
);

export const duration = scalar('7d', { anyOf: [written(DURATION, '7d'), { const: 0 }] }, (input) =>
  stored(parseDuration(input), formatDuration),
);

/** A duration above zero. Some tools read zero as "never", but here it would delete or force a detach at once. */
export const delay = scalar('15m', written(DURATION, '15m', '12h'), (input) => {
  const parsed = parseDuration(input);
  if (parsed.ok && parsed.value === 0) {
    return refuse(`${show(input)} could mean "at once" or "never". Write a time such as 15m, or remove the field.`);
  }
  return stored(parsed, formatDuration);
});

const isoTime = z.iso.datetime({ offset: true });

/** `now`, a time with its offset from UTC, or a duration that says how long ago. A time without an offset is ambiguous. */
export const pointInTime = scalar('2026-01-31T02:00:00Z', { type: 'string' }, (input) => {
  const given = typeof input === 'string' ? input.trim().replace(/^(\S{10})[T ](\d\d:\d\d)(?=[Z+-])/, '$1T$2:00') : '';
  if (given === 'now') return accept(given);
  if (isoTime.safeParse(given).success) return accept(new Date(given).toISOString());
  const ago = parseDuration(input);
  if (ago.ok) return accept(formatDuration(ago.value));
  return refuse(
    `${show(input)} is not a time. Write one with its offset, such as 2026-01-31T02:00:00Z, or 2h for two hours ago, or now.`,
  );
});

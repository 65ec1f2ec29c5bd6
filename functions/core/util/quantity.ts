import { accept, type Parsed, refuse, scale, show, trusted } from './parsed.js';

const GIB_BYTES = 2n ** 30n;
/** One EiB. That is far larger than any pool, and small enough that sums of sizes stay exact. */
const MAX_GIB = 2n ** 30n;
const MAX_PERCENT = 1000;
const MAX_CHARACTERS = 64;

const PREFIXES = 'kmgtpe';
const SIZE = /^\+?(\d+\.?\d*|\.\d+)\s*(?:([kmgtpe])(i?)b?|b)$/i;
const BARE_NUMBER = /^\+?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const PERCENT = /^\+?(\d+(?:\.\d{1,4})?)\s*%$/;

export const formatGiB = (sizeGiB: number): string => `${sizeGiB}Gi`;

export const toGiB = (stored: string): number => trusted(parseCapacity(stored));

/**
 * Parses a Kubernetes quantity with a unit, or a size in GB or GiB. The result is rounded up to whole GiB, and is never
 * zero.
 */
export function parseSize(input: unknown): Parsed<number> {
  const size = parseCapacity(input);
  return size.ok && size.value === 0 ? refuse(`${show(input)} is no space at all. Write 1Gi or more.`) : size;
}

/** Like `parseSize`, but allows zero, because a capacity of zero closes a pool to new volumes. */
export function parseCapacity(input: unknown): Parsed<number> {
  const text = textOf(input);
  const match = SIZE.exec(text);
  if (!match) return refuse(whyNotASize(input, text));

  const [, digits = '', prefix, binary] = match;
  if (text.endsWith('m')) {
    return refuse(`${show(input)} means thousandths of a byte in Kubernetes. Write ${digits}Mi or ${digits}Gi.`);
  }
  const power = prefix ? PREFIXES.indexOf(prefix.toLowerCase()) + 1 : 0;
  const { numerator, denominator } = scale(digits, (binary ? 1024n : 1000n) ** BigInt(power));
  const divisor = denominator * GIB_BYTES;
  const sizeGiB = (numerator + divisor - 1n) / divisor;
  return sizeGiB > MAX_GIB ? refuse(`${show(input)} is too large. Write 1Ei or less.`) : accept(Number(sizeGiB));
}

function whyNotASize(input: unknown, text: string): string {
  if (BARE_NUMBER.test(text)) {
    return `${show(input)} has no unit. Add one, as in ${/^[1-9]\d{0,4}$/.test(text) ? text : 100}Gi.`;
  }
  if (text.startsWith('-')) return `${show(input)} is negative. Write a size such as 100Gi.`;
  if (/\d,\d/.test(text)) {
    return `${show(input)} has a comma, which could mark decimals or thousands. Write it like 1.5Ti or 1500Gi.`;
  }
  return `${show(input)} is not a size. Write a number and a unit, such as 100Gi, 500GB or 1.5Ti.`;
}

export const isPercent = (input: unknown): boolean => typeof input === 'string' && input.trimEnd().endsWith('%');

export const formatPercent = (percent: number): string => `${percent}%`;

export const toPercent = (stored: string): number => trusted(parsePercent(stored));

/** `80%` gives 80. */
export function parsePercent(input: unknown): Parsed<number> {
  const digits = PERCENT.exec(textOf(input))?.[1];
  if (!digits) return refuse(`${show(input)} is not a percentage. Write it with its sign, such as 80%.`);
  const percent = Number(digits);
  if (percent > 0 && percent <= MAX_PERCENT) return accept(percent);
  return refuse(`${show(input)} is out of range. Write more than 0% and at most ${MAX_PERCENT}%.`);
}

function textOf(input: unknown): string {
  const text = typeof input === 'string' || typeof input === 'number' ? String(input) : '';
  return text.length > MAX_CHARACTERS ? '' : text.trim();
}

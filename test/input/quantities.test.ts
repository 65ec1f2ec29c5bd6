import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { formatDuration, parseDuration, toMs } from '../../functions/core/util/duration.js';
import { formatGiB, parsePercent, parseSize, toGiB } from '../../functions/core/util/quantity.js';
import { DAY, HOUR, MINUTE, SECOND } from '../../functions/core/util/time.js';

const holds = (...args) => fc.assert(fc.property(...args), { seed: 20_261_225, numRuns: 500 });
const refusal = (text) => ({ ok: false, message: expect.stringContaining(text) });

describe('sizes', () => {
  it.each([
    ['200Gi', 200],
    ['200G', 187],
    ['200GB', 187],
    ['100 GiB', 100],
    ['100\u00a0gib', 100],
    ['1.5Ti', 1536],
    ['.5Ti', 512],
    ['1Ki', 1],
    ['1024Mi', 1],
    ['1025Mi', 2],
    ['1073741825B', 2],
    ['1.0000000000000000000001Gi', 2],
  ])('reads %s as %i GiB', (text, value) => expect(parseSize(text)).toEqual({ ok: true, value }));

  it.each([
    [100, '100Gi'],
    ['100', 'no unit'],
    ['1e9', 'no unit'],
    ['100m', 'thousandths'],
    ['0Gi', '1Gi or more'],
    ['-1Gi', 'negative'],
    ['1,500Gi', 'comma'],
    ['2Ei', 'too large'],
    ['10 gigs', 'not a size'],
    [['1Gi'], 'a list'],
  ])('refuses %j', (input, text) => expect(parseSize(input)).toEqual(refusal(text)));

  it('gives the least whole GiB that holds the bytes', () => {
    const units = { k: 10n ** 3n, M: 10n ** 6n, GB: 10n ** 9n, T: 10n ** 12n, Mi: 2n ** 20n, GiB: 2n ** 30n };
    holds(fc.bigInt(1n, 10n ** 8n), fc.constantFrom(...Object.entries(units)), (thousandths, [unit, bytes]) => {
      const text = `${thousandths / 1000n}.${String(thousandths % 1000n).padStart(3, '0')}${unit}`;
      const given = BigInt(parseSize(text).value) * 2n ** 30n * 1000n;
      expect(given).toBeGreaterThanOrEqual(thousandths * bytes);
      expect(given - 2n ** 30n * 1000n).toBeLessThan(thousandths * bytes);
    });
  });

  it('reads back what it writes', () => {
    holds(fc.nat(2 ** 30), (sizeGiB) => toGiB(formatGiB(sizeGiB)) === sizeGiB);
  });

  it('never takes a bare number', () => {
    holds(fc.double(), (number) => !parseSize(number).ok && !parseSize(String(number)).ok);
  });

  it('takes a percentage only with its sign', () => {
    expect(parsePercent('12.5 %')).toEqual({ ok: true, value: 12.5 });
    for (const input of [80, '0.8', '0%', '-5%', '1001%']) expect(parsePercent(input).ok).toBe(false);
  });
});

describe('durations', () => {
  it.each([
    [0, 0],
    ['0', 0],
    ['7 days', 7 * DAY],
    ['2w', 14 * DAY],
    ['1.5H', 90 * MINUTE],
    ['1 hour, 30 minutes', 90 * MINUTE],
    ['0.0001s', 1],
  ])('reads %j as %i ms', (input, value) => expect(parseDuration(input)).toEqual({ ok: true, value }));

  it.each([
    [7, 'no unit'],
    ['1M', 'minutes or months'],
    ['3 months', 'in days'],
    ['30m1h', 'out of order'],
    ['1h30', 'not a duration'],
    ['1,5h', 'not a duration'],
    ['-1h', 'not a duration'],
    ['', 'not a duration'],
    [false, 'not a duration'],
    ['99999d', 'too long'],
  ])('refuses %j', (input, text) => expect(parseDuration(input)).toEqual(refusal(text)));

  it('adds up its parts', () => {
    holds(fc.nat(999), fc.nat(99), fc.nat(99), fc.nat(99), fc.constantFrom('', ' '), (d, h, m, s, gap) => {
      const text = [`${d}${gap}days`, `${h}${gap}h`, `${m}${gap}min`, `${s}${gap}s`].join(gap);
      expect(toMs(text)).toBe(d * DAY + h * HOUR + m * MINUTE + s * SECOND);
    });
  });

  it('reads back what it writes, to the millisecond', () => {
    holds(fc.integer({ min: 0, max: 36_500 * DAY }), (ms) => toMs(formatDuration(ms)) === ms);
  });
});

it('answers any input with a finite value or a printable message', () => {
  const nearMisses = fc.string({ unit: fc.constantFrom(...'0159.,+-eGiBmhd% \n\u001b') });
  holds(fc.oneof(fc.anything(), nearMisses), (input) => {
    for (const parsed of [parseSize(input), parsePercent(input), parseDuration(input)]) {
      expect(parsed.ok ? Number.isFinite(parsed.value) : !/\p{Cc}/u.test(parsed.message)).toBe(true);
    }
  });
});

import { describe, expect, it } from 'vitest';
import { neverHit } from '../../simulator/coverage.js';
import { runSeed } from '../../simulator/run.js';
import { FAILED_ONCE } from './failed-seeds.js';
import { roles } from './support.js';

async function traceOf(seed) {
  const lines = [];
  await runSeed(seed, { roles, print: (line) => lines.push(line) });
  return lines;
}

async function failuresOf(seeds, hits = new Map()) {
  const failures = [];
  for (const seed of seeds) {
    const violation = await runSeed(seed, { roles, hits });
    if (violation) failures.push({ seed, ...violation });
  }
  return failures;
}

describe('the simulator', () => {
  it('finds every promise kept in a quick set that turns on every feature', async () => {
    const hits = new Map();
    // None of the first 60 seeds loses the first region.
    const seeds = [...Array.from({ length: 60 }, (_, index) => index + 1), 118];
    expect(await failuresOf(seeds, hits)).toEqual([]);
    expect(neverHit(hits).filter((name) => name.startsWith('feature'))).toEqual([]);
  });

  it('finds every promise kept with each seed that has shown a fault', async () => {
    expect(await failuresOf(FAILED_ONCE)).toEqual([]);
  });

  it('gives the same trace for the same seed, whatever ran in between', async () => {
    const first = await traceOf(7);
    const other = await traceOf(8);
    expect(await traceOf(7)).toEqual(first);
    expect(other).not.toEqual(first);
    expect(first.length).toBeGreaterThan(10);
  });

  it('counts the same with a trace as without', async () => {
    const [silent, traced] = [new Map(), new Map()];
    await runSeed(9, { roles, hits: silent });
    await runSeed(9, { roles, hits: traced, print: () => {} });
    expect(traced).toEqual(silent);
  });
});

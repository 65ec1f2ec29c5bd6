import fc from 'fast-check';
import { expect, it } from 'vitest';
import { MemoryStore } from '../../sandbox/memory-store.js';
import { SortedSet } from '../../sandbox/sorted-set.js';
import { item, key } from '../contract/store-suite.js';

const due = { lane: 'work', at: 0 };

it('lets the index miss what is due and list what no longer is, until the lag has passed', async () => {
  let now = 0;
  const store = new MemoryStore({ indexLag: { now: () => now, delayMs: () => 100 } });
  await store.write([{ put: item('a', { due }) }]);
  now = 50;
  await store.write([{ remove: key('a') }]);

  const counts = [];
  for (now of [99, 100, 149, 150]) counts.push((await store.due('work', now, 9)).length);
  expect(counts).toEqual([0, 1, 1, 0]);
});

it('copies itself as another table that later writes do not reach', async () => {
  const store = new MemoryStore();
  await store.write([{ put: item('a', { due }) }]);
  const copy = store.copy('restored');
  await store.write([{ remove: key('a') }]);

  expect(await copy.tableId()).toBe('restored');
  expect(copy.items()).toEqual([item('a', { due })]);
  expect(await copy.due('work', 0, 9)).toEqual([{ ...key('a'), at: 0 }]);
});

it('keeps thousands of values in order through adds and deletes', () => {
  const values = fc.array(fc.nat(3000), { minLength: 4000, maxLength: 4000 });
  const property = fc.property(values, fc.nat(3000), (toggled, start) => {
    const [set, expected] = [new SortedSet<number>((a, b) => a - b), new Set<number>()];
    for (const value of toggled) {
      const change = expected.has(value) ? 'delete' : 'add';
      set[change](value);
      expected[change](value);
    }
    expect([...set.from(start)]).toEqual([...expected].filter((each) => each >= start).sort((a, b) => a - b));
    for (const value of expected) set.delete(value);
    expect([...set.from()]).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 10 });
});

import { describe, expect, it } from 'vitest';
import { Loader } from '../../functions/engine/loader/loader.js';
import { sourcesOf } from '../../functions/engine/loader/sources.js';
import { ReadError } from '../../functions/engine/ports.js';

const tick = () => new Promise((resolve) => setImmediate(resolve));

/** A loader whose reads answer with their keys, one round at a time. `rounds` lists the reads that were under way together. */
function createLoader(failing = []) {
  const open = [];
  const sources = Object.keys(sourcesOf({ settings: {} })).map((name) => [
    name,
    async (keys) => {
      await new Promise((answer) => open.push({ read: `${name} ${keys}`.trim(), answer }));
      if (failing.includes(name)) throw new ReadError({ kind: 'throttled', code: 'Throttled', message: name });
      return keys;
    },
  ]);
  const loader = new Loader(Object.fromEntries(sources), {}, {});
  return async (...planners) => {
    const results = loader.decideAll(planners, (planner, seen) => planner(seen));
    const rounds = [];
    for (await tick(); open.length > 0; await tick()) {
      rounds.push(open.map(({ read }) => read));
      for (const { answer } of open.splice(0)) answer();
    }
    return { results: await results, rounds };
  };
}

describe('the loader', () => {
  it('loads what a planner asks for together at the same time', async () => {
    const { results, rounds } = await createLoader()((seen) =>
      seen.together(
        () => seen.volume('a'),
        () => seen.snapshot('s'),
        () => seen.volume('b'),
      ),
    );
    expect(rounds).toEqual([['volume a,b', 'snapshot s']]);
    expect(results).toEqual([{ ok: true, value: ['a', 's', 'b'] }]);
  });

  it('does not make a read of SSM wait for a read of EC2', async () => {
    const { rounds } = await createLoader()(
      (seen) => seen.volume('a'),
      (seen) => seen.command('c', 'i'),
    );
    expect(rounds).toEqual([['volume a', 'command c i']]);
  });

  it('holds a describe back while another planner may yet join it', async () => {
    const { rounds } = await createLoader()(
      (seen) => seen.instance('i'),
      (seen) => seen.instance(`of-${seen.volume('a')}`),
    );
    expect(rounds).toEqual([['volume a'], ['instance i,of-a']]);
  });

  it('fails only those planners that needed a failed read, also if they asked for it together with others (R5)', async () => {
    const { results } = await createLoader(['snapshot'])(
      (seen) =>
        seen.together(
          () => seen.volume('a'),
          () => seen.snapshot('s'),
        ),
      (seen) => seen.volume('a'),
    );
    expect(results).toEqual([
      { ok: false, error: expect.any(ReadError) },
      { ok: true, value: 'a' },
    ]);
  });

  const swallowing = (seen) => {
    try {
      return seen.volume('a');
    } catch {
      return 'absent';
    }
  };

  it.each([
    ['returns', swallowing],
    ['asks for something else', (seen) => seen.instance(swallowing(seen))],
    ['does so inside `together`', (seen) => seen.together(() => swallowing(seen))],
    ['then calls `together`', (seen) => [swallowing(seen), seen.together(() => 1)]],
  ])('reports a planner that catches its interrupt and %s', async (_what, planner) => {
    const { results } = await createLoader()(planner, (seen) => seen.zones());
    expect(results).toMatchObject([
      { ok: false, error: { message: expect.stringContaining('caught the interrupt') } },
      { ok: true },
    ]);
  });
});

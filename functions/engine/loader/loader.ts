// The loader lets pure functions read AWS and the table. A function asks its view, `seen`, for what it needs. If that
// is not loaded yet, the function is interrupted, the loader reads it, and the function runs again from the start. What
// many functions ask for is read in one call, and reads that gain nothing from waiting run at the same time. Start at
// `Loader` below. `sources.ts` has the reads themselves.

import type { Control } from '../../core/reconcile/control.js';
import type { Observed } from '../../core/reconcile/observed.js';
import type { Settings } from '../../core/reconcile/settings.js';
import { FactCache, type FactName, type Need, type Settled, unwrap } from './cache.js';
import { observedFrom } from './observed.js';
import { type Sources, UNBATCHED } from './sources.js';

interface Waiter {
  needs: Need[];
  attempt(): void;
}

export class Loader {
  private readonly cache = new FactCache();
  private readonly seen: Observed;
  private readonly order: FactName[];

  constructor(
    private readonly sources: Sources,
    settings: Settings,
    control: Control,
  ) {
    this.seen = observedFrom(this.cache, settings, control);
    this.order = Object.keys(sources) as FactName[];
  }

  /** Each input's result is reported as soon as it is known, so no input waits for the others to finish. */
  async decideEach<Input, Output>(
    inputs: Input[],
    decide: (input: Input, seen: Observed) => Output,
    report: (input: Input, result: Settled<Output>) => void,
  ): Promise<void> {
    const waiters = new Set<Waiter>();
    const attempt = (input: Input) => {
      const result = this.cache.run(() => decide(input, this.seen));
      if ('needs' in result) waiters.add({ needs: result.needs, attempt: () => attempt(input) });
      else report(input, result);
    };
    inputs.forEach(attempt);

    const reading = new Map<FactName, Promise<FactName>>();
    while (waiters.size > 0) {
      for (const need of this.readsToStart([...waiters], reading)) reading.set(need.name, this.read(need));
      reading.delete(await Promise.race(reading.values()));
      for (const waiter of [...waiters]) {
        waiter.needs = waiter.needs.filter((need) => this.cache.missing(need).length > 0);
        if (waiter.needs.length > 0) continue;
        waiters.delete(waiter);
        waiter.attempt();
      }
    }
  }

  /** Returns the results in the order of the inputs. */
  async decideAll<Input, Output>(
    inputs: Input[],
    decide: (input: Input, seen: Observed) => Output,
  ): Promise<Settled<Output>[]> {
    const results: Settled<Output>[] = [];
    await this.decideEach(
      [...inputs.entries()],
      ([, input], seen) => decide(input, seen),
      ([index], result) => {
        results[index] = result;
      },
    );
    return results;
  }

  async decide<Output>(decide: (seen: Observed) => Output): Promise<Output> {
    const [result] = await this.decideAll([undefined], (_, seen) => decide(seen));
    return unwrap(result as Settled<Output>);
  }

  /**
   * Chooses the reads to start now: the earliest source that any function waits for, the sources that a function asked
   * for together with that source, and the sources that are not batched. Any other source waits, because more keys may
   * still join its call.
   */
  private readsToStart(waiters: Waiter[], reading: Map<FactName, unknown>): Need[] {
    const keysBySource = new Map<FactName, Set<string>>();
    for (const need of waiters.flatMap(({ needs }) => needs)) {
      const keys = keysBySource.get(need.name) ?? new Set();
      for (const key of this.cache.missing(need)) keys.add(key);
      keysBySource.set(need.name, keys);
    }
    const earliest = this.order.find((name) => keysBySource.has(name));
    const companions = waiters.flatMap(({ needs }) => (needs.some(({ name }) => name === earliest) ? needs : []));
    const starting = new Set([...companions.map(({ name }) => name), ...UNBATCHED]);
    return this.order.flatMap((name) => {
      const keys = keysBySource.get(name);
      return keys && starting.has(name) && !reading.has(name) ? { name, keys: [...keys] } : [];
    });
  }

  /** Never rejects: the error of a failed read is stored in place of each of its facts. */
  private async read(need: Need): Promise<FactName> {
    try {
      this.cache.add(need, await this.sources[need.name](need.keys));
    } catch (cause) {
      const error = cause instanceof Error ? cause : new Error(String(cause));
      this.cache.add(
        need,
        need.keys.map(() => error),
      );
    }
    return need.name;
  }
}

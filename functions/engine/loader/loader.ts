import { ApiError } from '../../core/api/errors.js';
import type { Control } from '../../core/reconcile/control.js';
import type { Observed } from '../../core/reconcile/observed.js';
import type { RecordKind } from '../../core/reconcile/records.js';
import type { Settings } from '../../core/reconcile/settings.js';
import { canonical } from '../../core/util/equal.js';
import { ReadError } from '../ports.js';
import { idOf, toRecord } from '../store/items.js';
import type { Facts, Sources } from './sources.js';

type FactName = keyof Facts;

/** Thrown through a planner that asks for what is not loaded yet. Not an `Error`: it needs no stack, and is thrown often. */
class NotLoaded {
  constructor(
    readonly name: FactName,
    readonly keys: string[],
  ) {}
}

/** The store throws the SDK's own errors, which must not pass for a planner's bug. */
function asReadError(error: Error): Error {
  if ([ReadError, ApiError, TypeError, RangeError].some((known) => error instanceof known)) return error;
  const { name: code, message } = error;
  return new ReadError(
    { kind: code.startsWith('AccessDenied') ? 'denied' : 'outcomeUnknown', code, message },
    { cause: error },
  );
}

export type Settled<T> = { ok: true; value: T } | { ok: false; error: unknown };

/** One view of AWS and the table, which runs pure functions and loads what they ask for, in batches. */
export class Loader {
  private readonly loaded = new Map<FactName, Map<string, unknown>>();
  private readonly seen: Observed;

  constructor(
    private readonly sources: Sources,
    settings: Settings,
    control: Control,
  ) {
    const many = <Name extends FactName>(name: Name, keys: string[]) => this.facts(name, keys);
    const one = <Name extends FactName>(name: Name, key: string) => many(name, [key])[0] as Facts[Name];
    const records = <Kind extends RecordKind>(kind: Kind, names: string[]) =>
      many(
        'item',
        names.map((name) => idOf({ kind, name })),
      ).map((item) => item && toRecord<Kind>(item));
    this.seen = {
      settings,
      tableChangedAt: control.tableChangedAt ?? -Infinity,
      // R5: an error is no absence.
      // Mutation: use (id) => { try { return it(id); } catch (error) { if (error instanceof NotLoaded) throw error; } }.
      volume: (id) => one('volume', id),
      volumes: (ids) => many('volume', ids),
      volumesNamed: (name) => one('volumesNamed', name),
      volumesWithUid: (uid) => one('volumesWithUid', uid),
      volumesFor: (selector) => one('volumesFor', canonical(selector)),
      modification: (volumeId) => one('modification', volumeId),
      snapshot: (id) => one('snapshot', id),
      snapshotsOf: (volumeId) => one('snapshotsOf', volumeId),
      instance: (id) => one('instance', id),
      instances: (ids) => many('instance', ids),
      instancesTagged: (tags) => one('instancesTagged', canonical(tags)),
      lifecycleStates: (ids) => many('lifecycleState', ids),
      zones: () => one('zones', ''),
      command: (id, instanceId) => one('command', `${id} ${instanceId}`),
      record: (kind, name) => records(kind, [name])[0],
      records,
      allRecords: <Kind extends RecordKind>(kind: Kind) => one('allItems', kind).map((item) => toRecord<Kind>(item)),
      owner: (volumeId) => one('owner', volumeId),
      owners: (volumeIds) => many('owner', volumeIds),
      links: (prefix) => one('links', prefix),
    };
  }

  /** Each input's result is reported as soon as it is known, so none waits for a read that it does not need. */
  async decideEach<Input, Output>(
    inputs: Input[],
    decide: (input: Input, seen: Observed) => Output,
    report: (input: Input, result: Settled<Output>) => void,
  ): Promise<void> {
    const waiting = new Map<FactName, { inputs: Input[]; keys: Set<string> }>();
    const attempt = (input: Input) => {
      let value: Output;
      try {
        value = decide(input, this.seen);
      } catch (error) {
        if (!(error instanceof NotLoaded)) return report(input, { ok: false, error });
        const batch = waiting.get(error.name) ?? { inputs: [], keys: new Set() };
        waiting.set(error.name, batch);
        batch.inputs.push(input);
        for (const key of error.keys) batch.keys.add(key);
        return;
      }
      report(input, { ok: true, value });
    };

    inputs.forEach(attempt);
    const order = Object.keys(this.sources) as FactName[];
    for (let name = order.find((each) => waiting.has(each)); name; name = order.find((each) => waiting.has(each))) {
      const batch = waiting.get(name);
      waiting.delete(name);
      await this.load(name, [...(batch?.keys ?? [])]);
      batch?.inputs.forEach(attempt);
    }
  }

  /** In the order of the inputs. */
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

  private facts<Name extends FactName>(name: Name, keys: string[]): Facts[Name][] {
    const known = this.loaded.get(name);
    const missing = keys.filter((key) => !known?.has(key));
    if (missing.length > 0) throw new NotLoaded(name, missing);
    return keys.map((key) => {
      const fact = known?.get(key);
      if (fact instanceof Error) throw asReadError(fact);
      return fact as Facts[Name];
    });
  }

  private async load(name: FactName, keys: string[]): Promise<void> {
    const known = this.loaded.get(name) ?? new Map<string, unknown>();
    this.loaded.set(name, known);
    try {
      const facts = await this.sources[name](keys);
      for (const [index, key] of keys.entries()) known.set(key, facts[index]);
    } catch (error) {
      for (const key of keys) known.set(key, error instanceof Error ? error : new Error(String(error)));
    }
  }
}

export function unwrap<T>(result: Settled<T>): T {
  if (!result.ok) throw result.error;
  return result.value;
}

import { ApiError } from '../../core/api/errors.js';
import { ReadError } from '../ports.js';
import type { Facts } from './sources.js';

export type FactName = keyof Facts;

/** The keys of one source that a planner has asked for. */
export interface Need {
  name: FactName;
  keys: string[];
}

/**
 * Thrown through a planner that asks for something that is not loaded yet. This happens often and needs no stack trace,
 * so the class does not extend `Error`.
 */
class Interrupt {
  constructor(readonly needs: Need[]) {}
}

export type Settled<T> = { ok: true; value: T } | { ok: false; error: unknown };

export function unwrap<T>(result: Settled<T>): T {
  if (!result.ok) throw result.error;
  return result.value;
}

/** The store throws the SDK's own errors, which must not be taken for a bug in a planner. */
function asReadError(error: Error): Error {
  if ([ReadError, ApiError, TypeError, RangeError].some((known) => error instanceof known)) return error;
  const { name: code, message } = error;
  return new ReadError(
    { kind: code.startsWith('AccessDenied') ? 'denied' : 'outcomeUnknown', code, message },
    { cause: error },
  );
}

/** What has been read so far. A fact never changes once it is here, so a planner that runs again sees the same view. */
export class FactCache {
  private readonly loaded = new Map<FactName, Map<string, unknown>>();
  /** What we have thrown through the running function. The function must let it propagate. */
  private thrown: unknown;

  /**
   * Runs a pure function. If the function catches something that the cache threw, its result is replaced by an error.
   */
  run<T>(decide: () => T): Settled<T> | { needs: Need[] } {
    this.thrown = undefined;
    let result: Settled<T>;
    try {
      result = { ok: true, value: decide() };
    } catch (error) {
      result = { ok: false, error };
    }
    if (this.thrown !== undefined && (result.ok || result.error !== this.thrown)) {
      const message =
        'A planner caught the interrupt of a read, and so may have taken a missing answer for an absence.';
      return { ok: false, error: new TypeError(message) };
    }
    return !result.ok && result.error instanceof Interrupt ? result.error : result;
  }

  get<Name extends FactName>(name: Name, keys: string[]): Facts[Name][] {
    const missing = this.missing({ name, keys });
    if (missing.length > 0) this.interrupt(new Interrupt([{ name, keys: missing }]));
    const known = this.loaded.get(name);
    return keys.map((key) => {
      const fact = known?.get(key);
      // R5: a failed read is not an absence.
      // Mutation: first if (name === 'volume' && fact instanceof Error) return undefined.
      if (fact instanceof Error) this.interrupt(asReadError(fact));
      return fact as Facts[Name];
    });
  }

  /** Asks every question, and interrupts once for all that they need. */
  together(questions: (() => unknown)[]): unknown[] {
    const caughtEarlier = this.thrown;
    const results = questions.map((question) => this.run(question));
    this.thrown = caughtEarlier;
    const answers = results.map((result) => {
      if ('needs' in result) return undefined;
      return result.ok ? result.value : this.interrupt(result.error);
    });
    const needs = results.flatMap((result) => ('needs' in result ? result.needs : []));
    return needs.length > 0 ? this.interrupt(new Interrupt(needs)) : answers;
  }

  missing({ name, keys }: Need): string[] {
    const known = this.loaded.get(name);
    return keys.filter((key) => !known?.has(key));
  }

  /** `facts` are in the order of `keys`. An `Error` stands for a read that failed. */
  add({ name, keys }: Need, facts: unknown[]): void {
    const known = this.loaded.get(name) ?? new Map<string, unknown>();
    this.loaded.set(name, known);
    for (const [index, key] of keys.entries()) if (!known.has(key)) known.set(key, facts[index]);
  }

  private interrupt(thrown: unknown): never {
    // We keep the first value, because a second can be thrown only if the function caught the first.
    this.thrown ??= thrown;
    throw thrown;
  }
}

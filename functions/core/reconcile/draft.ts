import type { Problem } from '../api/errors.js';
import type { Manifest } from '../api/spec.js';

export interface ApplyTerms {
  uid: string;
  zone?: string;
  bulk: boolean;
  /** Set for a Kubernetes claim. If no pool matches the claim's storage class, the claim gets the defaults. */
  poolIsOptional?: boolean;
  /** The pools in the same apply request, which may not be stored yet. */
  pools: Map<string, Manifest<'Pool'>>;
}

/** The record that a manifest would make. It is stored only if there are no problems. */
export interface Draft<R> {
  record: R;
  problems?: SpecProblem[];
  warnings?: SpecProblem[];
  /** The names of the records that the new spec will remove. */
  removes?: string[];
}

export type SpecProblem = Omit<Problem, 'document'>;

export const specProblem = (field: string, message: string): SpecProblem => ({ path: ['spec', field], message });

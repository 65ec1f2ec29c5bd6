import type { AnyRecord, Change } from './records.js';

/** What a request changes, in one transaction, and its answer. If the table has moved on, it is ruled on again. */
export interface RequestResult<Result> {
  changes: Change[];
  result: Result;
}

export const unchanged = <Result>(result: Result): RequestResult<Result> => ({ changes: [], result });

export const changed = <Result>(
  before: AnyRecord | undefined,
  after: AnyRecord | undefined,
  result: Result,
): RequestResult<Result> => ({
  changes: [{ before, after }],
  result,
});

import type { AnyRecord, Change } from './records.js';

/**
 * The changes that a request makes in one transaction, and the request's answer. If the records have changed since we
 * read them, the request is decided again.
 */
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

import { ApiError } from './errors.js';

/** DynamoDB's limits, in UTF-8 bytes. An item's size is that of its attributes' names and values. */
export const MAX_ITEM_BYTES = 400 * 1024;
export const MAX_TRANSACTION_BYTES = 4 * 1024 * 1024;

/** Lambda answers with at most 6 MB. */
export const MAX_ANSWER_BYTES = 5_500_000;

/** The client knows this refusal by its message, and asks again in smaller parts. */
export const DRY_RUN_TOO_LARGE =
  'The answer to this dry run would exceed the 6 MB that Lambda allows. Send fewer documents at a time.';

const encoder = new TextEncoder();

export const jsonBytes = (value: unknown): number => encoder.encode(JSON.stringify(value)).length;

/** DynamoDB found a write invalid. The same write would be refused again, so the error is not retryable. */
export const refusedWrite = ({ kind, name }: { kind: string; name: string }, why: string, cause?: unknown): ApiError =>
  new ApiError(
    'Refused',
    `DynamoDB refuses to store ${kind}/${name} (${why}), so that record is unchanged. If the record is too large, give it fewer or shorter tags and labels.`,
    { cause },
  );

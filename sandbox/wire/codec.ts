import { AwsError } from '../model/errors.js';

export type Headers = Record<string, string | string[] | undefined>;

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
}

/** One service's wire protocol. Inputs, outputs and errors are shaped as the JavaScript SDK's. */
export interface Codec {
  /**
   * Header names must be in lower case. If the request cannot be read, this throws an error to pass to `encodeError`.
   */
  decode(body: string, headers: Headers): { action: string; input: Record<string, unknown> };
  encode(action: string, output: object): Reply;
  /** An error that has `$metadata.httpStatusCode` is sent with its `name` as the code. Any other is a server error. */
  encodeError(error: unknown): Reply;
}

const NO_REQUEST_ID = '00000000-0000-4000-8000-000000000000';

interface WithMetadata {
  $metadata?: { httpStatusCode?: number; requestId?: string };
}

export function splitOutput(output: object): { fields: Record<string, unknown>; requestId: string } {
  const { $metadata, ...fields } = output as WithMetadata;
  return { fields, requestId: $metadata?.requestId ?? NO_REQUEST_ID };
}

export function splitError(error: unknown): { code: string; message: string; status: number; requestId: string } {
  const { name, message, $metadata }: Error & WithMetadata = error instanceof Error ? error : new Error(String(error));
  const status = $metadata?.httpStatusCode;
  const requestId = $metadata?.requestId ?? NO_REQUEST_ID;
  return status
    ? { code: name, message, status, requestId }
    : { code: 'InternalError', message, status: 500, requestId };
}

export const malformed = (message: string): AwsError => new AwsError('MalformedQueryString', message);

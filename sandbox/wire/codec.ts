export type Headers = Record<string, string | string[] | undefined>;

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
}

/** One service's wire protocol. Inputs, outputs and errors are shaped as the JavaScript SDK's. */
export interface Codec {
  /** Header names are in lower case. Throws, for `encodeError`, if the request cannot be read. */
  decode(body: string, headers: Headers): { action: string; input: Record<string, unknown> };
  encode(action: string, output: object): Reply;
  /** An error with `$metadata.httpStatusCode` goes out under its `name`. Any other is a server error. */
  encodeError(error: unknown): Reply;
}

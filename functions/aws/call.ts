// This folder has the adapters that implement the interfaces of `engine/ports.ts` with AWS calls. Each adapter is built
// on the `Call` type below, and `sdk/` connects that type to the real SDK. Start at `ec2.ts`. Only `errors.ts`
// classifies AWS's errors.

/**
 * One AWS service as a plain function, with the SDK's inputs, outputs and errors. The adapters use nothing else of the
 * SDK, so the simulator can replace the SDK with its model of AWS.
 */
export type Call<Api extends { [Name in keyof Api]: [input: object, output: object] }> = <
  Name extends keyof Api & string,
>(
  action: Name,
  input: Api[Name][0],
) => Promise<Api[Name][1]>;

/** When a read or write is split into several calls, this many of them run at once. */
export const PARALLEL_CALLS = 4;

export function chunks<T>(values: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(values.length / size) }, (_, i) => values.slice(i * size, (i + 1) * size));
}

/**
 * One AWS service as a plain function, shaped as the SDK's inputs, outputs and errors. Adapters know nothing else of
 * the SDK, so that a simulator can put its model straight under them.
 */
export type Call<Api extends { [Name in keyof Api]: [input: object, output: object] }> = <
  Name extends keyof Api & string,
>(
  action: Name,
  input: Api[Name][0],
) => Promise<Api[Name][1]>;

/** How many parts of one split read or write are under way at once. */
export const PARALLEL_CALLS = 4;

export function chunks<T>(values: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(values.length / size) }, (_, i) => values.slice(i * size, (i + 1) * size));
}

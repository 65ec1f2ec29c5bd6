/** A failure whose message gives all that a person needs: the cause and the fix. `ebsctl` exits with 1. */
export class CliError extends Error {
  override readonly name: string = 'CliError';
}

/** A command line that cannot be run. Nothing has changed, and `ebsctl` exits with 2. */
export class UsageError extends CliError {
  override readonly name = 'UsageError';
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

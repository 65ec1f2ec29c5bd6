import { CommanderError } from 'commander';
import { explainAwsError } from './client/aws.js';
import type { Io } from './context.js';
import { messageOf, UsageError } from './errors.js';
import { Channel } from './output.js';
import { createProgram } from './program.js';

/** Runs one command line, and returns its exit code. */
export async function runCli(args: string[], io: Io): Promise<number> {
  let command: string | undefined;
  let exitCode = 0;
  const program = createProgram(io, async (name, work) => {
    command = name;
    exitCode = (await work()) ?? 0;
  });
  try {
    await program.parseAsync(args, { from: 'user' });
    return exitCode;
  } catch (error) {
    // Commander has printed its own message.
    if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
    const err = new Channel(io.stderr, io.env);
    err.line(messageOf(explainAwsError(error) ?? error), 'red');
    if (io.env.EBSCTL_DEBUG) err.line((await import('node:util')).inspect(error));
    // For `diff`, 1 means that there are differences.
    return error instanceof UsageError || command === 'diff' ? 2 : 1;
  }
}

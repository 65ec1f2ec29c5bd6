import type { Command } from 'commander';
import type { AwsConfig } from './client/aws.js';
import type { Client } from './client.js';
import { CliError, UsageError } from './errors.js';
import { Channel, cleanLines, type Environment, type Stream } from './output.js';

/** What a command may know of its process. */
export interface Io {
  stdin: NodeJS.ReadableStream & { isTTY?: boolean };
  stdout: Stream;
  stderr: Stream;
  env: Environment;
}

interface GlobalOptions {
  deployment: string;
  profile?: string;
  region?: string;
}

/** `ebsctl` itself, for the commands that describe it or drive it. */
export interface Cli {
  program: Command;
  /** Runs another command line, and returns its exit code. */
  run(args: string[], io: Io): Promise<number>;
}

export interface Context {
  cli: Cli;
  deployment: string;
  /** For any SDK client that acts with the caller's credentials: `new EC2Client({ ...context.aws })`. */
  aws: AwsConfig;
  env: Environment;
  stdin: Io['stdin'];
  /** Whether there is a terminal to ask a question on. */
  isInteractive: boolean;
  /** Results. */
  out: Channel;
  /** Messages, warnings and progress. */
  err: Channel;
  /** Loads the SDK on first use. */
  client(): Promise<Client>;
  /** Returns only with consent: `yes`, or an answer on a terminal. */
  confirm(question: string, yes: boolean | undefined): Promise<void>;
}

/** What each file in `commands` exports as `run`. Its options hold its arguments too. It may return an exit code. */
export type Run<Options> = (options: Options, context: Context) => Promise<number> | Promise<void>;

export function createContext(cli: Cli, io: Io): Context {
  const globals = cli.program.opts<GlobalOptions>();
  const aws = awsConfig(globals, io.env);
  const err = new Channel(io.stderr, io.env);
  const isInteractive = Boolean(io.stdin.isTTY && io.stderr.isTTY);
  let client: Promise<Client> | undefined;
  return {
    cli,
    deployment: globals.deployment,
    aws,
    env: io.env,
    stdin: io.stdin,
    isInteractive,
    out: new Channel(io.stdout, io.env),
    err,
    client() {
      client ??= import('./client.js').then(({ Client }) => new Client({ deployment: globals.deployment, ...aws }));
      return client;
    },
    async confirm(question, yes) {
      if (yes) return;
      if (!isInteractive) {
        throw new UsageError(
          `${question} There is no terminal to ask on, so nothing has changed. Add --yes to confirm.`,
        );
      }
      err.write(`${cleanLines(question)} [y/N] `);
      if (!/^y(es)?$/i.test(await readLine(io.stdin))) throw new CliError('Nothing has changed.');
    },
  };
}

/**
 * Follows the AWS CLI where the SDK differs: AWS_DEFAULT_REGION counts, and keys in the environment beat AWS_PROFILE,
 * though not `--profile`. The SDK finds the rest by itself.
 */
function awsConfig({ profile, region }: GlobalOptions, env: Environment): AwsConfig {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  const sessionToken = env.AWS_SESSION_TOKEN || undefined;
  const hasServiceEndpoints = Object.keys(env).some((name) => name.startsWith('AWS_ENDPOINT_URL_'));
  const leaveEndpointToSdk = hasServiceEndpoints || env.AWS_IGNORE_CONFIGURED_ENDPOINT_URLS === 'true';
  return {
    profile,
    region: region || env.AWS_REGION || env.AWS_DEFAULT_REGION || undefined,
    endpoint: leaveEndpointToSdk ? undefined : env.AWS_ENDPOINT_URL || undefined,
    credentials:
      !profile && accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey, sessionToken } : undefined,
  };
}

async function readLine(input: Io['stdin']): Promise<string> {
  const { createInterface } = await import('node:readline');
  const lines = createInterface({ input });
  try {
    const first = await lines[Symbol.asyncIterator]().next();
    return first.done ? '' : first.value.trim();
  } finally {
    lines.close();
  }
}

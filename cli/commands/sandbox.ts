import { formatDuration, parseDuration } from '../../functions/core/duration.js';
import { show } from '../../functions/core/parsed.js';
import { advanceSandbox, isLoopbackUrl } from '../../sandbox/client.js';
import { checkFlag } from '../arguments.js';
import type { Context } from '../context.js';
import { CliError, UsageError } from '../errors.js';
import { forgetAwsSettings } from '../offline.js';
import { shellWord } from '../output.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export async function run(options: { port?: number; ec2Endpoint?: string }, context: Context): Promise<void> {
  const { port, ec2Endpoint } = options;
  if (ec2Endpoint !== undefined && !isLoopbackUrl(ec2Endpoint)) {
    throw new UsageError(`--ec2-endpoint: ${show(ec2Endpoint)} is not a loopback URL, such as http://127.0.0.1:5000.`);
  }
  // In the user's shell, an endpoint for one service would beat AWS_ENDPOINT_URL.
  const overrides = Object.keys(context.env).filter((name) => /^AWS_ENDPOINT_URL_\w+$/.test(name));
  forgetAwsSettings();

  const stopped = nextSignal();
  const { startSandbox } = await import('../../sandbox/index.js');
  const sandbox = await startSandbox({ port, ec2Endpoint }).catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EADDRINUSE' ? new CliError(`Port ${port} is in use. Choose another --port.`) : error;
  });
  const exports = Object.entries(sandbox.env).map(([name, value]) => `export ${name}=${shellWord(value)}`);
  context.out.line([['unset AWS_PROFILE AWS_SESSION_TOKEN', ...overrides].join(' '), ...exports].join('\n'));
  context.err.line(`The sandbox is ready at ${sandbox.url}. Paste those lines into another shell. Ctrl-C stops it.`);

  await stopped;
  await sandbox.close();
}

export async function advance(options: { duration: string }, context: Context): Promise<void> {
  const ms = checkFlag('advance', parseDuration(options.duration));
  const url = context.env.AWS_ENDPOINT_URL;
  if (!url || !isLoopbackUrl(url)) {
    throw new CliError('AWS_ENDPOINT_URL does not name a sandbox on loopback: export what "ebsctl sandbox" prints.');
  }
  const now = await advanceSandbox(url, ms);
  context.out.line(`Advanced by ${formatDuration(ms)}, to ${new Date(now).toISOString()}.`);
}

/** Only the first signal is caught, so that a second still ends a sandbox that is slow to stop. */
function nextSignal(): Promise<void> {
  return new Promise((resolve) => {
    const stop = () => {
      for (const signal of SIGNALS) process.off(signal, stop);
      resolve();
    };
    for (const signal of SIGNALS) process.on(signal, stop);
  });
}

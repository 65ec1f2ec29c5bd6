import { Readable } from 'node:stream';
import { runCli } from '../../cli/run.js';

export async function ebsctl(env, ...args) {
  const printed = { stdout: '', stderr: '' };
  const stream = (name) => ({
    write(text) {
      printed[name] += text;
    },
  });
  const code = await runCli(args, {
    env,
    stdin: Readable.from([]),
    stdout: stream('stdout'),
    stderr: stream('stderr'),
  });
  return { code, ...printed };
}

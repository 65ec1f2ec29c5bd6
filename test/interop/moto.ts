import { spawn } from 'node:child_process';
import { afterAll } from 'vitest';
import { readBuiltTemplate } from '../../sandbox/wire/deployment.js';
import { resolveTemplate } from '../../sandbox/wire/template.js';
import { findPythonWith } from './tools.js';

export const PLACE = { region: 'us-east-1', account: '123456789012' };

/** The built template, with names and ARNs as they would be in moto's account. */
export const motoTemplate = async () => resolveTemplate(await readBuiltTemplate(), PLACE);

/** An empty moto on a free loopback port, until the end of the test file. */
export async function startMoto() {
  const child = spawn(findPythonWith('moto'), ['-m', 'moto.server', '--host', '127.0.0.1', '--port', '0'], {
    stdio: ['ignore', 'ignore', 'pipe'],
    // The CDK's bootstrap roles use AWS's managed policies.
    env: { ...process.env, MOTO_IAM_LOAD_MANAGED_POLICIES: 'true' },
  });
  afterAll(() => void child.kill());
  let log = '';
  const url = await new Promise<string>((resolve, reject) => {
    child.stderr.on('data', (chunk) => {
      log += chunk;
      const address = /Running on (http:\/\/127\.0\.0\.1:\d+)\s/.exec(log)?.[1];
      if (address) resolve(address);
    });
    child.on('close', () => reject(new Error(`moto did not start:\n${log}`)));
  });
  const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
  return { url, connection: { endpoint: url, region: PLACE.region, credentials } };
}

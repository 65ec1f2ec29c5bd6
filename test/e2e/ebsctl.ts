import { execFile } from 'node:child_process';
import { packagePath } from '../../package-root.js';
import { startForTest } from '../sandbox/start.js';

export const EBSCTL = packagePath('dist', 'cli', 'ebsctl.js');

/** Whatever a test leaves out, the SDK must find no account, and no host but a closed loopback port. */
export const OFFLINE = {
  AWS_ENDPOINT_URL: 'http://127.0.0.1:9',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_CONFIG_FILE: '/dev/null',
  AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
};

/** Runs the built command in a process of its own. */
export function runBuilt(line: string, env = {}, input = '') {
  return new Promise<{ code: unknown; stdout: string; stderr: string }>((resolve) => {
    const options = { env: { ...OFFLINE, ...env } };
    execFile(process.execPath, [EBSCTL, ...line.split(' ')], options, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    ).stdin.end(input);
  });
}

/** A sandbox for one test. Its `ebsctl` answers with stdout, and throws unless the command succeeds. */
export async function openSandbox(model = {}) {
  const sandbox = await startForTest({ model });
  async function ebsctl(line: string, input?: string) {
    const { code, stdout, stderr } = await runBuilt(line, sandbox.env, input);
    if (code !== 0) throw new Error(`ebsctl ${line} ended with ${code}: ${stderr}`);
    return stdout;
  }
  return { sandbox, ec2: sandbox.cloud.ec2, ebsctl };
}

export const claims = (...names: string[]) =>
  names
    .map(
      (name) => `apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: ${name} }
spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 3Gi } } }
`,
    )
    .join('---\n');

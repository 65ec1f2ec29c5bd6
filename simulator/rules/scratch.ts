import { execFile } from 'node:child_process';
import {
  cpSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagePath } from '../../package-root.js';
import { type Edit, edited } from './edit.js';

const NOT_SOURCE = /^(\..*|node_modules|dist|cdk\.out)$/;
/** Without a rule, the engine may loop for ever. */
const RUN_LIMIT_MS = 20 * 60_000;

/** A copy of the source in the system's temp folder. Edits are made nowhere else. */
export class Scratch {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'ebs-without-rules-')));
  private readonly stopped = new AbortController();

  constructor(from: string) {
    for (const name of readdirSync(from).filter((each) => !NOT_SOURCE.test(each))) {
      cpSync(join(from, name), this.path(name), { recursive: true });
    }
    symlinkSync(packagePath('node_modules'), this.path('node_modules'), 'junction');
  }

  path(file: string): string {
    return join(this.root, file);
  }

  read(file: string): string {
    return readFileSync(this.path(file), 'utf8');
  }

  async withEdit<Result>(edit: Edit, work: () => Promise<Result>): Promise<Result> {
    const source = this.read(edit.file);
    writeFileSync(this.path(edit.file), edited(source, edit));
    try {
      return await work();
    } finally {
      writeFileSync(this.path(edit.file), source);
    }
  }

  node(args: string[]): Promise<{ ok: boolean; output: string }> {
    const env = {
      HOST_GUEST_DIR: packagePath('.cache', 'host-guest'),
      ...process.env,
      NO_COLOR: '1',
    };
    const options = { cwd: this.root, env, timeout: RUN_LIMIT_MS, maxBuffer: 2 ** 28, signal: this.stopped.signal };
    return new Promise((resolve) => {
      execFile(process.execPath, args, options, (error, stdout, stderr) =>
        resolve({ ok: !error, output: stdout + stderr }),
      );
    });
  }

  remove(): void {
    this.stopped.abort();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }
}

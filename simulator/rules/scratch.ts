import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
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
import { text } from 'node:stream/consumers';
import { packagePath } from '../../package-root.js';
import type { Marker } from './markers.js';
import { mutate } from './mutate.js';

const NOT_SOURCE = /^(\..*|node_modules|dist|cdk\.out)$/;
/** With a rule removed, the engine may loop forever. */
const RUN_LIMIT_MS = 20 * 60_000;

/** A copy of the source in the system's temporary folder. Mutations are made only in such a copy. */
export class Scratch {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'ebs-without-rules-')));
  private running?: ChildProcess;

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

  async without<Result>(marker: Marker, work: () => Promise<Result>): Promise<Result> {
    const source = this.read(marker.file);
    writeFileSync(this.path(marker.file), mutate(source, marker));
    try {
      return await work();
    } finally {
      writeFileSync(this.path(marker.file), source);
    }
  }

  async node(args: string[]): Promise<{ ok: boolean; output: string }> {
    const env = { HOST_GUEST_DIR: packagePath('.cache', 'host-guest'), ...process.env, NO_COLOR: '1' };
    // The child gets its own process group, so that we can kill its workers and its QEMU guest along with it.
    const child = spawn(process.execPath, args, { cwd: this.root, env, detached: true });
    this.running = child;
    const limit = setTimeout(() => this.stop(), RUN_LIMIT_MS);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
    clearTimeout(limit);
    return { ok: code === 0, output: stdout + stderr };
  }

  remove(): void {
    this.stop();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }

  private stop(): void {
    const { pid, exitCode, signalCode } = this.running ?? {};
    if (pid && exitCode === null && signalCode === null) process.kill(-pid, 'SIGKILL');
  }
}

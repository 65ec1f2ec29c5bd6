import { Readable } from 'node:stream';
import { HOUR, MINUTE, SECOND } from '../../functions/core/util/time.js';
import { packagePath } from '../../package-root.js';
import { parseTarget } from '../arguments.js';
import { Client } from '../client.js';
import type { Sandbox } from '../commands/sandbox.js';
import type { Cli } from '../context.js';
import { CliError } from '../errors.js';
import type { Cell, Channel, Colour } from '../output.js';
import { wrapLastCell } from '../show/live.js';
import { roughly, statusRows } from '../show/status.js';
import { gone, ready } from '../waiting/goals.js';
import { Ec2 } from './ec2.js';

export interface Scene {
  title: string;
  play(stage: Stage): Promise<void>;
}

const PATIENCE_MS = 2 * HOUR;
const MAX_WIDTH = 100;

/** What a scene can do and show. */
export class Stage {
  readonly ec2: Ec2;
  readonly client: Client;

  constructor(
    readonly sandbox: Sandbox,
    private readonly out: Channel,
    private readonly cli: Cli,
  ) {
    this.ec2 = new Ec2(sandbox);
    this.client = new Client(sandbox.aws);
  }

  say(text: string, colour?: Colour): void {
    for (const [, line] of this.wrap([[' ', text]])) this.out.line(`   ${line}`, colour);
  }

  /** Runs a command as a user would, and shows it with its output. */
  async ebsctl(line: string, expectedCode = 0): Promise<void> {
    this.out.line(`   $ ebsctl ${line}`, 'yellow');
    let output = '';
    const stream = { write: (text: string) => (output += text) };
    const args = line.split(' ').map((word) => (word.startsWith('examples/') ? packagePath(word) : word));
    const code = await this.cli.run(args, {
      stdin: Readable.from([]),
      stdout: stream,
      stderr: stream,
      env: this.sandbox.env,
    });
    const rows = output.split('\n').flatMap((text): Cell[][] => (text ? [['   ', text]] : []));
    this.out.table(this.wrap(rows));
    if (code !== expectedCode) throw new CliError(`That command should have exited with ${expectedCode}, not ${code}.`);
  }

  async showStatus(name: string): Promise<void> {
    const rows = statusRows(await this.client.get('Volume', name), this.client.now());
    this.out.table(this.wrap(rows.map((row) => ['   ', ...row])));
  }

  async skip(ms: number): Promise<void> {
    await this.sandbox.advance(ms);
    this.say(`... ${roughly(ms)} later`, 'dim');
  }

  /** Moves the clock on until something has happened. */
  async until(what: string, hasHappened: () => boolean | Promise<boolean>): Promise<void> {
    const startedAt = this.sandbox.now();
    while (!(await hasHappened())) {
      const elapsedMs = this.sandbox.now() - startedAt;
      if (elapsedMs > PATIENCE_MS) {
        await this.ebsctl('get volumes');
        throw new CliError(`Gave up waiting until ${what}, after ${roughly(elapsedMs)} of simulated time.`);
      }
      await this.sandbox.advance(Math.min(Math.max(elapsedMs / 4, SECOND), MINUTE));
    }
    const tookMs = this.sandbox.now() - startedAt;
    if (tookMs >= SECOND) this.say(`... ${roughly(tookMs)} later`, 'dim');
  }

  /** Moves the clock on until `ebsctl wait` would return at once, and then runs that command to show its answer. */
  async settle(name: string, expectedCode = 0): Promise<void> {
    await this.until(`${name} is ready`, async () => ready.judge(await this.record(name)).state !== 'waiting');
    await this.ebsctl(`wait ${name}`, expectedCode);
  }

  untilDeleted(name: string): Promise<void> {
    return this.until(`${name} is deleted`, async () => gone.judge(await this.record(name)).state === 'reached');
  }

  check(isTrue: boolean, claim: string): void {
    if (!isTrue) throw new CliError(`This check failed: ${claim}`);
    this.out.table(this.wrap([[' ', { text: 'ok', colour: 'green' }, claim]]));
  }

  /** `word` is a volume's name, or `KIND/NAME`. */
  private async record(word: string) {
    const { kind, name } = parseTarget(word);
    return (await this.client.list(kind, { names: [name] }))[0];
  }

  private wrap(rows: Cell[][]): Cell[][] {
    return wrapLastCell(rows, Math.min(this.out.stream.columns || MAX_WIDTH, MAX_WIDTH) - 1);
  }
}

import { spawnSync } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { Command, InvalidArgumentError, Option } from 'commander';
import { packagePath } from '../package-root.js';
import { type Clause, findClauses, isInScript } from './rules/markers.js';
import { sample } from './rules/sample.js';
import { Scratch } from './rules/scratch.js';
import { passUnmutated, tryWithout, type Verdict } from './rules/trial.js';

const MAX_JOBS = 4;

function positive(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1.');
  return Number(text);
}

const command = new Command('test:rules')
  .description(
    'Takes each clause of each rule out of a scratch copy, and shows what catches it. Exits 0 if all were caught, 1 if one survived, and 2 if it could not tell.',
  )
  .argument('[rules...]', 'only these rules or clauses, such as R3 or R9.2')
  .option('--guest', 'also mutate the host scripts, which boots the QEMU guest for each clause')
  .addOption(
    new Option('--sample <n>', 'only this many clauses, none in a host script').argParser(positive).conflicts('guest'),
  )
  .option('--seed <text>', 'what chooses the sample (default: the hash of the commit)')
  .option('--jobs <n>', 'how many clauses to try at once', positive, Math.min(availableParallelism(), MAX_JOBS))
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse();
const options = command.opts<{ guest?: true; sample?: number; seed?: string; jobs: number }>();

function select(clauses: Clause[], names: string[]): Clause[] {
  const isNamed = ({ rule, id }: Clause, name: string) => name === rule || name === id;
  const unknown = names.find((name) => !clauses.some((clause) => isNamed(clause, name)));
  if (unknown !== undefined) {
    throw new Error(
      `There is no ${JSON.stringify(unknown)}. Give a rule from R1 to ${clauses.at(-1)?.rule}, or a clause such as R9.2.`,
    );
  }
  return clauses.filter((clause) => names.length === 0 || names.some((name) => isNamed(clause, name)));
}

function commitHash(): string {
  const { status, stdout } = spawnSync('git', ['rev-parse', 'HEAD'], { cwd: packagePath(), encoding: 'utf8' });
  if (status !== 0) throw new Error('There is no commit to choose the sample by. Give --seed.');
  return stdout.trim();
}

function drawn(clauses: Clause[], size: number): Clause[] {
  const seed = options.seed ?? commitHash();
  console.error(`To try the same clauses again: --sample ${size} --seed ${seed}`);
  return sample(clauses, size, seed);
}

function copyOf(root: string): Scratch {
  const scratch = new Scratch(root);
  process.on('exit', () => scratch.remove());
  return scratch;
}

async function tryAll(first: Scratch, clauses: Clause[]): Promise<Map<Clause, Verdict>> {
  console.error(`${await passUnmutated(first, clauses, options.jobs)} tests pass with nothing taken out.`);

  const jobs = Math.min(options.jobs, clauses.length);
  const copies = [first, ...Array.from({ length: jobs - 1 }, () => copyOf(first.root))];
  const verdicts = new Map<Clause, Verdict>();
  const queue = clauses.values();
  const work = async (scratch: Scratch) => {
    for (const clause of queue) {
      const verdict = await tryWithout(scratch, clause);
      verdicts.set(clause, verdict);
      console.error(`${verdicts.size}/${clauses.length} ${clause.id} ${describe(verdict)}`);
    }
  };
  await Promise.all(copies.map(work));
  return verdicts;
}

function describe(verdict: Verdict | undefined): string {
  if (!verdict) return 'not tried: it needs --guest';
  return verdict.result === 'caught' ? verdict.by : `${verdict.result.toUpperCase()}: ${verdict.by}`;
}

function printTable(clauses: Clause[], verdicts: Map<Clause, Verdict>): void {
  for (const each of clauses) {
    console.log(`${each.id.padEnd(6)} ${each.clause} (${each.file}:${each.line})`);
    console.log(`       ${describe(verdicts.get(each))}`);
  }
}

// By default a signal ends Node without running the exit handlers, which remove the scratch copies. So we call exit.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(2));

async function main(): Promise<number> {
  // We read the clauses from a copy, because the working tree may change during the run.
  const scratch = copyOf(packagePath());
  const named = select(findClauses(scratch.root), command.args);
  const selected = options.sample ? drawn(named, options.sample) : named;
  const tried = selected.filter((clause) => options.guest || !isInScript(clause));
  if (tried.length === 0) throw new Error('These clauses are in the host scripts. Add --guest, with no --sample.');
  const verdicts = await tryAll(scratch, tried);
  printTable(selected, verdicts);
  const count = (result: Verdict['result']) => [...verdicts.values()].filter((each) => each.result === result).length;
  console.log(
    `\n${count('caught')} caught, ${count('survived')} survived, ${count('broken')} broken, ${selected.length - tried.length} not tried, in ${Math.round(process.uptime())} s.`,
  );
  if (count('survived') > 0) return 1;
  return count('broken') > 0 ? 2 : 0;
}

process.exitCode = await main().catch((error: Error) => command.error(error.message));

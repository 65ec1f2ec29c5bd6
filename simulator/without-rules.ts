import { availableParallelism } from 'node:os';
import { Command, Option } from 'commander';
import { packagePath } from '../package-root.js';
import { edited } from './rules/edit.js';
import { EDITS, type NumberedEdit } from './rules/index.js';
import { Scratch } from './rules/scratch.js';
import { passUnedited, tryWithout, type Verdict } from './rules/trial.js';

const MAX_JOBS = 4;

const command = new Command('test:rules')
  .description(
    'Takes each clause of each rule out of a scratch copy, and shows what catches it. Exits 0 if all were caught, 1 if not, and 2 if it could not tell.',
  )
  .argument('[rules...]', 'only these rules or clauses, such as R3 or R9.2')
  .addOption(new Option('--guest', 'also edit the host scripts, which boots the QEMU guest for each edit'))
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse();

function select(names: string[]): NumberedEdit[] {
  const isNamed = ({ rule, id }: NumberedEdit, name: string) => name === rule || name === id;
  const unknown = names.find((name) => !EDITS.some((edit) => isNamed(edit, name)));
  if (unknown !== undefined) {
    command.error(
      `There is no ${JSON.stringify(unknown)}. Give a rule from R1 to ${EDITS.at(-1)?.rule}, or a clause such as R9.2.`,
    );
  }
  return EDITS.filter((edit) => names.length === 0 || names.some((name) => isNamed(edit, name)));
}

function copyOf(root: string): Scratch {
  const scratch = new Scratch(root);
  process.on('exit', () => scratch.remove());
  return scratch;
}

async function tryAll(edits: NumberedEdit[]): Promise<Map<NumberedEdit, Verdict>> {
  const first = copyOf(packagePath());
  for (const edit of edits) edited(first.read(edit.file), edit);
  console.error(`${await passUnedited(first, edits)} tests pass with nothing taken out.`);

  const jobs = Math.min(availableParallelism(), MAX_JOBS, edits.length);
  // From the first copy, since the working tree may have changed since that passed.
  const copies = [first, ...Array.from({ length: jobs - 1 }, () => copyOf(first.root))];
  const verdicts = new Map<NumberedEdit, Verdict>();
  const queue = edits.values();
  const work = async (scratch: Scratch) => {
    for (const edit of queue) {
      const verdict = await tryWithout(scratch, edit);
      verdicts.set(edit, verdict);
      console.error(`${verdicts.size}/${edits.length} ${edit.id} ${describe(verdict)}`);
    }
  };
  await Promise.all(copies.map(work));
  return verdicts;
}

function describe(verdict: Verdict | undefined): string {
  if (!verdict) return 'not tried: it needs --guest';
  return verdict.caught ? verdict.by : `SURVIVED: ${verdict.by}`;
}

function printTable(edits: NumberedEdit[], verdicts: Map<NumberedEdit, Verdict>): void {
  const width = Math.max(...edits.map(({ clause }) => clause.length));
  const row = (id: string, clause: string, by: string) => console.log(`${id.padEnd(6)} ${clause.padEnd(width)}  ${by}`);
  row('RULE', 'CLAUSE', 'CAUGHT BY');
  for (const edit of edits) row(edit.id, edit.clause, describe(verdicts.get(edit)));
}

// Unlike a signal's default, an exit removes the copies.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(2));

const selected = select(command.args);
const tried = selected.filter(({ guestCase }) => !guestCase || command.opts().guest);
if (tried.length === 0) command.error('These clauses are in the host scripts. Add --guest.');
const verdicts = await tryAll(tried).catch((error: Error) => command.error(error.message));
printTable(selected, verdicts);
const survived = [...verdicts.values()].filter(({ caught }) => !caught).length;
console.log(
  `\n${tried.length - survived} caught, ${survived} survived, ${selected.length - tried.length} not tried, in ${Math.round(process.uptime())} s.`,
);
process.exitCode = survived > 0 ? 1 : 0;

import type { Edit } from './edit.js';
import { brokenPromise, failedAnAssertion } from './failures.js';
import { filesNaming, IN_GUEST, markOf, runTests, simulate } from './runs.js';
import type { Scratch } from './scratch.js';

export interface Verdict {
  caught: boolean;
  by: string;
}

/** A failure says nothing about an edit unless the same tests pass without it. Answers with how many did. */
export async function passUnedited(scratch: Scratch, edits: Edit[]): Promise<number> {
  let passed = 0;
  for (const inGuest of [false, true]) {
    const marks = [...new Set(edits.filter(({ guestCase }) => Boolean(guestCase) === inGuest).map(markOf))];
    const args = inGuest ? IN_GUEST : filesNaming(scratch, marks);
    if (marks.length === 0 || args.length === 0) continue;
    const { ok, output, tests } = await runTests(scratch, marks, [...args, '--maxWorkers=100%']);
    if (!ok) throw new Error(`${output}\nThese tests fail with nothing taken out. Mend that first.`);
    passed += tests.length;
  }
  return passed;
}

async function byTests(scratch: Scratch, edit: Edit): Promise<Verdict> {
  const marks = [markOf(edit)];
  const files = filesNaming(scratch, marks);
  const isLikely = (file: string) => file === `test/${edit.likely}.test.ts`;
  const rounds = edit.guestCase ? [IN_GUEST] : [files.filter(isLikely), files.filter((file) => !isLikely(file))];
  let by = 'no test fails';
  for (const args of rounds.filter((round) => round.length > 0)) {
    // The first failure may be of another kind, and hide an assertion behind it.
    for (const bail of edit.guestCase ? [1] : [1, 0]) {
      const { ok, tests } = await runTests(scratch, marks, [...args, '--maxWorkers=1', `--bail=${bail}`]);
      const test = tests.find(failedAnAssertion);
      if (test) return { caught: true, by: `${test.file}: ${test.name}` };
      if (ok) break;
      const [failure = 'they did not run'] = tests.flatMap(({ failures }) => failures);
      by = `tests fail, but for no assertion (${failure.split('\n')[0]})`;
    }
  }
  return { caught: false, by };
}

let uneditedSeeds: ReturnType<typeof simulate> | undefined;

export async function tryWithout(scratch: Scratch, edit: Edit): Promise<Verdict> {
  const tested = await scratch.withEdit(edit, () => byTests(scratch, edit));
  // The simulator runs a model of the scripts, never the scripts.
  if (tested.caught || edit.guestCase) return tested;

  uneditedSeeds ??= simulate(scratch);
  if (!(await uneditedSeeds).ok) return { caught: false, by: `${tested.by}, and the simulator fails unedited` };
  const { ok, output } = await scratch.withEdit(edit, () => simulate(scratch));
  const by = brokenPromise(output);
  if (by) return { caught: true, by };
  return { caught: false, by: `${tested.by}, and ${ok ? 'the seeds pass' : 'seeds fail, but for no promise'}` };
}

// This folder does the mutation testing for `npm run test:rules` (see ../without-rules.ts). It removes one clause of a
// safety rule from a copy of the source, and expects a test or the simulator to fail. This file tries one clause.

import { basename } from 'node:path';
import { brokenPromise, failedAnAssertion, whyUnrunnable } from './failures.js';
import { LIKELY_FILES } from './likely.js';
import { isInScript, type Marker } from './markers.js';
import { mutate } from './mutate.js';
import { filesNaming, IN_GUEST, markOf, runTests, simulate } from './runs.js';
import type { Scratch } from './scratch.js';

export interface Verdict {
  /** `broken` means that the mutation cannot be made or cannot run, which shows nothing about its rule. */
  result: 'caught' | 'survived' | 'broken';
  by: string;
}

/**
 * Runs the tests with no mutation, and returns how many passed. A failure under a mutation means something only if the
 * same test passes without the mutation.
 */
export async function passUnmutated(scratch: Scratch, markers: Marker[], jobs: number): Promise<number> {
  let passed = 0;
  for (const inGuest of [false, true]) {
    const marks = [...new Set(markers.filter((marker) => isInScript(marker) === inGuest).map(markOf))];
    const args = inGuest ? IN_GUEST : filesNaming(scratch, marks);
    if (marks.length === 0 || args.length === 0) continue;
    const { ok, output, tests } = await runTests(scratch, marks, [...args, `--maxWorkers=${jobs}`]);
    if (!ok) throw new Error(`${output}\nThese tests fail with nothing taken out. Mend that first.`);
    passed += tests.length;
  }
  return passed;
}

/**
 * Groups the test files into rounds. test/rules goes first, because its files are small and fail an assertion where
 * other tests would hang until they time out.
 */
function roundsFor(scratch: Scratch, marker: Marker): string[][] {
  if (isInScript(marker)) return [IN_GUEST];
  const files = filesNaming(scratch, [markOf(marker)]);
  const likely = files.filter((file) => LIKELY_FILES[marker.rule]?.includes(basename(file, '.test.ts')));
  const first = likely.filter((file) => file.startsWith('test/rules/'));
  return [first, likely.filter((file) => !first.includes(file)), files.filter((file) => !likely.includes(file))].filter(
    (round) => round.length > 0,
  );
}

async function byTests(scratch: Scratch, marker: Marker): Promise<Verdict> {
  let by = 'no test fails';
  for (const args of roundsFor(scratch, marker)) {
    // The first failure may be a crash or a timeout that hides a failed assertion. So we then run again without --bail.
    for (const bail of isInScript(marker) ? [1] : [1, 0]) {
      const { ok, tests } = await runTests(scratch, [markOf(marker)], [...args, '--maxWorkers=1', `--bail=${bail}`]);
      if (ok) break;
      const failures = tests.flatMap((test) => test.failures);
      const unrunnable = tests.length === 0 ? 'the tests did not run' : whyUnrunnable(failures);
      if (unrunnable) return { result: 'broken', by: unrunnable };
      const test = tests.find(failedAnAssertion);
      if (test) return { result: 'caught', by: `${test.file}: ${test.name}` };
      by = `tests fail, but for no assertion (${failures[0]?.split('\n')[0] ?? 'outside any test'})`;
    }
  }
  return { result: 'survived', by };
}

let unmutatedSeeds: ReturnType<typeof simulate> | undefined;

export async function tryWithout(scratch: Scratch, marker: Marker): Promise<Verdict> {
  try {
    mutate(scratch.read(marker.file), marker);
  } catch (error) {
    return { result: 'broken', by: (error as Error).message };
  }
  const tested = await scratch.without(marker, () => byTests(scratch, marker));
  // The simulator runs only a model of the host scripts, so it cannot catch a mutation in the real scripts.
  if (tested.result !== 'survived' || isInScript(marker)) return tested;

  unmutatedSeeds ??= simulate(scratch);
  if (!(await unmutatedSeeds).ok)
    return { ...tested, by: `${tested.by}, and the simulator fails with nothing taken out` };
  const { ok, output } = await scratch.without(marker, () => simulate(scratch));
  const unrunnable = whyUnrunnable([output]);
  if (unrunnable) return { result: 'broken', by: unrunnable };
  const by = brokenPromise(output);
  if (by) return { result: 'caught', by };
  return { ...tested, by: `${tested.by}, and ${ok ? 'the seeds pass' : 'seeds fail, but for no promise'}` };
}

import { existsSync, readdirSync, rmSync } from 'node:fs';
import { relative } from 'node:path';
import type { JsonTestResults } from 'vitest/reporters';
import type { TestResult } from './failures.js';
import { GUEST_CASES } from './likely.js';
import { isInScript, type Marker } from './markers.js';
import type { Scratch } from './scratch.js';

const REPORT = '.report.json';
const SEEDS = 300;
/** This test reads the markers, so it fails under a mutation whatever the product does. We never run it here. */
const MARKERS_TEST = 'test/rules/edits.test.ts';

export interface Run {
  ok: boolean;
  output: string;
  tests: TestResult[];
}

/** Returns a pattern for the names of the tests that are expected to notice the removal of this clause. */
export function markOf(marker: Marker): string {
  const cases = isInScript(marker) ? GUEST_CASES[marker.rule] : undefined;
  return cases?.map((name) => name.replace(/[^\w ]/g, '\\$&')).join('|') ?? `\\b${marker.rule}\\b`;
}

/** Loading a test file costs more than running its tests, so we give Vitest only the files that name a rule. */
export function filesNaming(scratch: Scratch, marks: string[]): string[] {
  return readdirSync(scratch.path('test'), { recursive: true, encoding: 'utf8' })
    .map((name) => `test/${name.replaceAll('\\', '/')}`)
    .filter((file) => file.endsWith('.test.ts') && file !== MARKERS_TEST)
    .filter((file) => new RegExp(marks.join('|')).test(scratch.read(file)))
    .sort();
}

export const IN_GUEST = ['--project', 'host', 'test/host/scripts.test.ts', 'test/host/backup-scripts.test.ts'];

/** Runs the tests whose names match one of `marks`, and returns the results of those that ran. */
export async function runTests(scratch: Scratch, marks: string[], args: string[]): Promise<Run> {
  rmSync(scratch.path(REPORT), { force: true });
  const { ok, output } = await scratch.node([
    'node_modules/vitest/vitest.mjs',
    'run',
    ...args,
    `--testNamePattern=${marks.join('|')}`,
    '--reporter=dot',
    '--reporter=json',
    `--outputFile.json=${REPORT}`,
    // The module cache is keyed by content, so each run transforms only the mutated file.
    '--experimental.fsModuleCache',
    `--experimental.fsModuleCachePath=${scratch.path('.modules')}`,
  ]);
  if (!existsSync(scratch.path(REPORT))) return { ok: false, output, tests: [] };
  const report: JsonTestResults = JSON.parse(scratch.read(REPORT));
  const tests = report.testResults.flatMap(({ name: path, assertionResults }) =>
    assertionResults
      .filter(({ status }) => status === 'passed' || status === 'failed')
      .map(({ fullName, failureMessages }) => ({
        file: relative(scratch.root, path),
        name: fullName.trim(),
        failures: failureMessages ?? [],
      })),
  );
  return { ok, output, tests };
}

export const simulate = (scratch: Scratch): Promise<{ ok: boolean; output: string }> =>
  scratch.node(['--import', 'tsx', 'simulator/main.ts', '--seeds', String(SEEDS), '--quiet', '--bail']);

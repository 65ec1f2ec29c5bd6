export interface TestResult {
  file: string;
  name: string;
  /** Empty if it passed. */
  failures: string[];
}

const ASSERTION = /^(AssertionError|Error: promise (resolved|rejected))/;
const BROKEN_CODE = /\b(Reference|Syntax|Type)Error\b/;
/** After each test, the world asserts that no planner threw. */
const PLANNER_THREW = /to deeply equal \[\]\n\s+at [^\n]*support[\\/]world\.ts/;

/** The line in which a failure shows that the mutated code could not run, if any does. */
export const whyUnrunnable = (failures: string[]): string | undefined =>
  /\b(Reference|Syntax)Error\b.*/.exec(failures.join('\n'))?.[0];

/** A mutation that only breaks the code fails tests too, and shows nothing about its rule. */
export const failedAnAssertion = ({ failures }: TestResult): boolean =>
  failures.some((failure) => ASSERTION.test(failure)) &&
  !failures.some((failure) => BROKEN_CODE.test(failure) || PLANNER_THREW.test(failure));

/** The first check of a promise or a rule that the simulator reports as failed, with its seed. */
export function brokenPromise(output: string): string | undefined {
  const [, check, seed] = /^FAILED ([PR]\d+\b.*) \(\d+\): seeds (\d+)/m.exec(output) ?? [];
  return check && !BROKEN_CODE.test(output) ? `seed ${seed}: ${check}` : undefined;
}

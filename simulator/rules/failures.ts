export interface TestResult {
  file: string;
  name: string;
  /** Empty if the test passed. */
  failures: string[];
}

const ASSERTION = /^(AssertionError|Error: promise (resolved|rejected))/;
const BROKEN_CODE = /\b(Reference|Syntax|Type)Error\b/;
/** Matches a failure of the assertion in test/support/world.ts that checks, after each test, that no planner threw. */
const PLANNER_THREW = /to deeply equal \[\]\n\s+at [^\n]*support[\\/]world\.ts/;

/** Returns the line of a failure that shows that the mutated code could not run, if there is such a line. */
export const whyUnrunnable = (failures: string[]): string | undefined =>
  /\b(Reference|Syntax)Error\b.*/.exec(failures.join('\n'))?.[0];

/**
 * Whether a test failed an assertion. A mutation that only crashes the code fails tests too, but that does not show
 * that the rule is tested.
 */
export const failedAnAssertion = ({ failures }: TestResult): boolean =>
  failures.some((failure) => ASSERTION.test(failure)) &&
  !failures.some((failure) => BROKEN_CODE.test(failure) || PLANNER_THREW.test(failure));

/** Returns the first promise or rule that the simulator's output reports as violated, with the seed. */
export function brokenPromise(output: string): string | undefined {
  const [, check, seed] = /^FAILED ([PR]\d+\b.*) \(\d+\): seeds (\d+)/m.exec(output) ?? [];
  return check && !BROKEN_CODE.test(output) ? `seed ${seed}: ${check}` : undefined;
}

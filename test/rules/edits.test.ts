import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { packagePath } from '../../package-root.js';
import { brokenPromise, failedAnAssertion } from '../../simulator/rules/failures.js';
import { findClauses } from '../../simulator/rules/markers.js';
import { mutate } from '../../simulator/rules/mutate.js';

const read = (file) => readFileSync(packagePath(file), 'utf8');

describe('the markers in the product', () => {
  it.each(findClauses(packagePath()).map((clause) => [clause.id, clause]))('%s changes the code', (_id, clause) => {
    const source = read(clause.file);
    expect(mutate(source, clause)).not.toBe(source);
  });
});

describe('what counts as caught', () => {
  const assertion = 'AssertionError: expected 2 to be 1\n    at /copy/test/engine/create.test.ts:1:1';

  it.each([
    [[assertion], true],
    [['Error: promise resolved "{}" instead of rejecting'], true],
    [[], false],
    [['Error: Test timed out in 120000ms.'], false],
    [['ReferenceError: x is not defined'], false],
    [
      [assertion, 'AssertionError: expected [ …(9) ] to deeply equal []\n    at /copy/test/support/world.ts:12:17'],
      false,
    ],
  ])('a test that fails with %j: %s', (failures, counts) => {
    expect(failedAnAssertion({ file: '', name: '', failures })).toBe(counts);
  });

  it('a seed that breaks a promise, and not one that crashes', () => {
    expect(brokenPromise('FAILED P2: lost a write (2): seeds 7 9\n  w-1')).toBe('seed 7: P2: lost a write');
    expect(brokenPromise('FAILED A planner threw (2): seeds 7 9\n  x')).toBeUndefined();
  });
});

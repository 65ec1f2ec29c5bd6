import { existsSync, readFileSync } from 'node:fs';
import { transformSync } from 'esbuild';
import { describe, expect, it } from 'vitest';
import { packagePath } from '../../package-root.js';
import { edited } from '../../simulator/rules/edit.js';
import { brokenPromise, failedAnAssertion } from '../../simulator/rules/failures.js';
import { EDITS } from '../../simulator/rules/index.js';

const read = (file) => readFileSync(packagePath(file), 'utf8');

describe('the edits that take rules out', () => {
  it.each(EDITS.map((edit) => [edit.id, edit]))('%s still fits the source and the tests', (_id, edit) => {
    const source = read(edit.file);
    const without = edited(source, edit);
    expect(without).not.toBe(source);
    if (edit.guestCase) {
      const cases = ['host/kernel-cases', 'host-document/mount-cases', 'host-document/shrink-cases'];
      expect(cases.filter((file) => read(`test/${file}.ts`).includes(edit.guestCase))).toHaveLength(1);
    } else {
      expect(() => transformSync(without, { loader: 'ts' })).not.toThrow();
    }
    if (edit.likely) expect(existsSync(packagePath(`test/${edit.likely}.test.ts`))).toBe(true);
  });

  it('cover every rule of the design, without the guest', () => {
    const rules = read('docs/architecture.md').match(/(?<=^\| )R\d+/gm);
    expect([...new Set(EDITS.filter(({ guestCase }) => !guestCase).map(({ rule }) => rule))]).toEqual(rules);
  });

  it('must find their text exactly once', () => {
    const edit = { rule: 'R0', clause: 'c', file: 'f.ts', find: 'a', put: '$&b' };
    expect(edited('-a-', edit)).toBe('-$&b-');
    expect(() => edited('--', edit)).toThrow('f.ts has "a" 0 times');
    expect(() => edited('aa', edit)).toThrow('f.ts has "a" 2 times');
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

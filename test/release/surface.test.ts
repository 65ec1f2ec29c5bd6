import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { VERSION } from '../../functions/core/reconcile/settings.js';
import { packagePath } from '../../package-root.js';
import { currentSurface, recordedSurface } from './surface.js';

const [current, recorded] = [currentSurface(), recordedSurface()];
const less = (lines, others) => lines.filter((line) => !others.includes(line));

it('still has everything that users were given', () => {
  const advice = 'Users depend on these. To break them on purpose, delete their lines from surface.txt';
  expect(less(recorded, current), advice).toEqual([]);
});

it('has recorded everything that it gives users', () => {
  expect(less(current, recorded), 'If these are meant, run: npx tsx test/release/add-to-surface.ts').toEqual([]);
});

it("reports the package's version", () => {
  expect(VERSION).toBe(JSON.parse(readFileSync(packagePath('package.json'), 'utf8')).version);
});

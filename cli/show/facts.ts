import type { Instant } from '../../functions/core/util/time.js';
import type { Cell } from '../output.js';
import { relative } from './status.js';

/** One line of `ebsctl describe`. A fact with no value is left out. */
export type Fact = [title: string, value: Cell];

export const listed = (...parts: (string | 0 | false | undefined)[]): string => parts.filter(Boolean).join(', ');

export const moment = (iso: string, now: Instant): string => `${iso.replace(/\.\d+Z$/, 'Z')} (${relative(iso, now)})`;

export const warningFacts = (warnings: string[] = []): Fact[] =>
  warnings.map((text) => ['Warning', { text, colour: 'yellow' }]);

import type { Filter } from '@aws-sdk/client-ec2';
import type { Filters } from '../engine/ports.js';
import { chunks } from './call.js';

/** Over all the filters of one call. */
const MAX_VALUES = 200;

type Term = [name: string, values: string[]];

const escapeWildcards = (value: string): string => value.replace(/[\\*?]/g, '\\$&');

/** Filters are ANDed and their values ORed, so the union over the parts of one filter is the whole answer. */
function split(terms: Term[]): Term[][] {
  const total = terms.reduce((sum, [, values]) => sum + values.length, 0);
  const [longest, ...others] = terms.toSorted((a, b) => b[1].length - a[1].length);
  // More filters than a call has room for cannot be split: EC2 refuses them, and the read fails whole.
  if (total <= MAX_VALUES || !longest || longest[1].length === 1) return [terms];

  const [name, values] = longest;
  const room = MAX_VALUES - (total - values.length);
  const size = room >= MAX_VALUES / 2 ? room : Math.ceil(values.length / 2);
  return chunks(values, size).flatMap((part) => split([[name, part], ...others]));
}

/** The filters of each call that a listing takes. There is none if it can match nothing. */
export function toFilterSets(filters: Filters): (Filter[] | undefined)[] {
  const terms = Object.entries(filters).map(([name, values]): Term => [name, [...new Set(values)]]);
  // An empty list is not the same on the wire as no list.
  if (terms.length === 0) return [undefined];
  if (terms.some(([, values]) => values.length === 0)) return [];
  return split(terms).map((set) => set.map(([Name, values]) => ({ Name, Values: values.map(escapeWildcards) })));
}

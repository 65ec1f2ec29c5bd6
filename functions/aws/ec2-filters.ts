import type { Filter } from '@aws-sdk/client-ec2';
import type { Filters } from '../engine/ports.js';
import { chunks } from './call.js';

/** EC2's limit on the number of filter values in one call, counted over all of its filters. */
const MAX_VALUES = 200;

type Term = [name: string, values: string[]];

const escapeWildcards = (value: string): string => value.replace(/[\\*?]/g, '\\$&');

/**
 * Splits filters that have too many values over several calls. EC2 ANDs the filters and ORs the values of each, so we
 * can divide one filter's values among calls and take the union of the answers.
 */
function split(terms: Term[]): Term[][] {
  const total = terms.reduce((sum, [, values]) => sum + values.length, 0);
  const [longest, ...others] = terms.toSorted((a, b) => b[1].length - a[1].length);
  // If every filter is down to one value, nothing is left to split. EC2 then refuses the call, and the read fails.
  if (total <= MAX_VALUES || !longest || longest[1].length === 1) return [terms];

  const [name, values] = longest;
  const room = MAX_VALUES - (total - values.length);
  const size = room >= MAX_VALUES / 2 ? room : Math.ceil(values.length / 2);
  return chunks(values, size).flatMap((part) => split([[name, part], ...others]));
}

/** The filters for each Describe call that a listing needs. If the filters can match nothing, no call is needed. */
export function toFilterSets(filters: Filters): (Filter[] | undefined)[] {
  const terms = Object.entries(filters).map(([name, values]): Term => [name, [...new Set(values)]]);
  // The SDK sends an empty list of filters differently from no list, so we leave the list out.
  if (terms.length === 0) return [undefined];
  if (terms.some(([, values]) => values.length === 0)) return [];
  return split(terms).map((set) => set.map(([Name, values]) => ({ Name, Values: values.map(escapeWildcards) })));
}

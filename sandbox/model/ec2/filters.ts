import type { Filter } from '@aws-sdk/client-ec2';
import { AwsError, invalidValue } from '../errors.js';
import type { Tags } from '../records.js';
import type { World } from '../world.js';

const MAX_VALUES = 200;

type Value = string | number | boolean | undefined;

/** By filter name: how to get the value that the filter compares from a row. */
export type Fields<Row> = Record<string, (row: Row, world: World) => Value | Value[]>;

export interface Condition<Row> {
  name: string;
  /** The filter's values, if none of them has a wildcard. */
  literals?: string[];
  holds(row: Row): boolean;
}

const ANY_RUN = Symbol('*');
const ANY_ONE = Symbol('?');
type Glob = (string | symbol)[];

const toGlob = (value: string): Glob =>
  (value.match(/\\.|./gsu) ?? []).map((part) => {
    if (part === '*') return ANY_RUN;
    if (part === '?') return ANY_ONE;
    return part.length > 1 && part.startsWith('\\') ? part.slice(1) : part;
  });

/** We avoid a regular expression here, because a pattern with many stars could make it backtrack for hours. */
function matchesGlob(glob: Glob, text: string): boolean {
  const characters = [...text];
  let reachable = [true, ...characters.map(() => false)];
  for (const part of glob) {
    const before = reachable;
    const first = before.indexOf(true);
    if (first < 0) return false;
    reachable = before.map((_, end) =>
      part === ANY_RUN ? end >= first : before[end - 1] === true && (part === ANY_ONE || part === characters[end - 1]),
    );
  }
  return reachable.at(-1) === true;
}

function tagField(name: string): ((row: { tags?: Tags }) => Value | Value[]) | undefined {
  if (name === 'tag-key') return ({ tags = {} }) => Object.keys(tags);
  if (name === 'tag-value') return ({ tags = {} }) => Object.values(tags);
  if (!name.startsWith('tag:')) return undefined;
  const key = name.slice('tag:'.length);
  return ({ tags = {} }) => (Object.hasOwn(tags, key) ? tags[key] : undefined);
}

/** Filters are case-sensitive. A row must match every filter, and matches a filter if it matches any of its values. */
export function parseFilters<Row extends object>(
  world: World,
  given: Filter[] | undefined,
  fields: Fields<Row>,
): Condition<Row>[] {
  const filters = given ?? [];
  const count = filters.reduce((sum, { Values = [] }) => sum + Values.length, 0);
  if (count > MAX_VALUES) {
    throw new AwsError(
      'FilterLimitExceeded',
      `The maximum number of filter values specified on a single call is ${MAX_VALUES}`,
    );
  }
  const { maxFilters } = world.config.quirks;
  if (world.exceeds(filters.length, 'maxFilters')) {
    throw new AwsError(
      'FilterLimitExceeded',
      `The maximum number of filters specified on a single call is ${maxFilters}`,
    );
  }

  return filters.map(({ Name: name = '', Values = [] }) => {
    const field = Object.hasOwn(fields, name) ? fields[name] : tagField(name);
    if (!field) throw invalidValue(`The filter '${name}' is invalid`);
    const literals = new Set<string>();
    const globs: Glob[] = [];
    for (const value of Values) {
      const glob = /[*?\\]/.test(value) ? toGlob(value) : [value];
      if (glob.every((part) => typeof part === 'string')) literals.add(glob.join(''));
      else globs.push(glob);
    }
    const matches = (value: Value) =>
      value !== undefined && (literals.has(String(value)) || globs.some((glob) => matchesGlob(glob, String(value))));
    const holds = (row: Row) => {
      const found = field(row, world);
      return Array.isArray(found) ? found.some(matches) : matches(found);
    };
    return { name, literals: globs.length === 0 ? [...literals] : undefined, holds };
  });
}

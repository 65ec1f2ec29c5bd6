import * as z from 'zod';
import { accept, type Parsed, refuse, show } from '../../util/parsed.js';
import { suggest } from './findings.js';

/** What the JSON Schema says that people may write. It may accept more than the parser does, never less. */
type Written = Record<string, unknown>;

/** A schema for every field of `T`, so that a field added to the type and not here fails to compile. */
export type Shape<T> = { [Key in keyof T]-?: z.ZodType<T[Key]> };

/** Refuses unknown fields, and leaves out what was left out. */
export function mapping<T>(shape: Shape<T>): z.ZodType<T> {
  return z
    .strictObject(shape as z.ZodRawShape)
    .transform((fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T);
}

/** For collections where `tags:` with nothing after it can only mean "none". */
export const orNone = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  schema
    .nullable()
    .transform((value) => value ?? undefined)
    .optional();

/** An empty value is refused: it is often an unset variable, and an omitted `volumeId` would make a blank disk. */
export function scalar<T>(example: string, written: Written, parse: (input: unknown) => Parsed<T>): z.ZodType<T> {
  const read = (input: unknown): Parsed<T> => {
    if (input === undefined) return refuse(`This field is required. Add it with a value such as ${example}.`);
    if (input === null || input === '') return refuse(`The value is empty. Write one such as ${example}.`);
    return parse(input);
  };
  return z
    .unknown()
    .transform((input, context) => {
      const parsed = read(input);
      if (parsed.ok) return parsed.value;
      context.issues.push({ code: 'custom', message: parsed.message, input });
      return z.NEVER;
    })
    .meta(written);
}

/** YAML reads `name: 2024` as a number, though its author meant text. */
export const asText = (input: unknown): string | undefined =>
  ['string', 'number', 'boolean'].includes(typeof input) ? String(input) : undefined;

interface TextRule {
  example: string;
  /** For editors only. */
  pattern?: RegExp;
  tidy?: (text: string) => string;
  /** Worded to follow the value in a sentence. */
  problem: (text: string) => string | undefined;
}

export function text({ example, pattern, tidy = (same) => same, problem }: TextRule): z.ZodType<string> {
  const written = { type: ['string', 'number'], examples: [example], ...(pattern && { pattern: pattern.source }) };
  return scalar(example, written, (input) => {
    const given = asText(input);
    if (given === undefined) return refuse(`Expected one value, such as ${example}, but found ${show(input)}.`);
    const value = tidy(given.trim());
    const why = problem(value);
    return why ? refuse(`${show(input)} ${why}`) : accept(value);
  });
}

export const matching = (pattern: RegExp, what: string, example: string): z.ZodType<string> =>
  text({
    example,
    pattern,
    problem: (value) => (pattern.test(value) ? undefined : `is not ${what}. Write one such as ${example}.`),
  });

/** JSON Schema has no flag for ignoring case. */
function anyCase(words: readonly string[]): string {
  const spelled = words.join('|').replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`);
  return `^(${spelled})$`;
}

export function oneOf<const T extends string>(values: readonly [T, ...T[]]): z.ZodType<T> {
  return scalar(values[0], { anyOf: [{ enum: values }, { type: 'string', pattern: anyCase(values) }] }, (input) => {
    const word = asText(input)?.trim().toLowerCase();
    const value = values.find((each) => each.toLowerCase() === word);
    return value ? accept(value) : refuse(`${show(input)} is not known. ${suggest(input, values)}`);
  });
}

const YES = ['true', 'yes', 'on'];
const NO = ['false', 'no', 'off'];

export const boolean = scalar(
  'true',
  { anyOf: [{ type: 'boolean' }, { type: 'string', pattern: anyCase([...YES, ...NO]) }] },
  (input) => {
    const word = asText(input)?.trim().toLowerCase() ?? '';
    if (YES.includes(word) || NO.includes(word)) return accept(YES.includes(word));
    return refuse(`${show(input)} is neither true nor false. Write one of those.`);
  },
);

// Not `3.000`, which is three thousand in much of the world.
const WHOLE_NUMBER = /^\+?\d{1,15}(\.00?)?$/;

export function integer(min: number, max: number, example: number): z.ZodType<number> {
  const forms = [
    { type: 'integer', minimum: min, maximum: max },
    { type: 'string', pattern: WHOLE_NUMBER.source },
  ];
  return scalar(String(example), { anyOf: forms }, (input) => {
    const digits = asText(input)?.trim() ?? '';
    if (!WHOLE_NUMBER.test(digits)) {
      return refuse(`${show(input)} is not a whole number from ${min} to ${max}. Write digits only, as in ${example}.`);
    }
    const value = Number(digits);
    return value >= min && value <= max ? accept(value) : refuse(`${value} is out of range. Use ${min} to ${max}.`);
  });
}

export const atMost = <T>(item: z.ZodType<T>, max: number): z.ZodArray<z.ZodType<T>> =>
  z.array(item).max(max, `The list is too long. Give at most ${max}.`);

export const distinct = <T>(item: z.ZodType<T>, max: number): z.ZodArray<z.ZodType<T>> =>
  atMost(item, max).superRefine((items, context) => {
    const index = items.slice(0, max).findIndex((each, at) => items.indexOf(each) < at);
    if (index < 0) return;
    context.addIssue({ code: 'custom', path: [index], message: `${show(items[index])} is listed twice. Remove one.` });
  });

export const someOf = <T>(item: z.ZodType<T>, max: number): z.ZodType<T[]> =>
  distinct(item, max).min(1, 'The list is empty. Add an entry, or remove the field.');

/** A mapping whose keys people choose. `keyProblem` is worded to follow the key in a sentence. */
export function dictionary<T>(
  value: z.ZodType<T>,
  rule: { what: string; min?: number; max: number; keyProblem: (key: string) => string | undefined },
): z.ZodType<Record<string, T>> {
  const { what, min = 0, max, keyProblem } = rule;
  const key = z.string().superRefine((given, context) => {
    const why = keyProblem(given);
    if (why) context.addIssue({ code: 'custom', message: `${show(given)} ${why}` });
  });
  return z
    .record(key, value)
    .superRefine((entries, context) => {
      const count = Object.keys(entries).length;
      if (count >= min && count <= max) return;
      const range = min > 0 ? `${min} to ${max}` : `at most ${max}`;
      context.addIssue({ code: 'custom', message: `There are ${count} ${what}. Give ${range}.` });
    })
    .meta({ minProperties: min, maxProperties: max });
}

import * as z from 'zod';
import { accept, type Parsed, refuse, show } from '../../util/parsed.js';
import { suggest } from './findings.js';

/** The JSON Schema of what people may write in a field. It may accept more than the parser does, but never less. */
type Written = Record<string, unknown>;

/** A schema for every field of `T`, so that a field added to the type and not here fails to compile. */
export type Shape<T> = { [Key in keyof T]-?: z.ZodType<T[Key]> };

/** A schema for an object. It refuses unknown fields, and keeps omitted fields out of the result. */
export function mapping<T>(shape: Shape<T>): z.ZodType<T> {
  return z
    .strictObject(shape as z.ZodRawShape)
    .transform((fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T);
}

/** Treats null as an omitted field. Use it for collections, where a bare key such as `tags:` can only mean "none". */
export const orNone = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  schema
    .nullable()
    .transform((value) => value ?? undefined)
    .optional();

/**
 * A schema for a single value. An empty value often comes from an unset variable, so we refuse it. If we treated an
 * empty `volumeId` as omitted, for example, we would create a blank volume instead of importing one.
 */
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
  /** This goes only into the JSON Schema, for editors. The parser does not check it. */
  pattern?: RegExp;
  tidy?: (text: string) => string;
  /** Says what is wrong with the text, in words that follow the value in a sentence. */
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

// `3.000` does not match, because it means three thousand in much of the world.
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

/** A mapping whose keys people choose. `keyProblem` returns words that follow the key in a sentence. */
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

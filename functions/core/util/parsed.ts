/**
 * The result of parsing one value. `message` quotes the value and gives the fix, and the caller adds the field's name.
 */
export type Parsed<T> = { ok: true; value: T } | { ok: false; message: string };

export const accept = <T>(value: T): Parsed<T> => ({ ok: true, value });
export const refuse = (message: string): Parsed<never> => ({ ok: false, message });

/** Unwraps a value that a schema has already accepted. If such a value does not parse, its record is damaged. */
export function trusted<T>(parsed: Parsed<T>): T {
  if (!parsed.ok) throw new RangeError(parsed.message);
  return parsed.value;
}

const SHOWN_CHARACTERS = 60;

/** Escapes the characters that a terminal would act on, or that a reader could not see. */
export const printable = (text: string): string =>
  text.replace(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu, (character) => {
    return `\\u${(character.codePointAt(0) ?? 0).toString(16).padStart(4, '0')}`;
  });

/** Formats a value that a person wrote, so that it is short and safe to put in a message. */
export function show(value: unknown): string {
  if (value === null || value === undefined) return 'an empty value';
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'object') return 'a mapping';
  if (typeof value !== 'string') return String(value);
  return printable(JSON.stringify(value.length > SHOWN_CHARACTERS ? `${value.slice(0, SHOWN_CHARACTERS)}...` : value));
}

/**
 * Returns `digits` times `factor` as an exact fraction. With floating point, 1.1 of a unit would come out slightly too
 * large.
 */
export function scale(digits: string, factor: bigint): { numerator: bigint; denominator: bigint } {
  const [whole = '', fraction = ''] = digits.split('.');
  return { numerator: BigInt(`0${whole}${fraction}`) * factor, denominator: 10n ** BigInt(fraction.length) };
}

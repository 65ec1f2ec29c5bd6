/** `message` quotes the value and gives the fix. The caller adds the field. */
export type Parsed<T> = { ok: true; value: T } | { ok: false; message: string };

export const accept = <T>(value: T): Parsed<T> => ({ ok: true, value });
export const refuse = (message: string): Parsed<never> => ({ ok: false, message });

/** For values that a schema already accepted, where a refusal means a damaged record. */
export function trusted<T>(parsed: Parsed<T>): T {
  if (!parsed.ok) throw new RangeError(parsed.message);
  return parsed.value;
}

const SHOWN_CHARACTERS = 60;

/** Escapes what a terminal would act on, or a reader could not see. */
export const printable = (text: string): string =>
  text.replace(/[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu, (character) => {
    return `\\u${(character.codePointAt(0) ?? 0).toString(16).padStart(4, '0')}`;
  });

/** A person's value, short and safe to put in a message. */
export function show(value: unknown): string {
  if (value === null || value === undefined) return 'an empty value';
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'object') return 'a mapping';
  if (typeof value !== 'string') return String(value);
  return printable(JSON.stringify(value.length > SHOWN_CHARACTERS ? `${value.slice(0, SHOWN_CHARACTERS)}...` : value));
}

/** `digits` times `factor`, exactly, as a fraction. Floating point would turn 1.1 of a unit into a little more. */
export function scale(digits: string, factor: bigint): { numerator: bigint; denominator: bigint } {
  const [whole = '', fraction = ''] = digits.split('.');
  return { numerator: BigInt(`0${whole}${fraction}`) * factor, denominator: 10n ** BigInt(fraction.length) };
}

import * as z from 'zod';

// A codec stands between the table and the types that planners work with. It parses each stored body, and turns the
// optional fields of the stored format into tagged unions, and back. Fields that it does not know pass through
// unchanged in both directions, so a field that a later version has added survives a rollback to this one.

export interface Codec<R> {
  /** The format that the kind is written in. Raise it when older code could misread what newer code stores. */
  format: number;
  /** Undefined if the body is damaged. */
  decode(body: unknown): R | undefined;
  encode(record: R): object;
}

export function codec<Stored extends object, R>(
  format: number,
  schema: z.ZodType<Stored>,
  decode: (stored: Stored) => R,
  encode: (record: R) => Stored,
): Codec<R> {
  // The schema's own output lacks the unknown fields, so the body itself is decoded once the schema has accepted it.
  return { format, encode, decode: (body) => (schema.safeParse(body).success ? decode(body as Stored) : undefined) };
}

export const storedText = z.string();
export const storedNumber = z.number();
/** Format 1 writes `true`, or leaves the field out. */
export const storedFlag = z.literal(true).optional();
export const storedTags = z.record(storedText, storedText);

/** A word from a list that may grow, such as a reason or a volume type. A word that we do not know is no damage. */
export const storedWord = <Word extends string>() => storedText as unknown as z.ZodType<Word>;

/** A value that is stored only to be sent, compared or shown again unchanged, so only its outline is checked. */
export const storedObject = <Value extends object>() => z.object({}) as unknown as z.ZodType<Value>;

export const flagOf = (isSet: boolean): true | undefined => isSet || undefined;

export const unlessEmpty = <T>(list: T[]): T[] | undefined => (list.length > 0 ? list : undefined);

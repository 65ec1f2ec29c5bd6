/**
 * Every kind of record, by the name under which the table stores it. Each kind adds its own line from its `record.ts`,
 * with `declare module`, so this folder imports no kind. `registry/kinds.ts` does not compile until it lists that kind
 * too.
 */
// biome-ignore lint/suspicious/noEmptyInterface: the kinds fill it in.
export interface Records {}
export type RecordKind = keyof Records;
export type AnyRecord = Records[RecordKind];

export interface RecordKey {
  kind: RecordKind;
  name: string;
}

export const keyOf = ({ kind, name }: RecordKey): RecordKey => ({ kind, name });

/**
 * A change is stored only if the table still holds `before`. Omit `before` to create a record, and `after` to remove
 * one.
 */
export interface Change {
  before?: AnyRecord;
  after?: AnyRecord;
}

/**
 * Space that a record takes. Charges are listed in the order in which they were made. Space that came from no pool is
 * listed too, so that the charges add up to the volume's size.
 */
export interface Charge {
  pool?: string;
  sizeGiB: number;
}

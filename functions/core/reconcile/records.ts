/**
 * Every kind of record, by the name under which the table stores it. Each kind adds its own line from its `record.ts`,
 * with `declare module`, so this folder imports no kind. `registry/kinds.ts` does not compile until it has that kind too.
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

/** Stored only if `before` is still what the table holds. No `before` creates, and no `after` removes. */
export interface Change {
  before?: AnyRecord;
  after?: AnyRecord;
}

/** In the order made. Space that no pool gave is listed too, so that the charges add up to a size. */
export interface Charge {
  pool?: string;
  sizeGiB: number;
}

/** Takes one clause of a rule in docs/architecture.md out of the source. */
export interface Edit {
  rule: string;
  clause: string;
  file: string;
  find: string;
  put: string;
  /** The test file to try first, such as `engine/create`. It only saves time. */
  likely?: string;
  /** For a host script: the name of the case in test/host that must fail. */
  guestCase?: string;
}

export type Clause = Omit<Edit, 'rule'>;

export const rule = (id: string, clauses: Clause[]): Edit[] => clauses.map((clause) => ({ rule: id, ...clause }));

export function edited(source: string, { rule, clause, file, find, put }: Edit): string {
  const parts = source.split(find);
  if (parts.length === 2) return parts.join(put);
  throw new Error(
    `${rule}, "${clause}": ${file} has ${JSON.stringify(find)} ${parts.length - 1} times, not once. Mend the edit in simulator/rules.`,
  );
}

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** A comment that says how to remove one clause of a rule from the code below it. docs/testing.md has the grammar. */
export interface Marker {
  rule: string;
  clause: string;
  operator: string;
  /** The code that follows the operator `use` or `first`. */
  code: string;
  file: string;
  line: number;
  /** The offset at which the comment ends. */
  end: number;
}

/** The id `R6.2` means the second clause of R6 in alphabetical order, so moving code does not change an id. */
export type Clause = Marker & { id: string };

const FOLDERS = ['cli', 'functions', 'infra'];
const MARKER =
  /(?:\/\/|#) (R\d+): (.+)\.(?: |\r?\n *(?:\/\/|#) )Mutation: (never|always|drop|use|first)(?: (.+))?\.$/gm;
const TAKES_CODE = ['use', 'first'];

export const isInScript = ({ file }: Marker): boolean => file.endsWith('.sh');

const lineAt = (source: string, offset: number): number => source.slice(0, offset).split('\n').length;

export function markersIn(file: string, source: string): Marker[] {
  const markers = [...source.matchAll(MARKER)].map((match) => {
    const [text, rule = '', clause = '', operator = '', code = ''] = match;
    const end = match.index + text.length;
    return { rule, clause, operator, code, file, line: lineAt(source, end), end };
  });
  for (const { index } of source.matchAll(/(?:\/[/*]|#).*\bMutation:/g)) {
    const line = lineAt(source, index);
    const marker = markers.find((each) => each.line === line);
    if (!marker || TAKES_CODE.includes(marker.operator) !== Boolean(marker.code))
      throw new Error(`${file}:${line}: write a marker as "// R2: several matches block. Mutation: never."`);
  }
  return markers;
}

export function findClauses(root: string): Clause[] {
  return FOLDERS.flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true, encoding: 'utf8' })
      .filter((name) => /\.(ts|sh)$/.test(name))
      .map((name) => `${folder}/${name.replaceAll('\\', '/')}`),
  )
    .flatMap((file) => markersIn(file, readFileSync(join(root, file), 'utf8')))
    .sort((a, b) => Number(a.rule.slice(1)) - Number(b.rule.slice(1)) || a.clause.localeCompare(b.clause, 'en'))
    .map((marker, index, all) => ({
      ...marker,
      id: `${marker.rule}.${index - all.findIndex(({ rule }) => rule === marker.rule) + 1}`,
    }));
}

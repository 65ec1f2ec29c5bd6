import type { Node, Span } from 'oxc-parser';
import { isInScript, type Marker } from './markers.js';
import { type Path, parse, unboundName, walk } from './syntax.js';

const COMMENTS = /^(\s|\/\/.*|\/\*[\s\S]*?\*\/)*/;

const pastComments = (source: string, offset: number): number =>
  offset + (COMMENTS.exec(source.slice(offset))?.[0].length ?? 0);

const splice = (source: string, { start, end }: Span, text: string): string =>
  source.slice(0, start) + text + source.slice(end);

/** In `a && b ? c : d`, a marker before `a` applies to `a` alone. */
function firstOperand(path: Path): Path {
  const [node] = path;
  if (node.type === 'LogicalExpression') return firstOperand([node.left, ...path]);
  if (node.type === 'ConditionalExpression') return firstOperand([node.test, ...path]);
  return path;
}

function conditionIn(path: Path): Node {
  for (const [node] of walk(path))
    if (node.type === 'IfStatement' || node.type === 'ConditionalExpression') return node.test;
  throw new Error('no `if` or `?:` follows');
}

function valueIn(node: Node | null | undefined): Node {
  if (node?.type === 'ExportNamedDeclaration') return valueIn(node.declaration);
  if (node?.type === 'VariableDeclaration') return valueIn(node.declarations[0]?.init);
  if (node?.type === 'ReturnStatement') return valueIn(node.argument);
  if (node?.type === 'IfStatement') return node.test;
  if (node?.type === 'Property' && !node.shorthand) return node.value;
  if (node && /Expression$|Literal$|^Identifier$/.test(node.type)) return node;
  throw new Error('no value follows');
}

function drop(source: string, [node, parent]: Path): string {
  if (parent?.type === 'LogicalExpression') {
    const other = parent.left === node ? parent.right : parent.left;
    return splice(source, parent, source.slice(other.start, other.end));
  }
  if (node.type.endsWith('Statement')) return splice(source, node, ';');
  if (parent?.type !== 'ArrayExpression' && parent?.type !== 'ObjectExpression')
    throw new Error('no statement, property, element or operand follows');
  const next = pastComments(source, node.end);
  return splice(source, { start: node.start, end: source[next] === ',' ? next + 1 : node.end }, '');
}

/**
 * Inserts the marker's code, and throws if the code uses an undefined name. The engine catches a planner's errors, so
 * such a name could go unnoticed once the tests run.
 */
function withCode(file: string, source: string, span: Span, code: string): string {
  const mutated = splice(source, span, code);
  const name = unboundName(parse(file, mutated), { start: span.start, end: span.start + code.length });
  if (name) throw new Error(`\`${name}\` is not defined here`);
  return mutated;
}

function inTypeScript(source: string, { file, end, operator, code }: Marker): string {
  const start = pastComments(source, end);
  const path = [...walk([parse(file, source)])].find(([node, parent]) => parent && node.start === start);
  if (!path) throw new Error('no code follows');
  if (operator === 'never' || operator === 'always')
    return splice(source, conditionIn(path), String(operator === 'always'));
  if (operator === 'drop') return drop(source, firstOperand(path));
  if (operator === 'first') {
    if (path[1]?.type !== 'BlockStatement' && path[1]?.type !== 'SwitchCase')
      throw new Error('no statement of a block follows');
    return withCode(file, source, { start, end: start }, `${code};\n`);
  }
  const value = valueIn(firstOperand(path)[0]);
  return withCode(
    file,
    source,
    value,
    `(${code.replace(/\bit\b/g, () => `(${source.slice(value.start, value.end)})`)})`,
  );
}

function inScript(source: string, { end, operator, code }: Marker): string {
  const command = /^ *[^#\s].*/m.exec(source.slice(end));
  if (!command) throw new Error('no code follows');
  const span = { start: end + command.index, end: end + command.index + command[0].length };
  if (operator === 'drop') return splice(source, span, ':');
  if (operator === 'first') return splice(source, span, `${code}\n${command[0]}`);
  throw new Error('a script takes only `drop` and `first`');
}

/** Returns the source without the marker's clause. Throws if the marker does not fit the code that follows it. */
export function mutate(source: string, marker: Marker): string {
  try {
    if (isInScript(marker)) return inScript(source, marker);
    const mutated = inTypeScript(source, marker);
    parse(marker.file, mutated);
    return mutated;
  } catch (cause) {
    throw new Error(`${marker.file}:${marker.line}: ${marker.rule}, "${marker.clause}": ${(cause as Error).message}.`);
  }
}

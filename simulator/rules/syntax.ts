import { type Node, parseSync, type Span } from 'oxc-parser';

/** A syntax node, followed by its ancestors from the innermost to the outermost. */
export type Path = [Node, ...Node[]];

export function parse(file: string, source: string): Node {
  const { program, errors } = parseSync(file, source, { showSemanticErrors: true });
  if (errors[0]) throw new Error(`the code does not parse: ${errors[0].message}`);
  return program;
}

const isNode = (value: unknown): value is Node => typeof (value as Node | null)?.type === 'string';

const childrenOf = (node: Node): Node[] => Object.values(node).flat().filter(isNode);

/** Outer nodes come before inner ones. */
export function* walk(path: Path): Generator<Path> {
  yield path;
  for (const child of childrenOf(path[0])) yield* walk([child, ...path]);
}

/** The names and patterns that a statement declares. */
function declaredBy(node: Node | null): Node[] {
  if (node?.type === 'ExportNamedDeclaration') return declaredBy(node.declaration);
  if (node?.type === 'ImportDeclaration') return node.specifiers.map(({ local }) => local);
  if (node?.type === 'VariableDeclaration') return node.declarations.map(({ id }) => id);
  if (node?.type === 'FunctionDeclaration' || node?.type === 'ClassDeclaration') return node.id ? [node.id] : [];
  return [];
}

function namesInScopeOf(node: Node): string[] {
  const patterns = [
    ...childrenOf(node).flatMap(declaredBy),
    ...('params' in node ? node.params : []),
    ...(node.type === 'CatchClause' && node.param ? [node.param] : []),
  ];
  return patterns
    .flatMap((pattern) => [...walk([pattern])])
    .flatMap(([each]) => (each.type === 'Identifier' ? [each.name] : []));
}

function isReference([node, parent]: Path): boolean {
  if (parent?.type === 'MemberExpression') return parent.computed || parent.object === node;
  if (parent?.type === 'Property') return parent.computed || parent.value === node;
  return !parent?.type.startsWith('TS');
}

/** Returns the first name in the span that is neither a global nor declared in an enclosing scope. */
export function unboundName(program: Node, { start, end }: Span): string | undefined {
  for (const path of walk([program])) {
    const [node] = path;
    if (node.type !== 'Identifier' || node.start < start || node.end > end || !isReference(path)) continue;
    if (!(node.name in globalThis) && !path.some((each) => namesInScopeOf(each).includes(node.name))) return node.name;
  }
  return undefined;
}

import XMLBuilder from 'fast-xml-builder';
import { AwsError, invalidValue } from '../model/errors.js';
import { malformed, type Reply } from './codec.js';

// AWS's query protocol, in which a request is a form and a reply is XML. EC2 and Auto Scaling each have a dialect.

const MAX_DEPTH = 8;

/** What a form does not say about its fields: which are numbers or lists, and what the SDK calls them. */
export interface Dialect {
  /** The SDK's name for a list, by its name in the form. */
  lists: Map<string, string>;
  /** Lists that have the same name in the form and in the SDK. */
  plainLists: Set<string>;
  numbers: Set<string>;
  booleans: Set<string>;
}

type Tree = Map<string, Tree | string>;

function plant(tree: Tree, key: string, value: string): void {
  const path = key.split('.').filter((part) => part !== 'member');
  const leaf = path.pop() ?? '';
  if (path.length >= MAX_DEPTH) throw malformed(`A parameter is nested more than ${MAX_DEPTH} deep.`);
  let node = tree;
  for (const part of path) {
    const child = node.get(part) ?? new Map();
    if (typeof child === 'string') throw malformed(`The parameter ${key} conflicts with another.`);
    node.set(part, child);
    node = child;
  }
  node.set(leaf, value);
}

function toScalar(dialect: Dialect, name: string, text: string): unknown {
  const invalid = () => invalidValue(`Invalid value '${text}' for ${name}.`);
  if (dialect.numbers.has(name)) {
    if (!/^-?\d{1,10}$/.test(text)) throw invalid();
    return Number(text);
  }
  if (dialect.booleans.has(name)) {
    if (!/^(true|false)$/i.test(text)) throw invalid();
    return text.toLowerCase() === 'true';
  }
  return text;
}

const isList = (node: Tree): boolean => [...node.keys()].every((key) => /^\d+$/.test(key));

function toFields(dialect: Dialect, tree: Tree): Record<string, unknown> {
  const entries = [...tree].map(([name, node]) => {
    if (node === '' && dialect.plainLists.has(name)) return [name, []];
    if (typeof node === 'string') return [name, toScalar(dialect, name, node)];
    if (!isList(node)) return [name, toFields(dialect, node)];
    const items = [...node].sort(([a], [b]) => Number(a) - Number(b));
    return [
      dialect.lists.get(name) ?? name,
      items.map(([, item]) => (typeof item === 'string' ? item : toFields(dialect, item))),
    ];
  });
  return Object.fromEntries(entries);
}

export function decodeForm(dialect: Dialect, body: string): { action: string; input: Record<string, unknown> } {
  const tree: Tree = new Map();
  for (const [key, value] of new URLSearchParams(body)) plant(tree, key, value);
  const { Action: action, Version: _, ...input } = toFields(dialect, tree);
  if (typeof action !== 'string' || !/^\w+$/.test(action)) {
    throw new AwsError('MissingAction', 'The request must contain the parameter Action.');
  }
  return { action, input };
}

export interface Naming {
  item: string;
  element(field: string, parent: string): string;
}

export function toElements(naming: Naming, value: unknown, parent: string): unknown {
  if (value instanceof Date) return value.toISOString();
  if (Array.isArray(value)) return { [naming.item]: value.map((item) => toElements(naming, item, parent)) };
  if (typeof value !== 'object' || value === null) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return Object.fromEntries(
    fields.map(([name, field]) => [naming.element(name, parent), toElements(naming, field, name)]),
  );
}

const builder = new XMLBuilder({ ignoreAttributes: false });

export function xmlReply(status: number, requestId: string, document: object): Reply {
  // A parser would read a bare carriage return as a line feed.
  const xml = builder.build(document).replaceAll('\r', '&#xD;');
  return {
    status,
    headers: { 'content-type': 'text/xml;charset=UTF-8', 'x-amzn-requestid': requestId },
    body: `<?xml version="1.0" encoding="UTF-8"?>\n${xml}`,
  };
}

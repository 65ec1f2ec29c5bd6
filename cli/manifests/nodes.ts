// Finds nodes in a parsed YAML document. Unlike a plain value, a node knows where in the file it was written.
import { type Alias, type Document, isAlias, isMap, isScalar, isSeq, type ParsedNode, type YAMLMap } from 'yaml';
import type { Path } from '../../functions/core/api/schemas/findings.js';

type ValueNode = Exclude<ParsedNode, Alias> | null;
type Field = YAMLMap.Parsed['items'][number];

/** The node that an alias stands for. Any other node stands for itself. */
export const resolved = (node: ParsedNode | null, document: Document): ValueNode =>
  isAlias(node) ? (node.resolve(document) as ValueNode) : node;

/** In quotes, `"<<"` is an ordinary key. */
export const isMergeKey = (key: ParsedNode): boolean => isScalar(key) && key.type === 'PLAIN' && key.source === '<<';

/** What `<<: value` merges: one node, or each node of a list. */
export function mergeSources(value: ParsedNode | null, document: Document): ValueNode[] {
  const source = resolved(value, document);
  return isSeq(source) ? source.items.map((item) => resolved(item, document)) : [source];
}

/** One mapping may have thousands of problems to locate, so we cache its fields. */
const knownFields = new WeakMap<YAMLMap, Map<string, Field>>();

/** A mapping's fields by name. As in YAML, its own fields win over merged ones, and an earlier merge over a later. */
function fieldsOf(mapping: YAMLMap.Parsed, document: Document): Map<string, Field> {
  const known = knownFields.get(mapping);
  if (known) return known;
  const fields = new Map<string, Field>();
  for (const field of mapping.items) {
    if (!isMergeKey(field.key)) {
      fields.set(String(resolved(field.key, document)), field);
      continue;
    }
    for (const source of mergeSources(field.value, document).filter((each) => isMap(each))) {
      for (const [name, merged] of fieldsOf(source, document)) if (!fields.has(name)) fields.set(name, merged);
    }
  }
  knownFields.set(mapping, fields);
  return fields;
}

/** The offset of the key or list item at `path`. If there is no such item, the offset of its nearest parent. */
export function offsetOf(document: Document.Parsed, path: Path): number {
  let node = document.contents;
  let offset = node?.range[0] ?? 0;
  for (const step of path) {
    const parent = resolved(node, document);
    const field = isMap(parent) ? fieldsOf(parent, document).get(String(step)) : undefined;
    const written = isSeq(parent) ? parent.items[Number(step)] : field?.key;
    if (!written) break;
    [offset] = written.range;
    node = field ? field.value : written;
  }
  return offset;
}

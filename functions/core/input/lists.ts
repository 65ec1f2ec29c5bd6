import { isMapping, type Path } from '../api/schemas/findings.js';

export interface Entry {
  /**
   * `document` is an index into the documents that were given, and `path` is the entry's place inside that document.
   */
  document: number;
  path: Path;
  value: unknown;
}

/** We expand nested lists to this depth. A deeper list is then refused, because it is not a manifest. */
const MAX_LIST_DEPTH = 4;

/** The items of a bare list, of `{items: [...]}` as `get` prints it, or of a Kubernetes List. */
export function itemsOf(value: unknown): unknown[] | undefined {
  if (Array.isArray(value)) return value;
  if (!isMapping(value) || !(Array.isArray(value.items) || value.items === null)) return undefined;
  const { kind = 'List', apiVersion, items } = value;
  if (typeof kind !== 'string' || !kind.endsWith('List')) return undefined;
  if (kind === 'List') return items ?? [];
  // The Kubernetes API leaves the kind off the items of a typed list, such as a PersistentVolumeClaimList.
  const itemKind = kind.slice(0, -'List'.length);
  return (items ?? []).map((item) => (isMapping(item) ? { apiVersion, kind: itemKind, ...item } : item));
}

function* expand(entry: Entry, depth: number): Generator<Entry> {
  if (entry.value === null || entry.value === undefined) return;
  const items = depth < MAX_LIST_DEPTH ? itemsOf(entry.value) : undefined;
  if (!items) return yield entry;
  const path = Array.isArray(entry.value) ? entry.path : [...entry.path, 'items'];
  for (const [index, value] of items.entries()) {
    yield* expand({ document: entry.document, path: [...path, index], value }, depth + 1);
  }
}

/** Expands lists into single documents, and drops empty documents. Returns undefined if there are more than `max`. */
export function expandLists(documents: unknown[], max = Number.POSITIVE_INFINITY): Entry[] | undefined {
  const entries: Entry[] = [];
  for (const [document, value] of documents.entries()) {
    for (const entry of expand({ document, path: [], value }, 0)) {
      if (entries.push(entry) > max) return undefined;
    }
  }
  return entries;
}

import type { Problem } from '../api/errors.js';
import { describe, type Finding } from '../api/schemas/findings.js';
import type { Manifest } from '../api/spec.js';
import { readDocument } from './document.js';
import { type Entry, expandLists } from './lists.js';

export interface ParsedDocuments {
  /** The items of one List share its `document`. Store none of these unless `problems` is empty. */
  manifests: { document: number; manifest: Manifest; poolIsOptional?: true }[];
  problems: Problem[];
  warnings: Problem[];
}

const toProblem = (entry: Entry, finding: Finding): Problem => ({
  document: entry.document,
  path: [...entry.path, ...finding.path],
  message: describe(finding),
});

/** Notes what `manifest` takes, and finds what an earlier one took. */
function repeats(manifest: Manifest, names: Set<string>, importers: Map<string, string>): Finding[] {
  const { name } = manifest.metadata;
  const key = `${manifest.kind} ${name}`;
  if (names.has(key)) {
    return [{ path: ['metadata', 'name'], message: `${key} is declared twice. Rename or remove one.` }];
  }
  names.add(key);

  const volumeId = manifest.kind === 'Volume' ? manifest.spec.volumeId : undefined;
  if (!volumeId) return [];
  const importer = importers.get(volumeId);
  if (importer) {
    return [{ path: ['spec', 'volumeId'], message: `Volume ${importer} imports ${volumeId} too. Remove one.` }];
  }
  importers.set(volumeId, name);
  return [];
}

/** The documents of one apply: our kinds, Kubernetes claims and classes, and lists of them. */
export function parseDocuments(documents: unknown[]): ParsedDocuments {
  const readings = (expandLists(documents) ?? []).map((entry) => ({ entry, ...readDocument(entry.value) }));

  const parsed: ParsedDocuments = { manifests: [], problems: [], warnings: [] };
  const names = new Set<string>();
  const importers = new Map<string, string>();
  for (const { entry, manifest, poolIsOptional, problems, warnings } of readings) {
    const repeated = manifest ? repeats(manifest, names, importers) : [];
    for (const problem of [...problems, ...repeated]) parsed.problems.push(toProblem(entry, problem));
    for (const warning of warnings) parsed.warnings.push(toProblem(entry, warning));
    if (manifest && repeated.length === 0) {
      parsed.manifests.push({ document: entry.document, manifest, ...(poolIsOptional && { poolIsOptional }) });
    }
  }
  return parsed;
}

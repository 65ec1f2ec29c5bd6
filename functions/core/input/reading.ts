import { check, type Finding, type Path, under } from '../api/schemas/findings.js';
import type { ManifestRules } from '../api/schemas/manifest.js';
import type { Verdict } from '../api/schemas/volume-checks.js';
import { volumeFields } from '../api/schemas/volume-fields.js';
import type { Kind, Manifest } from '../api/spec.js';
import { MANIFESTS } from './manifests.js';

/** The result of reading one document. There is no manifest if the document has problems or was skipped. */
export interface Reading extends Verdict {
  manifest?: Manifest;
  poolIsOptional?: true;
}

export const refused = (...problems: Finding[]): Reading => ({ problems, warnings: [] });

export const skipped = (path: Path, message: string): Reading => ({ problems: [], warnings: [{ path, message }] });

function noteLostIndent(finding: Finding): Finding {
  const [field, ...deeper] = finding.path;
  const belongsInSpec = deeper.length === 0 && Object.hasOwn(volumeFields, field ?? '');
  return belongsInSpec ? { ...finding, message: 'This field belongs under spec. Indent it there.' } : finding;
}

export function readManifest(kind: Kind, document: unknown): Reading {
  const { value: manifest, problems: malformed } = check(MANIFESTS[kind].schema, document);
  if (!manifest) return { problems: kind === 'Volume' ? malformed.map(noteLostIndent) : malformed, warnings: [] };
  const { problems, warnings } = (MANIFESTS[kind] as ManifestRules<Kind>).judge(manifest.spec);
  return {
    ...(problems.length === 0 && { manifest }),
    problems: under(['spec'], problems),
    warnings: under(['spec'], warnings),
  };
}

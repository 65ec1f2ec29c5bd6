import type { Kind, Manifest } from '../spec.js';
import { check, type Finding, type Path, under } from './findings.js';
import { MANIFEST_SCHEMAS } from './kinds.js';
import { judgeSpec, type Verdict } from './rules.js';
import { volumeFields } from './volume.js';

/** One document, read. It has no manifest if it has problems, or was skipped. */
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
  const { value: manifest, problems: malformed } = check(MANIFEST_SCHEMAS[kind], document);
  if (!manifest) return { problems: kind === 'Volume' ? malformed.map(noteLostIndent) : malformed, warnings: [] };
  const { problems, warnings } = judgeSpec(manifest);
  return {
    ...(problems.length === 0 && { manifest }),
    problems: under(['spec'], problems),
    warnings: under(['spec'], warnings),
  };
}

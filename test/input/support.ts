import { Readable } from 'node:stream';
import { readManifests } from '../../cli/manifests/read.js';
import { parseDocuments } from '../../functions/core/input/documents.js';

export const manifest = (kind, spec, name = 'data') => ({
  apiVersion: 'ebs-reconciler/v1',
  kind,
  metadata: { name },
  spec,
});

export const volume = (spec = {}, name = 'data') => manifest('Volume', { size: '10Gi', ...spec }, name);

export const problemsOf = (...documents) => parseDocuments(documents).problems.map(({ message }) => message);
export const warningsOf = (...documents) => parseDocuments(documents).warnings.map(({ message }) => message);

export function manifestOf(document) {
  const { manifests, problems } = parseDocuments([document]);
  if (problems.length > 0) throw new Error(problems.map(({ message }) => message).join('\n'));
  return manifests[0].manifest;
}

export const specOf = (document) => manifestOf(document).spec;

/** Reads text or bytes as `ebsctl apply -f -` would. */
export const readInput = (input) => readManifests(['-'], Readable.from([input]));

import * as z from 'zod';
import type { Finding, Mapping, Path } from '../api/schemas/findings.js';
import { asText, orNone, text } from '../api/schemas/primitives.js';
import { API_VERSION, type Kind } from '../api/spec.js';
import { type Reading, readManifest } from './reading.js';

export const EBS_DRIVERS = ['ebs.csi.aws.com', 'ebs.csi.eks.amazonaws.com'];

export const anyText = text({ example: 'data', problem: () => undefined });

/** Kubernetes reads an empty string or a null as an omitted field. */
export const optionalText = z
  .preprocess((input) => (input === null || asText(input) === '' ? undefined : input), anyText.optional())
  .optional();

export const anything = z.unknown().optional();

/** A cluster adds fields of its own, such as `uid` and `managedFields`, so we ignore unknown fields here. */
export const objectMeta = z.object({
  name: anyText,
  namespace: optionalText,
  labels: anything,
  annotations: orNone(z.record(z.string(), z.unknown())),
});

/** The name of the record for an object in a namespace. */
export const recordName = (name: string, namespace = 'default'): string =>
  namespace === 'default' ? name : `${namespace}.${name}`;

/** A path in our manifest, and the path in the Kubernetes document that its value came from. */
export type Origin = [ours: Path, theirs: Path];

export function originalPath(path: Path, origins: readonly Origin[]): Path {
  const origin = origins.find(([ours]) => ours.every((step, index) => path[index] === step));
  return origin ? origin[1] : path;
}

/**
 * Checks a converted Kubernetes document with the same schema as our own manifests. The paths of the findings point
 * into the original document.
 */
export function readConverted(kind: Kind, converted: { metadata: Mapping; spec: Mapping }, origins: Origin[]): Reading {
  const reading = readManifest(kind, { apiVersion: API_VERSION, kind, ...converted });
  const restore = ({ path, message }: Finding): Finding => ({ path: originalPath(path, origins), message });
  return { ...reading, problems: reading.problems.map(restore), warnings: reading.warnings.map(restore) };
}

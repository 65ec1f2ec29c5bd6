import * as z from 'zod';
import { DECLARED_KINDS, MANIFESTS } from './manifests.js';

type JsonSchema = Record<string, unknown>;

const reference = (name: string): JsonSchema => ({ $ref: `#/definitions/${name}` });

/**
 * The JSON Schema for editors. It checks each field alone. `ebsctl diff` and `apply` also check the fields against each
 * other.
 */
export function manifestJsonSchema(): JsonSchema {
  const kinds = DECLARED_KINDS.map((kind) => {
    const { $schema, ...schema } = z.toJSONSchema(MANIFESTS[kind].schema, { io: 'input', target: 'draft-7' });
    return [kind, schema];
  });
  const documents = { type: 'array', items: reference('Document') };
  const List = {
    description: 'Several manifests, as ebsctl get prints them.',
    type: 'object',
    properties: { items: documents },
    required: ['items'],
  };
  const Kubernetes = {
    description: 'A Kubernetes object. Claims, storage classes and snapshots are applied, and other kinds are skipped.',
    type: 'object',
    properties: {
      apiVersion: { type: 'string', pattern: '^(?!ebs-reconciler)' },
      kind: { type: 'string', pattern: '^(?!List$)' },
    },
    required: ['apiVersion', 'kind'],
  };
  const Document = { anyOf: [...[...DECLARED_KINDS, 'List', 'Kubernetes'].map(reference), { type: 'null' }] };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'ebs-reconciler manifest',
    anyOf: [reference('Document'), documents],
    definitions: { Document, ...Object.fromEntries(kinds), List, Kubernetes },
  };
}

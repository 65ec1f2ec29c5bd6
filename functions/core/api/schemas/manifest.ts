// This folder has the zod schemas that validate what people write, with messages that say how to fix each mistake.
// Start here, with the parts that every manifest has. `volume-fields.ts` has the fields of a volume, which are built
// from `primitives.ts`, and `findings.ts` runs a schema and words its errors.

import * as z from 'zod';
import { accept, refuse, show } from '../../util/parsed.js';
import { API_VERSION, type Kind, type Manifest, type Specs } from '../spec.js';
import { name } from './names.js';
import { mapping, oneOf, orNone, type Shape, scalar } from './primitives.js';
import { labels } from './tags.js';
import type { Verdict } from './volume-checks.js';

/**
 * A mapping of `fields` without the keys in `reasons`. People are likely to try those keys here, so each is refused
 * with its own reason, instead of being reported as a misspelling.
 */
export function without<T, Key extends keyof T>(
  fields: Shape<T>,
  reasons: Record<Key, string>,
): z.ZodType<Omit<T, Key>> {
  const refused = Object.entries<string>(reasons).map(([key, reason]) => [
    key,
    z.never(`This field is not allowed here. ${reason}`).optional().meta({ doNotSuggest: true }),
  ]);
  return mapping<T>({ ...fields, ...Object.fromEntries(refused) });
}

const apiVersion = scalar(API_VERSION, { const: API_VERSION }, (input) =>
  input === API_VERSION ? accept(API_VERSION) : refuse(`${show(input)} is not known. Write ${API_VERSION}.`),
);

const readBack = z
  .unknown()
  .optional()
  .meta({ description: 'Ignored. Allowed so that the output of ebsctl get can be applied.', doNotSuggest: true });

/** How the manifests of one kind are checked. */
export interface ManifestRules<K extends Kind> {
  /** Checks each field by itself. */
  schema: z.ZodType<Manifest>;
  /** Checks what must hold between the fields. The paths of its findings are relative to `spec`. */
  judge(spec: Specs[K]): Verdict;
}

export function manifestSchema<K extends Kind>(
  kind: K,
  spec: z.ZodType<Specs[K] | undefined>,
  about: string,
  nameSchema = name,
): z.ZodType<Manifest> {
  const metadata = z.strictObject({
    name: nameSchema.describe('Unique among records of its kind.'),
    labels: orNone(labels).describe('For selecting records with -l. They are not tags in EC2.'),
    uid: readBack,
    generation: readBack,
    createdAt: readBack,
  });
  return z
    .strictObject({ apiVersion, kind: oneOf([kind]), metadata, spec, status: readBack })
    .transform(({ metadata: { name, labels }, spec = {} }) => {
      return { apiVersion: API_VERSION, kind, metadata: { name, ...(labels && { labels }) }, spec } as Manifest;
    })
    .meta({ title: kind, description: about });
}

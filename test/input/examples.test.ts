import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import * as z from 'zod';
import { readManifests } from '../../cli/manifests/read.js';
import { manifestJsonSchema } from '../../functions/core/input/json-schema.js';
import { manifest, manifestOf, problemsOf, readInput, volume } from './support.js';

const examples = readdirSync('examples').filter((name) => name.endsWith('.yaml'));
const manual = readFileSync('docs/manifests.md', 'utf8');
const schema = manifestJsonSchema();
const editor = z.fromJSONSchema(schema);
const editorAccepts = (document) => editor.safeParse(document).success;

function fieldsOf(node) {
  if (typeof node !== 'object' || node === null) return [];
  const own = Object.entries(node.properties ?? {}).filter(([, field]) => !field.doNotSuggest);
  return [...own, ...Object.values(node).flatMap(fieldsOf)];
}

it.each(examples)('examples/%s applies, pleases an editor, and reads back unchanged', async (name) => {
  const { documents, manifests, warnings } = await readManifests([`examples/${name}`]);
  expect(warnings).toEqual([]);
  expect([...documents, ...manifests].filter((document) => !editorAccepts(document))).toEqual([]);
  expect(manifests.map(manifestOf)).toStrictEqual(manifests);
});

it('has manifests in the manual that apply', async () => {
  const blocks = [...manual.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text);
  expect((await readInput(blocks.join('---\n'))).manifests).toHaveLength(blocks.length);
});

it('describes every field to editors and in the manual', () => {
  const kinds = ['Volume', 'Pool', 'VolumeSet', 'SweepPolicy', 'BackupPolicy', 'Backup'];
  const fields = kinds.flatMap((kind) => fieldsOf(schema.definitions[kind].properties.spec));
  expect(fields.map(([name]) => name)).toEqual(expect.arrayContaining(['fsType', 'capacity', 'replicas', 'unclaimed']));
  expect(fields.filter(([, field]) => !field.description)).toEqual([]);
  expect(fields.filter(([name]) => !new RegExp(`[\`.]${name}[\`.]`).test(manual))).toEqual([]);
});

it('lets an editor accept the spellings that apply accepts', () => {
  const written = volume({ size: '100 GiB', type: 'GP3', iops: '3000', protected: 'yes', keepSnapshotFor: 0 });
  expect(problemsOf(written)).toEqual([]);
  expect(editorAccepts(written)).toBe(true);
  expect(editorAccepts({ items: [{ ...written, status: { phase: 'Ready' } }] })).toBe(true);
});

it.each([
  volume({ size: 100 }),
  volume({ sise: '1Gi' }),
  volume({ type: 'gp4' }),
  volume({ mount: {} }),
  manifest('VolumeSet', { replicas: 101, templates: { data: { size: '1Gi' } } }),
  manifest('Volme', {}),
])('lets an editor flag $spec', (document) => expect(editorAccepts(document)).toBe(false));

import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { MAX_INPUT_BYTES, MAX_INPUT_DOCUMENTS } from '../../cli/manifests/limits.js';
import { readManifests } from '../../cli/manifests/read.js';
import { parseDocuments } from '../../functions/core/input/documents.js';
import { readInput, volume } from './support.js';

const YAML = `apiVersion: ebs-reconciler/v1
kind: Volume
metadata:
  name: data
spec:
  size: 10Gi
  tags:
    owner: José
`;
const CLEAN = volume({ tags: { owner: 'José' } });
const utf16 = (text) => Buffer.from(text, 'utf16le');
const namesOf = ({ manifests }) => manifests.map(({ metadata }) => metadata.name);

describe('files as people save them', () => {
  it.each(
    Object.entries({
      'a byte order mark': `\ufeff${YAML}`,
      'files joined with their marks': `\ufeff# one\n---\n\ufeff${YAML}`,
      CRLF: YAML.replaceAll('\n', '\r\n'),
      CR: YAML.replaceAll('\n', '\r'),
      'UTF-16 from PowerShell': utf16(`\ufeff${YAML.replaceAll('\n', '\r\n')}`),
      'UTF-16, big-endian': utf16(`\ufeff${YAML}`).swap16(),
      'empty documents': `---\n---\n# nothing\n---\n${YAML}...\n---\n`,
      'a YAML 1.1 directive': `%YAML 1.1\n---\n${YAML}`,
      'tabs after colons': YAML.replaceAll(': ', ':\t'),
      JSON: JSON.stringify(CLEAN),
      'JSON indented with tabs': JSON.stringify(CLEAN, null, '\t'),
      'a JSON list': JSON.stringify([CLEAN], null, 2),
    }),
  )('reads %s', async (_, input) => expect((await readInput(input)).manifests).toEqual([CLEAN]));

  it.each([
    [YAML.replace('  size', '\tsize'), /^<stdin>:6: .*tabs/],
    [YAML.replace('  size', '\u00a0\u00a0size'), /^<stdin>:6: .*no-break/],
    [YAML.replace('kind: ', 'kind:\u00a0'), /^<stdin>:2: .*no-break/],
    [`\`\`\`yaml\n${YAML}\`\`\`\n`, /^<stdin>:1: .*Markdown/],
    [`// volumes\n${JSON.stringify(CLEAN, null, 2)}`, /^<stdin>:1: JSON has no comments/],
    [Buffer.from(YAML, 'latin1'), /^<stdin>:8: .*Save it as UTF-8/],
    [utf16(`\ufeff${YAML}`).subarray(0, -1), /^<stdin>:8: .*cut short.*Save it as UTF-8/],
    [utf16(YAML), /^<stdin>:1: .*UTF-16 with no byte order mark.*Save it as UTF-8/],
    [utf16(YAML).swap16(), /^<stdin>:1: .*UTF-16 with no byte order mark.*Save it as UTF-8/],
    [Buffer.concat([Buffer.from(YAML), utf16(YAML)]), /^<stdin>:9: .*mixes/],
    [`${YAML}  size: 20Gi\n`, /^<stdin>:9: The key "size" is repeated/],
    ['{"kind": "Volume",\n"kind": "Pool"}', /^<stdin>:2: The key "kind" is repeated/],
    [`${YAML}  <<: [text]\n`, /^<stdin>:9: << merges mappings, but found "text"/],
    [YAML + YAML, /^<stdin>:9: .*---/],
    [`${YAML}---\n${YAML}`, /^<stdin>:13: .*declared twice/],
    [YAML.replace('10Gi', '10'), /^<stdin>:6: spec.size: 10 has no unit/],
    [YAML.replace('  size: 10Gi\n', ''), /^<stdin>:5: spec.size: /],
    [YAML.replace('10Gi', '{{ .Values.size }}'), /^<stdin>:6: .*render it first/],
    [YAML.replace('10Gi', '!Ref Size'), /^<stdin>:6: YAML tags/],
    [YAML.replace('José', '*'), /^<stdin>:8: .*quotes/],
    [YAML.replace('owner', '__proto__'), /^<stdin>:8: .*not allowed/],
    [JSON.stringify(CLEAN).slice(0, -2), /^<stdin>:1: This is not valid YAML or JSON/],
    ['# nothing\n', /no manifest/],
  ])('names the line and cause of fault %#', (input, pattern) => expect(readInput(input)).rejects.toThrow(pattern));

  it.each([
    ['UTF-8', (text) => Buffer.from(text)],
    ['UTF-16LE', (text) => utf16(`\ufeff${text}`)],
    ['UTF-16BE', (text) => utf16(`\ufeff${text}`).swap16()],
  ])('accepts a replacement character that is really in a %s file', async (_, encode) => {
    expect((await readInput(encode(`# Jos\ufffd\n${YAML}`))).manifests).toEqual([CLEAN]);
  });

  it('keeps the text of tags that look like numbers, dates or booleans', async () => {
    const tags = { a: '1.10', b: '0042', c: '12345678901234567890', d: '2026-01-01', e: 'True', f: 'no', '1.0': '1e3' };
    const lines = Object.entries(tags).map(([key, value]) => `    ${key}: ${value}\n`);
    const { documents } = await readInput(YAML + lines.join(''));
    const sent = JSON.parse(JSON.stringify(documents));
    expect(parseDocuments(sent).manifests[0].manifest.spec.tags).toEqual({ owner: 'José', ...tags });
  });

  it('follows anchors and merges, with a key of its own winning', async () => {
    const { manifests } = await readInput(`
      - &first { apiVersion: ebs-reconciler/v1, kind: Volume, metadata: { name: a }, spec: &spec { size: 1Gi, type: gp2 } }
      - { metadata: { name: b }, <<: *first, spec: { <<: [*spec], size: 2Gi } }`);
    expect(manifests[1]).toEqual(volume({ size: '2Gi', type: 'gp2' }, 'b'));
  });

  it('follows an anchor that is set inside a merge', async () => {
    const { manifests } = await readInput(`
      - { <<: &base { apiVersion: ebs-reconciler/v1, kind: Volume, spec: { size: 1Gi } }, metadata: { name: a } }
      - { <<: *base, metadata: { name: b } }`);
    expect(manifests).toEqual([volume({ size: '1Gi' }, 'a'), volume({ size: '1Gi' }, 'b')]);
  });

  it('reports a merged field on the line where it was written', async () => {
    const text = YAML.replace('  size: 10Gi', '  <<:\n  - { size: 1, type: gp2 }\n  - { size: 2Gi }\n  type: gp9');
    await expect(readInput(text)).rejects.toThrow(/:7: spec.size: 1 has no unit/);
    await expect(readInput(text)).rejects.toThrow(/:9: spec.type: /);
  });

  it('reads JSON objects that follow one another, as jq prints them', async () => {
    const text = ['a', 'b'].map((name) => JSON.stringify(volume({}, name), null, 2)).join('\n');
    expect(namesOf(await readInput(text))).toEqual(['a', 'b']);
  });

  it('takes an empty list as nothing to do', async () => {
    expect((await readInput('items: []')).documents).toEqual([]);
  });
});

describe('limits', () => {
  const doubling = Array.from({ length: 60 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]`);
  const chain = Array.from({ length: 200 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}]`);

  it.each([
    ['size', () => Buffer.alloc(MAX_INPUT_BYTES + 1, '#'), /larger than 32 MiB/],
    ['documents', () => '---\n'.repeat(MAX_INPUT_DOCUMENTS + 1), /more than 100000 documents/],
    ['items', () => `[&a [${'1,'.repeat(1000)}], ${'*a,'.repeat(100)}]`, /more than 100000 documents/],
    ['nesting', () => '['.repeat(1_000_000), /100 levels/],
    ['nesting by aliases', () => `a0: &a0 x\n${chain.join('\n')}`, /100 levels/],
    ['alias expansion', () => `a0: &a0 x\n${doubling.join('\n')}`, /aliases written out/],
    ['an alias inside its anchor', () => 'a: &a [*a]', /has no anchor/],
  ])('refuses input past the limit of %s', (_, input, pattern) =>
    expect(readInput(input()).then(namesOf)).rejects.toThrow(pattern),
  );

  // With the yaml package's own search for each anchor, this takes many minutes.
  it('reads 300,000 aliases without stalling', async () => {
    await expect(readInput(`[&a x, ${'*a,'.repeat(300_000)}]`)).rejects.toThrow(/more than 100000 documents/);
  });

  it('lets 10,000 volumes share one anchor', async () => {
    const others = Array.from({ length: 9999 }, (_, at) => `- { <<: *first, metadata: { name: v${at} } }\n`);
    const { manifests } = await readInput(`- &first ${JSON.stringify(CLEAN)}\n${others.join('')}`);
    expect(manifests).toHaveLength(10_000);
  });
});

describe('sources', () => {
  async function directoryWith(files) {
    const directory = await mkdtemp(join(tmpdir(), 'manifests-'));
    onTestFinished(() => rm(directory, { recursive: true }));
    await mkdir(join(directory, 'nested.yaml'));
    for (const [name, text] of Object.entries(files)) await writeFile(join(directory, name), text);
    return directory;
  }
  const named = (name) => JSON.stringify(volume({}, name));

  it("reads a directory's own manifest files, in order", async () => {
    const ignored = { 'README.md': '[', '._a.yaml': '[', 'a.yaml~': '[', 'nested.yaml/d.yaml': named('d') };
    const directory = await directoryWith({
      'c.json': named('c'),
      'a.yaml': named('a'),
      'b.YML': named('b'),
      ...ignored,
    });
    expect(namesOf(await readManifests([directory]))).toEqual(['a', 'b', 'c']);
  });

  it('refuses all files for the faults of some, and names each', async () => {
    const directory = await directoryWith({ 'a.yaml': YAML, 'b.yaml': named('B'), 'c.yaml': `\n${named('C')}` });
    await expect(readManifests([directory])).rejects.toThrow(/b\.yaml:1: metadata.name.*\n.*c\.yaml:2: metadata.name/);
  });

  it('says when there is nothing to read', async () => {
    const directory = await directoryWith({});
    await expect(readManifests([directory])).rejects.toThrow(/no \.yaml, \.yml or \.json file/);
    await expect(readManifests([join(directory, 'x.yaml')])).rejects.toThrow(/x\.yaml: There is no such file/);
  });
});

describe('an export from kubectl', () => {
  const file = 'test/fixtures/manifests/kubectl-export.yaml';

  it('gives flat documents, and says how to keep the data of a bound claim', async () => {
    const read = await readManifests([file]);
    expect(read.documents.map(({ kind }) => kind)).toEqual(['PersistentVolumeClaim', 'StorageClass']);
    expect(namesOf(read)).toEqual(['shop.data-pg-0', 'gp2']);
    expect(read.warnings).toEqual([
      expect.stringMatching(/yaml:33: .*new, empty volume.*ebsctl import VOLUME_ID --name shop.data-pg-0/),
      expect.stringMatching(/yaml:39: .*Skipped PersistentVolume.*ebsctl import vol-0a1b2c3d4e5f60718/),
    ]);
  });

  it("places the API's findings, and words a repeated warning the same", async () => {
    const { documents, warnings, locate } = await readManifests([file]);
    expect(parseDocuments(documents).warnings.map(locate)).toEqual([warnings[0]]);
    expect(locate({ document: 0, path: ['spec', 'size'], message: 'No.' })).toBe(`${file}:30: No.`);
    expect(locate({ document: 1, path: ['spec'], message: 'No.' })).toBe(`${file}:46: No.`);
  });
});

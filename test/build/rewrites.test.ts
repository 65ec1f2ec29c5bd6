import { cp, mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { describe, expect, it, onTestFinished } from 'vitest';
import { packagePath } from '../../package-root.js';
import {
  dynaliteActions,
  leanSdkSchemas,
  noCredentialSearch,
  shakeableSdkSchemas,
} from '../../scripts/build/plugins.js';

const SCHEMAS = '@aws-sdk/client-dynamodb/dist-es/schemas/schemas_0.js';
const ERRORS = '@aws-sdk/client-dynamodb/dist-es/models/errors.js';

/** A copy of the installed libraries, for a test to change as a new release might. */
async function copyOfLibraries() {
  const folder = await mkdtemp(join(tmpdir(), 'rewrites-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  const pathOf = (file) => join(folder, file);
  for (const file of [SCHEMAS, ERRORS, 'dynalite/index.js']) await cp(packagePath('node_modules', file), pathOf(file));
  return {
    move: (from, to) => rename(pathOf(from), pathOf(to)),
    edit: async (file, from, to) => writeFile(pathOf(file), (await readFile(pathOf(file), 'utf8')).replace(from, to)),
    build: (file, plugin) =>
      build({ entryPoints: [pathOf(file)], plugins: [plugin], write: false, logLevel: 'silent' }),
  };
}

describe("the build's rewrites of libraries", () => {
  it('match the installed SDK, and keep only the error classes that ask for a retry', async () => {
    const libraries = await copyOfLibraries();
    const [{ text }] = (await libraries.build(SCHEMAS, leanSdkSchemas)).outputFiles;
    expect(text).toContain('registerError(ReplicatedWriteConflictException$');
    expect(text).not.toContain('registerError(ResourceNotFoundException$');
  });

  it.each([
    ['declares its constants another way', SCHEMAS, /^const _/gm, 'var _', /computed keys/],
    ['declares one constant another way', SCHEMAS, 'const _e =', 'var _e =', /computed keys/],
    ['names its constants another way', SCHEMAS, /\b_(?=[a-zA-Z]+\b)/g, 'k_', /computed keys/],
    ['registers errors another way', SCHEMAS, /registerError/g, 'addError', /registerError/],
    ['registers one error another way', SCHEMAS, /^n0_registry(?=\.registerError)/m, 'other', /registerError/],
    [
      'declares its error classes another way',
      ERRORS,
      /export class (\w+)/g,
      'export const $1 = class',
      /export class/,
    ],
    ['marks retryable errors another way', ERRORS, /\$retryable/g, 'canRetry', /\$retryable/],
  ])('fail the build when the SDK %s', async (_, file, from, to, cause) => {
    const libraries = await copyOfLibraries();
    await libraries.edit(file, from, to);
    const building = libraries.build(SCHEMAS, leanSdkSchemas);
    await expect(building).rejects.toThrow(cause);
    await expect(building).rejects.toThrow(/no longer matches.*scripts\/build\/plugins\.ts/);
  });

  it.each([shakeableSdkSchemas, leanSdkSchemas, noCredentialSearch])(
    'fail the build when $name finds nothing to rewrite',
    async (plugin) => {
      const libraries = await copyOfLibraries();
      const renamed = SCHEMAS.replace('schemas_0', 'all');
      await libraries.move(SCHEMAS, renamed);
      await expect(libraries.build(renamed, plugin)).rejects.toThrow(`"${plugin.name}" no longer matches`);
    },
  );

  it('fail the build when dynalite loads its actions another way', async () => {
    const libraries = await copyOfLibraries();
    await libraries.edit('dynalite/index.js', /' \+ action\)/g, "' + name)");
    await expect(libraries.build('dynalite/index.js', dynaliteActions)).rejects.toThrow('no longer matches');
  });
});

import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../../package-root.js';
import { writeJson, writeWhole } from './output.js';

const ENTRIES = ['cli/index.d.ts', 'infra/index.d.ts'];
const SPECIFIER = /(?:\bfrom |\bimport\(|^import )['"]([^'"]+)['"]/gm;
const PEER = /^(aws-cdk-lib|constructs)($|\/)/;

/**
 * Returns the declaration files that the entry points import, directly or not, by path. They may import no library
 * except our peer dependencies, because a consumer has no others.
 */
async function reachable(folder: string): Promise<Map<string, string>> {
  const texts = new Map<string, string>();
  const paths = new Set(ENTRIES);
  for (const path of paths) {
    const text = await readFile(join(folder, path), 'utf8');
    texts.set(path, text);
    for (const [, specifier = ''] of text.matchAll(SPECIFIER)) {
      if (specifier.startsWith('.')) paths.add(join(dirname(path), specifier.replace(/\.js$/, '.d.ts')));
      else if (!PEER.test(specifier)) throw new Error(`${path} is public, and so may not use types of ${specifier}.`);
    }
  }
  return texts;
}

export async function emitTypes(dist: string): Promise<void> {
  const scratch = await mkdtemp(join(tmpdir(), 'ebs-reconciler-types-'));
  try {
    const tsc = join(dirname(createRequire(import.meta.url).resolve('typescript/package.json')), 'bin', 'tsc');
    const args = [tsc, '--project', packagePath('tsconfig.types.json'), '--outDir', scratch];
    await promisify(execFile)(process.execPath, args).catch((error) => {
      throw new Error(error.stdout || error.message);
    });
    for (const [path, text] of await reachable(scratch)) {
      for (const format of ['import', 'require']) await writeWhole(join(dist, 'types', format, path), text);
    }
    // TypeScript tells a declaration's format by the nearest package.json.
    await writeJson(join(dist, 'types', 'require', 'package.json'), { type: 'commonjs' });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

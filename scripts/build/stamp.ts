import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../package-root.js';
import { writeWhole } from './output.js';

const SOURCE_FOLDERS = ['cli', 'functions', 'infra', 'sandbox', 'scripts'];
const SOURCE_FILES = ['package.json', 'package-lock.json', 'package-root.ts', 'tsconfig.json', 'tsconfig.types.json'];
const STAMP = join('.cache', 'build-stamp');

/** Returns undefined if `read` fails, as it does for a folder or for a file that another build has just removed. */
function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const contentsOf = (path: string) => orNothing(() => readFileSync(packagePath(path)));

function pathsIn(folder: string): string[] {
  const names = orNothing(() => readdirSync(packagePath(folder), { recursive: true, encoding: 'utf8' })) ?? [];
  return names.sort().map((name) => join(folder, name));
}

function digest(paths: string[]): string {
  const hash = createHash('sha256');
  for (const path of paths) hash.update(`\0${path}\0`).update(contentsOf(path) ?? '');
  return hash.digest('hex');
}

/**
 * Runs `build` unless both the source and dist are unchanged since the last successful build. That is often the case,
 * because `npm ci` also builds.
 */
export async function unlessBuilt(build: () => Promise<boolean>): Promise<void> {
  const source = digest([...SOURCE_FILES, ...SOURCE_FOLDERS.flatMap(pathsIn)]);
  const stamp = () => `${source} ${digest(pathsIn('dist'))}\n`;
  if (contentsOf(STAMP)?.toString() === stamp()) return;
  if (await build()) await writeWhole(packagePath(STAMP), stamp());
}

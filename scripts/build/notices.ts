import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Metafile } from 'esbuild';
import { packagePath } from '../../package-root.js';

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;

async function termsOf(folder: string): Promise<{ title: string; text: string }> {
  const read = (name: string) => readFile(join(folder, name), 'utf8');
  const { name, version, license = 'see below', author } = JSON.parse(await read('package.json'));
  const files = (await readdir(folder)).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file)).sort();
  const texts = await Promise.all(files.map(read));
  const fallback = `It ships no licence file, and is under the standard terms named above. Its author: ${author?.name ?? author ?? 'not given'}.`;
  return { title: `${name} ${version} (${license.type ?? license})`, text: texts.join('\n').trim() || fallback };
}

/** The licences of the libraries that have code in these bundles. Libraries with the same terms share one copy. */
export async function notices({ outputs }: Metafile): Promise<string> {
  const inputs = Object.values(outputs).flatMap((output) => Object.entries(output.inputs));
  const folders = inputs.flatMap(([path, input]) => (input.bytesInOutput > 0 && PACKAGE_FOLDER.exec(path)?.[0]) || []);
  const titlesByText = new Map<string, string[]>();
  for (const folder of [...new Set(folders)].sort()) {
    const { title, text } = await termsOf(packagePath(folder));
    titlesByText.set(text, [...(titlesByText.get(text) ?? []), title]);
  }
  const sections = [...titlesByText].map(([text, titles]) => `${titles.join('\n')}\n\n${text}\n`);
  return ['The bundles in this folder contain these libraries.\n', ...sections].join(`\n${'-'.repeat(80)}\n\n`);
}

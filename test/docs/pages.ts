import { readdirSync, readFileSync } from 'node:fs';
import { packagePath } from '../../package-root.js';

const FENCED = /^ *```(\w*)[^\n]*\n(.*?)^ *```$/gms;

const markdownIn = (folder) => readdirSync(packagePath(folder)).filter((name) => name.endsWith('.md'));

/** Paths from the root. */
export const PAGES = [...markdownIn('.'), ...markdownIn('docs').map((name) => `docs/${name}`)];

export const readPage = (page) => readFileSync(packagePath(page), 'utf8');

export const proseOf = (page) => readPage(page).replace(FENCED, '');

/** Every block in this language, with its place as `page:line`. */
export const blocksOf = (language) =>
  PAGES.flatMap((page) => {
    const text = readPage(page);
    const blocks = [...text.matchAll(FENCED)].filter(([, tag]) => tag === language);
    return blocks.map(({ 2: code, index }) => ({ place: `${page}:${text.slice(0, index).split('\n').length}`, code }));
  });

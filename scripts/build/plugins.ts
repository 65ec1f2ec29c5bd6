import { readFile } from 'node:fs/promises';
import type { Plugin } from 'esbuild';

function replaceModule(name: string, filter: RegExp, contents: string): Plugin {
  return {
    name,
    setup(build) {
      build.onResolve({ filter }, () => ({ path: name, namespace: name }));
      build.onLoad({ filter: /./, namespace: name }, () => ({ contents }));
    },
  };
}

function editSource(name: string, filter: RegExp, edit: (source: string) => string): Plugin {
  return {
    name,
    setup(build) {
      build.onLoad({ filter }, async ({ path }) => ({ contents: edit(await readFile(path, 'utf8')) }));
    },
  };
}

/**
 * An SDK client describes all its operations in one file, with keys such as `{ [_xN]: … }`. A computed key might have
 * a side effect, so none of the file could be shaken out: for EC2, a megabyte. This writes the keys out.
 */
export const shakeableSdkSchemas = editSource('sdk-schemas', /dist-es[\\/]schemas[\\/]schemas_0\.js$/, (source) => {
  const constants = source.matchAll(/^const (_\w+) = ("[^"\n]*");$/gm);
  const texts = new Map(Array.from(constants, ([, name, text]) => [name, text]));
  return source.replace(/\[(_\w+)\]:/g, (key, name: string) => (texts.has(name) ? `${texts.get(name)}:` : key));
});

/** The handlers pass Lambda's credentials to every client, so the SDK's search through SSO, STS and files is dead weight. */
export const noCredentialSearch = replaceModule(
  'credential-search',
  /^@aws-sdk\/credential-provider-node$/,
  `export const defaultProvider = () => () => Promise.reject(new Error('This client was given no credentials.'));`,
);

/** dynalite loads the native LevelDB module even when it keeps its tables in memory, as it does for us. */
export const noLevelDb = replaceModule('leveldb', /^level$/, 'exports.Level = undefined;');

/** dynalite requires its actions by computed names, which esbuild finds at run time only with their extension. */
export const dynaliteActions = editSource('dynalite-actions', /[\\/]dynalite[\\/]index\.js$/, (source) =>
  source.replaceAll("/' + action)", "/' + action + '.js')"),
);

import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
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

function editSource(
  name: string,
  filter: RegExp,
  edit: (source: string, path: string) => string | Promise<string>,
): Plugin {
  return {
    name,
    setup(build) {
      build.onLoad({ filter }, async ({ path }) => ({ contents: await edit(await readFile(path, 'utf8'), path) }));
    },
  };
}

const SDK_SCHEMAS = /dist-es[\\/]schemas[\\/]schemas_0\.js$/;

/**
 * An SDK client describes all its operations in one file, with keys such as `{ [_xN]: … }`. A computed key might have
 * a side effect, so none of the file could be shaken out: for EC2, a megabyte. This writes the keys out.
 */
function withPlainKeys(source: string): string {
  const constants = source.matchAll(/^const (_\w+) = ("[^"\n]*");$/gm);
  const texts = new Map(Array.from(constants, ([, name, text]) => [name, text]));
  return source.replace(/\[(_\w+)\]:/g, (key, name: string) => (texts.has(name) ? `${texts.get(name)}:` : key));
}

/**
 * A client registers a class for every error of its service: 90 KiB in `api`. Without its class an error keeps its name,
 * message and fields, which is all that we read. Classes that tell the SDK to retry stay.
 */
async function withoutErrorClasses(source: string, path: string): Promise<string> {
  const registration = /^n\d+_registry\.registerError\(\w+\$, (\w+)\);$/gm;
  if (source.search(registration) < 0) return source;
  const classes = (await readFile(join(path, '../../models/errors.js'), 'utf8')).split('export class ');
  const retryable = classes.filter((each) => each.includes('$retryable')).map((each) => each.split(' ', 1)[0]);
  return source.replace(registration, (line, name: string) => (retryable.includes(name) ? line : ''));
}

export const shakeableSdkSchemas = editSource('sdk-schemas', SDK_SCHEMAS, withPlainKeys);

/** For the functions, whose size is paid for at every cold start. */
export const leanSdkSchemas = editSource('lean-sdk-schemas', SDK_SCHEMAS, (source, path) =>
  withoutErrorClasses(withPlainKeys(source), path),
);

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

// esbuild plugins that rewrite libraries as they are bundled, mostly to make the AWS SDK smaller. Each depends on how
// its library's source is written, which any new version may change. So a rewrite that no longer matches fails the
// build.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Plugin, PluginBuild } from 'esbuild';

const staleMessage = (name: string, reason: string): string =>
  `The rewrite "${name}" no longer matches its library: ${reason}. Update it in scripts/build/plugins.ts.`;

/** Fails the build unless the returned function is called, which a plugin does when it meets its file or module. */
function requireMatch(build: PluginBuild, name: string, filter: RegExp): () => void {
  let hasMatched = false;
  build.onEnd(({ errors }) => {
    // A build that failed for another reason may have stopped before it reached the library.
    if (hasMatched || errors.length > 0) return;
    return { errors: [{ text: staleMessage(name, `nothing in the bundle matches ${filter}`) }] };
  });
  return () => {
    hasMatched = true;
  };
}

function replaceModule(name: string, filter: RegExp, contents: string): Plugin {
  return {
    name,
    setup(build) {
      const matched = requireMatch(build, name, filter);
      build.onResolve({ filter }, () => {
        matched();
        return { path: name, namespace: name };
      });
      build.onLoad({ filter: /./, namespace: name }, () => ({ contents }));
    },
  };
}

/** When the source is not what `edit` expects, `edit` throws an error that says what it did not find. */
function editSource(
  name: string,
  filter: RegExp,
  edit: (source: string, path: string) => string | Promise<string>,
): Plugin {
  return {
    name,
    setup(build) {
      const matched = requireMatch(build, name, filter);
      build.onLoad({ filter }, async ({ path }) => {
        matched();
        try {
          return { contents: await edit(await readFile(path, 'utf8'), path) };
        } catch (error) {
          return { errors: [{ text: staleMessage(name, `in ${path}, ${(error as Error).message}`) }] };
        }
      });
    },
  };
}

const SDK_SCHEMAS = /dist-es[\\/]schemas[\\/]schemas_0\.js$/;

/**
 * An SDK client describes all its operations in one file, with keys such as `{ [_xN]: … }`. A computed key might have
 * a side effect, so esbuild keeps the unused operations too: for EC2, a megabyte. This writes each key as plain text.
 */
function withPlainKeys(source: string): string {
  const constants = source.matchAll(/^const (_\w+) = ("[^"\n]*");$/gm);
  const texts = new Map(Array.from(constants, ([, name, text]) => [name, text]));
  const edited = source.replace(/\[(_\w+)\]:/g, (_, name: string) => {
    if (!texts.has(name)) throw new Error(`the computed keys use ${name}, but no line reads: const ${name} = "…";`);
    return `${texts.get(name)}:`;
  });
  if (edited === source) throw new Error('there are no computed keys such as [_xN]');
  return edited;
}

/**
 * A client registers a class for every error of its service: 90 KiB in the `api` function. Without its class an error
 * keeps its name, message and fields, which is all that we read. Classes that tell the SDK to retry stay.
 */
async function withoutErrorClasses(source: string, path: string): Promise<string> {
  // EC2 has no class for each error, only the base class that every client keeps.
  if (path.includes('client-ec2') && !source.includes('models/errors')) return source;

  const registration = /^n\d+_registry\.registerError\(\w+\$, (\w+)\);$/gm;
  const registered = Array.from(source.matchAll(registration), ([, name = '']) => name);
  const declarations = (await readFile(join(path, '../../models/errors.js'), 'utf8')).split('export class ').slice(1);
  const classes = new Map(declarations.map((each) => [each.split(' ', 1)[0], each]));
  const undeclared = registered.find((name) => !classes.has(name));
  if (undeclared) throw new Error(`${undeclared} is registered, but models/errors.js has no "export class" for it`);
  if (registered.length === 0 || registered.length < classes.size) {
    throw new Error(`some error classes have no line such as: n0_registry.registerError(Name$, Name);`);
  }

  const retryable = registered.filter((name) => classes.get(name)?.includes('$retryable'));
  // Most services have no retryable class. DynamoDB has one, so finding none there means that the marker has changed.
  if (path.includes('client-dynamodb') && retryable.length === 0) throw new Error('no error class has $retryable');
  return source.replace(registration, (line, name: string) => (retryable.includes(name) ? line : ''));
}

export const shakeableSdkSchemas = editSource('sdk-schemas', SDK_SCHEMAS, withPlainKeys);

/** For the functions, whose size is paid for at every cold start. */
export const leanSdkSchemas = editSource('lean-sdk-schemas', SDK_SCHEMAS, (source, path) =>
  withoutErrorClasses(withPlainKeys(source), path),
);

/**
 * The handlers pass Lambda's credentials to every client, so they never need the SDK's search of SSO, STS and files.
 */
export const noCredentialSearch = replaceModule(
  'credential-search',
  /^@aws-sdk\/credential-provider-node$/,
  `export const defaultProvider = () => () => Promise.reject(new Error('This client was given no credentials.'));`,
);

/** dynalite loads the native LevelDB module even when it keeps its tables in memory, as it does for us. */
export const noLevelDb = replaceModule('leveldb', /^level$/, 'exports.Level = undefined;');

/** dynalite requires its actions by computed names, which esbuild finds at run time only with their extension. */
export const dynaliteActions = editSource('dynalite-actions', /[\\/]dynalite[\\/]index\.js$/, (source) => {
  const edited = source.replaceAll("/' + action)", "/' + action + '.js')");
  if (edited === source) throw new Error("there is no require('./actions/' + action)");
  return edited;
});

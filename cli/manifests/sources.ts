import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { printable } from '../../functions/core/util/parsed.js';
import { ManifestError } from './error.js';
import { MAX_INPUT_BYTES, MIB } from './limits.js';

export interface SourceFile {
  /** The file's name as messages show it. */
  name: string;
  bytes: Buffer;
}

export type Stdin = AsyncIterable<Uint8Array | string>;

/** We skip hidden files, because editors' lock files and macOS's resource forks can have these extensions too. */
const MANIFEST_FILE = /^[^.].*\.(ya?ml|json)$/is;

const REASONS: Record<string, string> = {
  ENOENT: 'There is no such file or directory.',
  ENOTDIR: 'There is no such file or directory.',
  EACCES: 'You have no permission to read it.',
};

async function explained<T>(path: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof ManifestError) throw error;
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new ManifestError([printable(`${path}: ${REASONS[code] ?? `It cannot be read: ${message}`}`)]);
  }
}

const isDirectory = async (path: string): Promise<boolean> => (await explained(path, stat(path))).isDirectory();

async function filesOf(source: string): Promise<string[]> {
  if (source === '-' || !(await isDirectory(source))) return [source];
  const names = await explained(source, readdir(source));
  const files: string[] = [];
  for (const name of names.filter((each) => MANIFEST_FILE.test(each)).sort()) {
    if (!(await isDirectory(join(source, name)))) files.push(join(source, name));
  }
  if (files.length > 0) return files;
  throw new ManifestError([`${printable(source)}: It has no .yaml, .yml or .json file. Subdirectories are not read.`]);
}

// We check the size after each chunk, because a pipe has no size to ask for and may never end.
async function readUpTo(name: string, stream: Stdin, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    const buffer = Buffer.from(chunk);
    bytes += buffer.length;
    if (bytes > maxBytes) {
      throw new ManifestError([`${name}: The input is larger than ${MAX_INPUT_BYTES / MIB} MiB. Apply it in parts.`]);
    }
    chunks.push(buffer);
  }
  return Buffer.concat(chunks);
}

/** Each source is a file, a directory or `-`. */
export async function loadSources(sources: string[], stdin?: Stdin): Promise<SourceFile[]> {
  const paths = new Set<string>();
  for (const source of sources) for (const path of await filesOf(source)) paths.add(path);

  const files: SourceFile[] = [];
  let bytesLeft = MAX_INPUT_BYTES;
  for (const path of paths) {
    const name = path === '-' ? '<stdin>' : printable(path);
    const stream = path === '-' ? (stdin ?? process.stdin) : createReadStream(path);
    const bytes = await explained(name, readUpTo(name, stream, bytesLeft));
    bytesLeft -= bytes.length;
    files.push({ name, bytes });
  }
  return files;
}

import { ManifestError } from './error.js';
import type { SourceFile } from './sources.js';

/** A manifest starts with ASCII, so without a byte order mark the place of its first zero byte tells. */
function encodingOf([first, second]: Buffer): 'utf-8' | 'utf-16le' | 'utf-16be' {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== undefined)) return 'utf-16be';
  return 'utf-8';
}

/** Gives the line, counted from 1, of an offset in `text`. */
export function lineFinder(text: string): (offset: number) => number {
  let starts: number[] | undefined;
  return (offset) => {
    if (!starts) {
      starts = [0];
      for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) starts.push(at + 1);
    }
    let [low, high] = [0, starts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle;
      else high = middle;
    }
    return low + 1;
  };
}

function isValid(bytes: Buffer, encoding: string): boolean {
  try {
    new TextDecoder(encoding, { fatal: true }).decode(bytes);
    return true;
  } catch {
    return false;
  }
}

/** The file's text, ready for a YAML parser. Every line keeps its number. */
export function decode({ name, bytes }: SourceFile): string {
  const encoding = encodingOf(bytes);
  const text = new TextDecoder(encoding)
    .decode(bytes)
    .replace(/\r\r?\n|\r/g, '\n')
    // Joining files with cat leaves their byte order marks in the middle.
    .replace(/^\ufeff+/gm, '');

  const refuseAt = (offset: number, message: string): void => {
    if (offset >= 0) throw new ManifestError([`${name}:${lineFinder(text)(offset)}: ${message}`]);
  };
  refuseAt(text.indexOf('\0'), 'This is not text in UTF-8 or UTF-16, or it mixes the two. Save it as UTF-8.');
  // Guessing a code page would put the wrong letters into tags.
  if (!isValid(bytes, encoding)) {
    const why = `This line is not valid ${encoding.toUpperCase()}; the file may be in Windows-1252, or cut short.`;
    refuseAt(text.indexOf('\ufffd'), `${why} Save it as UTF-8.`);
  }
  refuseAt(
    text.search(/^ *[\u00a0\u2000-\u200b\u202f\u3000]/m),
    'This line is indented with a no-break or other special space, as text from a web page can be. Use plain spaces.',
  );

  // jq and JSON Lines put objects one after another. To YAML those are documents once a marker starts their line.
  return text.trimStart().startsWith('{') ? text.replace(/(\}\s*\n)(?=\{)/g, '$1--- ') : text;
}

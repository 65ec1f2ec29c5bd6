import { LineCounter } from 'yaml';
import { decodeText } from '../text.js';
import { ManifestError } from './error.js';
import type { SourceFile } from './sources.js';

export interface ManifestText {
  /** Ready for the YAML parser. Every line has the number that it has in the file. */
  text: string;
  /** `file:line`, for an offset in `text`. */
  place(offset: number): string;
}

const SPECIAL_INDENT = /^ *[\u00a0\u2000-\u200b\u202f\u3000]/m;

/** jq and JSON Lines print objects one after another. YAML reads those as documents once `---` precedes each. */
const separateJsonObjects = (text: string): string =>
  text.trimStart().startsWith('{') ? text.replace(/(\}\s*\n)(?=\{)/g, '$1--- ') : text;

/** We count the lines ourselves, because the parser stops at the first error and a message may point past that. */
function countLines(text: string): LineCounter {
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
  return lines;
}

/** Throws a `ManifestError` if the file is not text, or is indented with spaces that YAML takes for letters. */
export function readText({ name, bytes }: SourceFile): ManifestText {
  const decoded = decodeText(name, bytes);
  if (!decoded.ok) throw new ManifestError([decoded.message]);
  // Joining files with cat leaves their byte order marks in the middle.
  const text = separateJsonObjects(decoded.value.replace(/^\ufeff+/gm, ''));

  let lines: LineCounter | undefined;
  const place = (offset: number): string => {
    lines ??= countLines(text);
    return `${name}:${lines.linePos(offset).line}`;
  };

  const indentAt = text.search(SPECIAL_INDENT);
  if (indentAt >= 0) {
    const cause = 'This line is indented with a no-break or other special space, as text from a web page can be.';
    throw new ManifestError([`${place(indentAt)}: ${cause} Use plain spaces.`]);
  }
  return { text, place };
}

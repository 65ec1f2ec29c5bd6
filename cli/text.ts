// Turns the bytes of a file or a pipe into text. Manifests and lists of volume ids are both read through here.
import { isUtf8 } from 'node:buffer';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { accept, type Parsed, refuse } from '../functions/core/util/parsed.js';

/** What the decoder writes in place of bytes that are not valid. */
const REPLACEMENT_CHARACTER = '\ufffd';

const HAS_ZERO_BYTES =
  'This line has zero bytes in it. The file may be UTF-16 with no byte order mark, or one that mixes UTF-8 and UTF-16.';
const HAS_INVALID_BYTES =
  'This line is not valid UTF-8 or UTF-16. The file may be in Windows-1252 (Latin-1), or cut short.';

/** Whether the decoder replaced nothing. A valid file may hold a replacement character of its own. */
function isLossless(bytes: Buffer, text: string): boolean {
  const asUtf16 = Buffer.from(`\ufeff${text}`, 'utf16le');
  return isUtf8(bytes) || bytes.equals(asUtf16) || bytes.equals(asUtf16.swap16());
}

/**
 * Reads UTF-8, or UTF-16 that starts with a byte order mark, and ends every line with \n. Any other encoding is refused
 * as `name:line: cause and fix`, because a wrong guess would put the wrong letters into tags.
 */
export function decodeText(name: string, bytes: Buffer): Parsed<string> {
  // This is "decode" of the WHATWG Encoding Standard: the byte order mark chooses the encoding, and is dropped.
  const decoded = legacyHookDecode(bytes);
  const text = decoded.replace(/\r\r?\n|\r/g, '\n');

  const refuseAt = (character: string, cause: string) => {
    const line = text.slice(0, text.indexOf(character)).split('\n').length;
    return refuse(`${name}:${line}: ${cause} Save it as UTF-8.`);
  };
  if (text.includes('\0')) return refuseAt('\0', HAS_ZERO_BYTES);
  if (text.includes(REPLACEMENT_CHARACTER) && !isLossless(bytes, decoded)) {
    return refuseAt(REPLACEMENT_CHARACTER, HAS_INVALID_BYTES);
  }
  return accept(text);
}

import { describe, expect, it } from 'vitest';
import { page, standIn } from '../cli/stand-in.js';

const IDS = ['vol-0a1b2c3d4e5f60718', 'vol-0f1e2d3c4b5a69788'];
const LINES = `${IDS.join('\r\n')}\r\n`;
const utf16 = (text) => Buffer.from(text, 'utf16le');

async function destroy(input) {
  const { ebsctl, requests } = await standIn({ destroy: () => page() });
  const result = await ebsctl('destroy - --dry-run', { input });
  return { ...result, sent: requests.flatMap(({ volumeIds }) => volumeIds) };
}

describe('volume ids piped to destroy', () => {
  it.each([
    ['UTF-8', Buffer.from(LINES)],
    ['UTF-8 with a byte order mark', Buffer.from(`\ufeff${LINES}`)],
    ['UTF-16 from PowerShell', utf16(`\ufeff${LINES}`)],
    ['UTF-16, big-endian', utf16(`\ufeff${LINES}`).swap16()],
  ])('are read from %s', async (_, input) => expect(await destroy(input)).toMatchObject({ code: 0, sent: IDS }));

  it.each([
    ['Latin-1', Buffer.from(`${LINES}é`, 'latin1'), /<stdin>:3: .*Windows-1252.*Save it as UTF-8/],
    ['UTF-16 with no byte order mark', utf16(LINES), /<stdin>:1: .*no byte order mark.*Save it as UTF-8/],
  ])('are refused in %s, with the cause', async (_, input, cause) => {
    expect(await destroy(input)).toMatchObject({ code: 2, sent: [], stderr: expect.stringMatching(cause) });
  });
});

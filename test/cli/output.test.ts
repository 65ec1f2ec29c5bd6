import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { packagePath } from '../../package-root.js';
import { ebsctl, lambdaError, manifest, page, refusal, standIn, volume } from './stand-in.js';

const HOSTILE = 'a\u001b[2Jb\u009b1mc\rd\u202ee\u007f';
const OBEYED = /(?!\n)[\p{Cc}\u202e]/u;

describe('get', () => {
  const records = { get: ({ name }) => volume(name), list: () => page(volume('b-10'), volume('b-2')) };

  it.each(['data', 'volumes data', 'pvc/data'])('prints the record itself for "%s"', async (words) => {
    const { ebsctl } = await standIn(records);
    expect(JSON.parse((await ebsctl(`get ${words} -o json`)).stdout)).toEqual(volume('data'));
  });

  it('prints a list as items, in natural order', async () => {
    const { ebsctl } = await standIn(records);
    expect(JSON.parse((await ebsctl('get volumes -o json')).stdout)).toEqual(page(volume('b-2'), volume('b-10')));
  });

  it('does not call a volume Ready on a status that is older than its spec', async () => {
    const { ebsctl } = await standIn({ get: () => volume('data', {}, { generation: 2 }) });
    expect((await ebsctl('get data')).stdout).toMatch(/data +Updating/);
  });

  it.each([
    ['Creating', false],
    ['GracePeriod', false],
    ['InTrash', false],
    ['Paused', false],
    ['DailyLimit', true],
    ['CallFailed', true],
  ])('speaks of a next try for %s: %s', async (reason, speaks) => {
    const nextAttemptAt = new Date(Date.now() + 3_600_000).toISOString();
    const { ebsctl } = await standIn({ get: () => volume('data', { phase: 'Pending', reason, nextAttemptAt }) });
    expect((await ebsctl('get data')).stdout.includes('Next try')).toBe(speaks);
  });

  it('fails when one of several names is missing', async () => {
    const { ebsctl } = await standIn(records);
    expect(await ebsctl('get b-2 b-10 c')).toMatchObject({ code: 1, stderr: 'Not found: volume/c.\n' });
  });

  it('uses colour only on a terminal, and not with NO_COLOR', async () => {
    const { ebsctl } = await standIn(records);
    const coloured = async (isTTY, env) =>
      (await ebsctl('get', { isTTY, env: { TERM: 'xterm', NO_COLOR: '', ...env } })).stdout.includes('\u001b');
    expect([await coloured(true), await coloured(false), await coloured(true, { NO_COLOR: '1' })]).toEqual([
      true,
      false,
      false,
    ]);
  });
});

describe("other people's text", () => {
  const hostile = volume(
    'data',
    {
      phase: 'Pending',
      message: HOSTILE,
      warnings: [HOSTILE],
      history: [{ at: '2030-01-01', reason: 'X', message: HOSTILE }],
    },
    { labels: { note: HOSTILE } },
    { tags: { [HOSTILE]: HOSTILE, order: 'a\u202eb' } },
  );

  it.each([
    'get data -o wide',
    'get data -o json',
    'get data -o yaml',
    'describe data',
    'wait data --timeout 0',
    'retry data',
  ])('cannot steer the terminal through "%s"', async (line) => {
    const { ebsctl } = await standIn({
      get: () => hostile,
      list: () => page(hostile),
      retry: () => refusal('Refused', HOSTILE),
    });
    const { stdout, stderr } = await ebsctl(line);
    expect(stdout + stderr).toContain('[2Jb');
    expect(stdout + stderr).not.toMatch(OBEYED);
  });

  it.each(['json', 'yaml'])('reads back unchanged from %s', async (format) => {
    const { ebsctl } = await standIn({ get: () => hostile });
    expect(parse((await ebsctl(`get data -o ${format}`)).stdout)).toEqual(hostile);
  });
});

describe('diff', () => {
  const input = JSON.stringify(manifest('data', { size: '200G' }));
  const answering = (item) =>
    standIn({ apply: () => ({ items: [{ kind: 'Volume', name: 'data', ...item }], warnings: [] }) });

  it('exits with 1 and shows the fields that differ, storing nothing', async () => {
    const before = manifest('data', { size: '10Gi', type: 'gp3' });
    const after = manifest('data', { size: '187Gi', type: 'gp3' });
    const { ebsctl, requests } = await answering({ change: 'configured', before, after });
    expect(await ebsctl('diff -f -', { input })).toMatchObject({
      code: 1,
      stdout: 'volume/data would be configured\n- spec.size: 10Gi\n+ spec.size: 187Gi\n',
    });
    expect(requests.filter(({ dryRun }) => !dryRun)).toEqual([]);
  });

  it('exits with 0 when nothing differs, and 2 on an error', async () => {
    const { ebsctl } = await answering({ change: 'unchanged' });
    expect(await ebsctl('diff -f -', { input })).toMatchObject({ code: 0, stdout: '' });
    expect(await ebsctl('diff -f -', { input: 'kind: [' })).toMatchObject({ code: 2, stdout: '' });
  });
});

describe('a setup that is missing something', () => {
  async function spawned(args, env, onStart = () => {}) {
    const child = spawn(process.execPath, ['--import', 'tsx', packagePath('cli', 'main.ts'), ...args], { env });
    onStart(child);
    const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
    return { code, stderr };
  }

  it.each([
    ['AWS_REGION', /^No AWS region is set: .*AWS_REGION\.\n$/],
    ['AWS_ACCESS_KEY_ID', /^No AWS credentials were found: .*--profile.*\.\n$/],
  ])('gets one sentence without %s', async (name, sentence) => {
    expect(await spawned(['get'], { ...process.env, [name]: undefined })).toEqual({
      code: 1,
      stderr: expect.stringMatching(sentence),
    });
  });

  it('gets one sentence with no deployment', async () => {
    const { ebsctl } = await standIn({ list: () => lambdaError(404, 'ResourceNotFoundException') });
    expect((await ebsctl('get --deployment blue')).stderr).toMatch(
      /^There is no deployment "blue" in us-east-1: .*\.\n$/,
    );
  });

  it('gets one sentence when nothing listens', async () => {
    expect((await ebsctl('get')).stderr).toMatch(/^Cannot reach AWS .*AWS_ENDPOINT_URL\.\n$/);
  });

  it('ends a watch quietly when its pipe is closed', async () => {
    const { env } = await standIn({ list: () => page(volume('data')) });
    expect(await spawned(['get', '--watch'], env, (child) => child.stdout.destroy())).toEqual({ code: 0, stderr: '' });
  });
});

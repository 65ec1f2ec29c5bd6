import { spawnSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import {
  fromParameters,
  MOUNT_OPTION_PATTERN,
  mountPathProblem,
  OWNER_PATTERN,
  SERVICE_PATTERN,
  toParameters,
} from '../../functions/core/host/parameters.js';
import type { HostRequest, MountRequest } from '../../functions/core/host/protocol.js';
import { parseReports } from '../../functions/core/host/reports.js';
import { hostDocumentContent } from '../../infra/host-document.js';

const volume = { volumeId: 'vol-0123456789abcdef0', device: '/dev/sdf' };
const fence = { sequence: 1_893_456_000_000, deadline: 1_893_456_300_000 };
const lists = { options: [], services: [], alsoNeeds: [] };
const mount: MountRequest = { operation: 'mount', ...volume, path: '/data', ...lists, format: 'never', check: false };
const document = hostDocumentContent();

describe('the document', () => {
  it("fits in SSM's 64 KB, even when indented", () => {
    expect(Buffer.byteLength(JSON.stringify(document, null, 2))).toBeLessThan(64_000);
  });

  it.each([
    ['an agent that sets no variables', '', {}, 'Update the agent to 3.3.2746.0'],
    ['Bash 4', 'bash() { return 1; }', { SSM_deadline: '1' }, 'Bash 5'],
  ])('names %s as the cause, before it runs anything', (_, before, env, cause) => {
    const checks = document.mainSteps[0].inputs.runCommand.filter((line) => !/^(program=|exec )/.test(line));
    const { stdout, status } = spawnSync('/bin/sh', ['-c', [before, ...checks].join('\n')], { env, encoding: 'utf8' });
    expect(parseReports(stdout)).toMatchObject([{ reason: 'HostTooOld', message: expect.stringContaining(cause) }]);
    expect(status).toBe(1);
  });

  it('has no place where SSM would paste a value', () => {
    expect(document.mainSteps[0].inputs.runCommand.join('\n')).not.toContain('{{');
    for (const parameter of Object.values(document.parameters)) expect(parameter.interpolationType).toBe('ENV_VAR');
  });

  it('has anchored patterns, in the syntax that Java, Go and POSIX share, which allow their defaults', () => {
    for (const { allowedPattern, default: fallback } of Object.values(document.parameters)) {
      expect(allowedPattern).toMatch(/^\^.*\$$/);
      expect(allowedPattern).not.toMatch(/\\|\(\?|[*+?}][?+]|&&|\[\[/);
      if (fallback) expect(fallback).toMatch(new RegExp(allowedPattern));
    }
  });
});

describe('parameters', () => {
  it.each<HostRequest>([
    mount,
    {
      ...mount,
      fsType: 'xfs',
      options: ['noatime', 'logbsize=256k'],
      owner: 'postgres:1000',
      services: ['postgresql@15-main', 'backup.timer'],
      alsoNeeds: [{ service: 'backup.timer', path: '/var/lib/wal-archive' }],
      format: 'ifZeroed',
      check: true,
      member: { set: 'db', ordinal: 0 },
    },
    { operation: 'unmount', ...volume },
    { operation: 'grow', ...volume, device: '/dev/sda1', sizeGiB: 65_536 },
    { operation: 'cutover', ...volume, successorId: 'vol-0badcafe', successorDevice: '/dev/xvdaa' },
  ])('carry a request to $operation unchanged', (request) => {
    expect(fromParameters(toParameters(request, fence))).toEqual({ request, fence });
  });

  it('are refused when one is missing or not allowed', () => {
    const { path, ...others } = toParameters(mount, fence);
    expect(() => fromParameters(others)).toThrow('path is missing');
    expect(() => fromParameters({ ...others, path: [`${path}\n`] })).toThrow('does not allow');
  });

  it.each(['/data', '/var/lib/postgresql/16', '/home/app/.cache', '/etcd', '/var/log/kafka'])('allow %s', (path) => {
    expect(mountPathProblem(path)).toBeUndefined();
  });

  it.each([
    ['data', 'absolute'],
    ['/data/../etc', '".."'],
    ['/', 'system directory'],
    ['/etc/app', 'system directory'],
    ['/var/lib', 'system directory'],
    ['//etc', 'single slashes'],
    ['/var/', 'no slash at the end'],
    ['/my data', 'only letters'],
    [`/${'a-'.repeat(41)}`, 'at most 200'],
  ])('refuse the path %s', (path, why) => {
    expect(mountPathProblem(path)).toContain(why);
  });

  it('refuse options, owners and services that would mean more than they seem to', () => {
    for (const option of ['bind', 'remount', 'noatime,loop', 'x-systemd.requires=a', 'logdev=/dev/sda', 'data=a b'])
      expect(option).not.toMatch(MOUNT_OPTION_PATTERN);
    for (const owner of ['-R', 'a:b:c', 'a:', 'a b']) expect(owner).not.toMatch(OWNER_PATTERN);
    for (const service of ['--all', 'a*', '../a', 'a,b', 'a\n']) expect(service).not.toMatch(SERVICE_PATTERN);
  });
});

describe('reports', () => {
  const { volumeId } = volume;
  const parse = (...lines: unknown[]) => parseReports(lines.map((line) => JSON.stringify(line)).join('\n'));

  it('are picked out from other output, and from a last line that was cut short', () => {
    const report = { volumeId, ok: true, stage: 'copying', percent: 12 };
    expect(parseReports(`Welcome!\n${JSON.stringify(report)}\r\n{"volumeId":"vol-`)).toEqual([report]);
  });

  it('are ignored unless well formed', () => {
    const malformed = [
      { ok: 'true' },
      { ok: true, volumeId: 'data' },
      { ok: true, stage: 'done' },
      { ok: true, percent: 101 },
      { ok: true, filesystem: { fsType: 'ext4', sizeBytes: -1 } },
      { ok: false, reason: 'toString', message: '' },
      { ok: false, reason: 'MountBusy' },
    ];
    expect(parse(null, 7, ...malformed.map((fields) => ({ volumeId, ...fields })))).toEqual([]);
  });

  it('carry no control characters to a terminal', () => {
    const report = { volumeId, ok: false, reason: 'MountBusy' };
    expect(parse({ ...report, message: 'a\u001b[2Jb' })).toEqual([{ ...report, message: 'a [2Jb' }]);
  });
});

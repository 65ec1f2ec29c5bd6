import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { backupSource } from '../../infra/backup-document.js';
import { hostSource } from '../../infra/host-document.js';
import { packagePath } from '../../package-root.js';

const CLEAN = { status: 0, stdout: '' };
const shellcheck = (words: string[], input?: string) => spawnSync('shellcheck', words, { input, encoding: 'utf8' });

it('finds nothing in the program that the document runs', () => {
  expect(shellcheck(['--norc', '--shell=bash', '-'], hostSource())).toMatchObject(CLEAN);
});

it('finds nothing in the program that the backup document runs', () => {
  // The functions that it borrows set a few variables that only the host document reads.
  expect(shellcheck(['--norc', '--shell=bash', '--exclude=SC2034', '-'], backupSource())).toMatchObject(CLEAN);
});

it('finds nothing in any script by itself', () => {
  const folders = [
    packagePath('functions', 'host'),
    packagePath('functions', 'host', 'backup'),
    packagePath('test', 'host', 'guest'),
  ];
  const files = folders.flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  const scripts = [...files.filter((file) => file.endsWith('.sh')), packagePath('scripts', 'install-host-tools.sh')];

  expect(shellcheck(scripts)).toMatchObject(CLEAN);
});

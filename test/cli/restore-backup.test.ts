import { expect, it } from 'vitest';
import { page, standIn, volume } from './stand-in.js';

const item = (name, takenAt, replaces) => ({
  name,
  backup: 'b',
  takenAt,
  replaces,
  volume: volume(name, replaces && { migration: { type: 'restore', stage: 'Creating' } }),
  message: `Restoring ${name}.`,
});
const LIVE = [item('data', '2030-01-01T02:00:00.400Z', 'vol-1'), item('wal', '2030-01-01T01:00:00.000Z', 'vol-2')];

/** `stored` are the restores that were not previews. */
async function deployment(answer = {}, ...listed) {
  const { ebsctl, requests } = await standIn({
    restoreBackup: () => ({ items: LIVE, ...answer }),
    restore: () => ({ message: 'Restoring data.' }),
    list: () => page(...listed),
  });
  return { ebsctl, requests, stored: () => requests.filter(({ op, dryRun }) => op !== 'list' && !dryRun) };
}

it.each([
  ['NOW', 'now'],
  ['2h', '2h'],
  ['90 minutes ago', '1h30m'],
  ['2030-01-01T02:00:00.400Z', '2030-01-01T02:00:00.400Z'],
  ['2030-01-01 02:00 UTC', '2030-01-01T02:00:00Z'],
  ['2030-01-01 03:00:00 +0100', '2030-01-01T03:00:00+01:00'],
  ['2030-01-01 00:30:00-05', '2030-01-01T00:30:00-05:00'],
])('sends --at %s as %s, and changes nothing in a dry run', async (written, at) => {
  const { ebsctl, requests } = await deployment({ needsConfirm: true });
  const { code, stdout } = await ebsctl(['restore', 'data', 'wal', '--dry-run', '--at', written]);
  expect([code, stdout]).toEqual([0, 'backup/b: Restoring data.\nbackup/b: Restoring wal.\n']);
  expect(requests).toEqual([{ op: 'restoreBackup', names: ['data', 'wal'], at, dryRun: true }]);
});

it('changes nothing in a dry run of a restore from the trash', async () => {
  const { ebsctl, requests } = await deployment();
  expect((await ebsctl('restore data --dry-run')).stdout).toBe('Restoring data.\n');
  expect(requests).toEqual([{ op: 'restore', name: 'data', dryRun: true }]);
});

it('asks on a terminal, and then restores the backups that it showed rather than newer ones', async () => {
  const { ebsctl, stored } = await deployment();
  const declined = await ebsctl('restore -l app=db --at now', { isTTY: true, input: 'n\n' });
  expect(declined.stderr).toContain(
    'Restoring wal.\nReplace the data of volume/data (vol-1), volume/wal (vol-2)? [y/N]',
  );
  expect([declined.code, stored()]).toEqual([1, []]);

  await ebsctl('restore -l app=db --at now', { isTTY: true, input: 'y\n' });
  expect(stored()).toEqual([{ op: 'restoreBackup', labels: { app: 'db' }, at: '2030-01-01T02:00:00.400Z' }]);
});

it('goes ahead off a terminal, and prints each warning once', async () => {
  const { ebsctl, stored } = await deployment({ warnings: ['Its drill failed.'] });
  expect(await ebsctl('restore --backup backup/b')).toMatchObject({ code: 0, stderr: 'Warning: Its drill failed.\n' });
  expect(stored()).toEqual([{ op: 'restoreBackup', backup: 'b' }]);
});

it('needs --yes off a terminal when the API wants a confirmation', async () => {
  const { ebsctl, stored } = await deployment({ needsConfirm: true });
  expect([(await ebsctl('restore --backup b')).code, stored()]).toEqual([2, []]);
  await ebsctl('restore --backup b --yes');
  expect(stored()).toMatchObject([{ confirm: true }]);
});

it('asks nothing when no volume is replaced', async () => {
  const { ebsctl, stored } = await deployment({ items: [item('copy', '2030-01-01T02:00:00Z')] });
  expect(await ebsctl('restore --backup b --as copy --zone us-east-1b', { isTTY: true })).toMatchObject({
    code: 0,
    stderr: '',
  });
  expect(stored()).toEqual([{ op: 'restoreBackup', backup: 'b', as: 'copy', zone: 'us-east-1b' }]);
});

it('with --wait, fails if any volume did not switch, although that volume is Ready', async () => {
  const ended = (name, result) => volume(name, { lastMigration: { type: 'restore', result, message: `${result}.` } });
  const { ebsctl } = await deployment({}, ended('data', 'Done'), ended('wal', 'Cancelled'));
  expect(await ebsctl('restore --backup b --wait')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('volume/wal will not be restored.'),
  });
});

import { describe, expect, it } from 'vitest';
import { backup, inTurn, lostReply, manifest, page, refusal, standIn, volume } from './stand-in.js';

const date = '2030-01-02T12:00:00Z';
const drill = {
  backup: 'b',
  result: 'Failed',
  finishedAt: '2030-01-02T09:00:00Z',
  seconds: 95,
  message: 'fsck failed.',
};

describe('ebsctl backup', () => {
  it('repeats a request whose reply was lost, with the same id', async () => {
    const { ebsctl, requests } = await standIn({ backup: inTurn(lostReply, page(backup('b'))) });
    const { code, stdout } = await ebsctl('backup -l app=db --keep-for 2w --consistency filesystem');
    expect([code, stdout]).toEqual([0, 'backup/b requested (data)\n']);
    const sent = { op: 'backup', labels: { app: 'db' }, keepFor: '14d', consistency: 'Filesystem' };
    expect(requests).toEqual([{ ...sent, requestId: expect.any(String) }, requests[0]]);
  });

  it.each([1, 11])('with --wait, shows the warnings of %i backups', async (total) => {
    const backups = Array.from({ length: total }, (_, n) => backup(`b${n}`, { warnings: ['The freeze failed.'] }));
    const { ebsctl } = await standIn({ backup: () => page(...backups), list: () => page(...backups) });
    const { code, stdout, stderr } = await ebsctl('backup -l app=db --wait');
    expect(code).toBe(0);
    expect(stdout).toContain(total === 1 ? 'backup/b0 ready (Crash consistency, snap-1)' : '11 of 11 ready');
    expect(stderr.match(/^Warning: .*The freeze failed\.$/gm)).toHaveLength(total);
  });

  it('with --wait, fails with the cause when the backup fails', async () => {
    const { ebsctl } = await standIn({
      backup: () => page(backup('b', { phase: 'Pending' })),
      list: () => page(backup('b', { phase: 'Failed', message: 'EC2 could not complete snap-1.' })),
    });
    expect(await ebsctl('backup data --wait')).toMatchObject({ code: 1, stderr: expect.stringContaining('snap-1') });
  });
});

describe('ebsctl get', () => {
  it('lists backups oldest first, with a time that is not before the backup', async () => {
    const items = [
      backup('a', { takenAt: '2030-01-02T02:00:00.400Z', policy: 'nightly', drill, warnings: ['The freeze failed.'] }),
      backup('b', { takenAt: '2030-01-01T02:00:00.000Z', region: 'us-west-2', expiresAt: '2030-01-09T12:00:00Z' }),
    ];
    const { ebsctl } = await standIn({ list: ({ kind }) => (kind === 'Backup' ? { items } : page()) }, { date });
    const [, first, second] = (await ebsctl('get backups')).stdout.split('\n');
    expect(first).toMatch(/^b +Ready +2030-01-01T02:00:00Z +data +Crash +us-west-2 +- +- +in 7d/);
    expect(second).toMatch(/^a +Ready +2030-01-02T02:00:01Z .* nightly +Failed 3h ago +by policy .*The freeze failed/);
  });

  it("shows a policy's problem although the policy is Ready", async () => {
    const problems = ['data is late.', 'wal is late.'].map((message) => ({ reason: 'BackupLate', message }));
    const status = { selected: 2, nextRunAt: '2030-01-03T02:00:00Z', lastDrill: drill, problems };
    const policy = { ...volume('nightly', status), kind: 'BackupPolicy', spec: { schedule: '0 2 * * *', keep: {} } };
    const { ebsctl } = await standIn(
      { list: ({ kind }) => (kind === 'BackupPolicy' ? page(policy) : page()), get: () => policy },
      { date },
    );
    expect((await ebsctl('get backuppolicies')).stdout).toMatch(
      /nightly +Ready +0 2 \* \* \* +2 +- +Failed 3h ago +in 14h .*data is late\. \(and 1 more\)/,
    );
    expect((await ebsctl('describe backuppolicy/nightly')).stdout).toMatch(/Problem +BackupLate: wal is late\./);
  });
});

describe('ebsctl describe of a volume', () => {
  const described = async (answer) =>
    (await standIn({ get: () => volume('data'), backupsOf: () => answer }, { date })).ebsctl('describe data');

  it('shows the last backup, and the last drill that passed beside one that failed', async () => {
    const { stdout } = await described({
      policies: ['nightly'],
      count: 3,
      lastBackup: backup('b', { takenAt: '2030-01-02T02:00:00.000Z' }),
      lastDrill: drill,
      lastPassedDrill: { ...drill, backup: 'a', result: 'Passed' },
    });
    expect(stdout).toMatch(/Backups +3, selected by nightly\nLast backup +b, 2030-01-02T02:00:00Z \(10h ago\), Crash/);
    expect(stdout).toMatch(/Last drill +Failed 3h ago, on b, and took 1m35s\n +fsck failed\.\nLast good drill +Passed/);
  });

  it('works against a deployment that has no backups yet', async () => {
    const { code, stdout, stderr } = await described(refusal('Invalid', 'op: "backupsOf" is not an operation.'));
    expect([code, stderr]).toEqual([0, '']);
    expect(stdout).toMatch(/^Name +volume\/data/);
    expect(stdout).not.toMatch(/backup/i);
  });

  it('says so when the backups cannot be read', async () => {
    const { code, stdout } = await described(refusal('Damaged', 'A row is damaged.'));
    expect([code, stdout]).toEqual([0, expect.stringContaining('They could not be read. A row is damaged.')]);
  });
});

it.each([
  ['diff', 1, 'would remove'],
  ['apply', 0, 'removes'],
])('%s lists the backups that an edit of keep removes', async (command, code, verb) => {
  const applied = { kind: 'BackupPolicy', name: 'nightly', change: 'configured', removes: ['n-1', 'n-2'] };
  const { ebsctl } = await standIn({ apply: () => ({ items: [applied], warnings: [] }), status: () => ({}) });
  const spec = { selector: { names: ['data'] }, schedule: '0 2 * * *', keep: { last: 1 } };
  expect(
    await ebsctl(`${command} -f -`, { input: JSON.stringify(manifest('nightly', spec, 'BackupPolicy')) }),
  ).toMatchObject({
    code,
    stdout: expect.stringContaining(`This ${verb} 2 backups:\n  backup/n-1\n  backup/n-2\n`),
  });
});

describe('a volume that is named like a new kind', () => {
  async function deployment(records, isOld = false) {
    const matching = ({ kind, names }) =>
      records.filter((each) => each.kind === kind && (names?.includes(each.metadata.name) ?? true));
    return standIn({
      list: (request) =>
        isOld && request.kind !== 'Volume' ? refusal('Invalid', 'kind: Not known.') : page(...matching(request)),
      get: ({ kind, name }) => matching({ kind, names: [name] })[0],
      delete: ({ kind, name }) => ({ kind, name, change: 'deleting' }),
      deleteMany: ({ kind, names }) => page(...names.map((name) => ({ kind, name, change: 'deleting' }))),
    });
  }

  it.each(['backup', 'backups', 'backuppolicy', 'backuppolicies'])('keeps the name %s', async (name) => {
    const { ebsctl } = await deployment([volume(name), volume('logs')], true);
    expect(JSON.parse((await ebsctl(`get ${name} -o json`)).stdout)).toEqual(volume(name));
    expect((await ebsctl(`describe ${name} logs`)).stdout.match(/volume\/\w+/g)).toEqual([
      `volume/${name}`,
      'volume/logs',
    ]);
    expect((await ebsctl(`wait ${name} logs`)).stdout).toBe(`volume/${name} ready\nvolume/logs ready\n`);
    expect((await ebsctl(`delete ${name} logs --yes`)).stdout).toBe(`volume/${name} deleting\nvolume/logs deleting\n`);
  });

  it('is not deleted by someone who means a backup', async () => {
    const { ebsctl, requests } = await deployment([volume('backup'), backup('nightly')]);
    expect(await ebsctl('delete backup nightly --yes')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('KIND/NAME'),
    });
    expect(requests.filter(({ op }) => op !== 'list')).toEqual([]);
    expect((await ebsctl('delete backup/nightly --yes')).stdout).toBe('backup/nightly deleting\n');
    expect((await ebsctl('get backup/')).stdout).toMatch(/^nightly +Ready/m);
  });

  it('leaves the word to the kind when there is no such volume', async () => {
    const { ebsctl } = await deployment([volume('nightly'), backup('nightly')]);
    const { stdout, stderr } = await ebsctl('delete backup nightly', { isTTY: true, input: 'y\n' });
    expect(stderr).toContain('Delete backup/nightly, with the snapshots that we took for each backup? [y/N]');
    expect(stdout).toBe('backup/nightly deleting\n');
  });
});

import { describe, expect, it } from 'vitest';
import type { BackupReport, BackupRequest } from '../../functions/core/host/backup-protocol.js';
import { refusal, shrinkRequests, type TestHost, type Volume } from './host.js';

/** What the cases of the backup document need, beyond a `TestHost`. */
export interface Backups {
  send(request: BackupRequest, deadline?: number): Promise<BackupReport>;
  isFrozen(volume: Volume): Promise<boolean>;
  thawByHand(volume: Volume): Promise<void>;
  /** Returns once the freeze has ended without a request to thaw, which must take about this long. */
  outlast(request: FreezeRequest): Promise<void>;
  /** A unit that no other case has used. */
  newUnit(kind: 'succeeds' | 'fails' | 'missing' | 'active'): Promise<string>;
  timesRun(unit: string): Promise<number>;
}

export type FreezeRequest = Extract<BackupRequest, { operation: 'freeze' }>;

let runs = 0;
export const freezeOf = (volumes: Volume[], fields: Partial<FreezeRequest> = {}): FreezeRequest => ({
  operation: 'freeze',
  runId: `nightly.${++runs}`,
  volumes: volumes.map(({ volumeId, device }) => ({ volumeId, device })),
  timeoutSeconds: 300,
  ...fields,
});
export const thawOf = ({ runId }: BackupRequest): BackupRequest => ({ operation: 'thaw', runId });
export const checkOf = (unit: string): BackupRequest => ({ operation: 'check', runId: `drill-${++runs}`, unit });

export const OK = { ok: true };
export const failure = (text: string) => ({ ok: false, message: expect.stringContaining(text) });

export async function mountedByHand(host: TestHost, holds: 'ext4' | 'xfs' | 'mbr' = 'ext4'): Promise<Volume> {
  const volume = await host.attach({ holds, sizeGiB: holds === 'mbr' ? 2 : 1 });
  await host.mountByHand(volume, `/srv/${volume.volumeId}`);
  return volume;
}

export function backupCases(host: TestHost, backups: Backups): void {
  const { send, isFrozen, newUnit, timesRun } = backups;
  const newHooks = async () => ({ before: await newUnit('succeeds'), after: await newUnit('succeeds') });
  const hookRuns = async ({ before, after }) => [await timesRun(before), await timesRun(after)];

  describe('freeze and thaw', () => {
    it('freeze ext4, XFS and a partition between the hooks, and do each step once', async () => {
      const volumes = [await host.attach(), await mountedByHand(host, 'xfs'), await mountedByHand(host, 'mbr')];
      await host.mount(volumes[0]);
      const hooks = await newHooks();
      const freeze = freezeOf(volumes, hooks);

      expect([await send(freeze), await send(freeze)]).toEqual([OK, OK]);
      for (const volume of volumes) expect(await isFrozen(volume)).toBe(true);
      expect(await hookRuns(hooks)).toEqual([1, 0]);

      expect([await send(thawOf(freeze)), await send(thawOf(freeze))]).toEqual([OK, OK]);
      expect(await send(freeze)).toEqual(failure('already ended'));
      for (const volume of volumes) expect(await host.write(volume)).toBeDefined();
      expect(await hookRuns(hooks)).toEqual([1, 1]);
    });

    it('R24: thaws by itself when no request comes, and then claims nothing', async () => {
      const volume = await mountedByHand(host);
      const hooks = await newHooks();
      const freeze = freezeOf([volume], { ...hooks, timeoutSeconds: 8 });
      expect(await send(freeze)).toEqual(OK);

      await backups.outlast(freeze);
      expect(await isFrozen(volume)).toBe(false);
      expect(await hookRuns(hooks)).toEqual([1, 1]);
      expect(await send(freeze)).toEqual(failure('already ended'));
      expect(await send(thawOf(freeze))).toEqual(failure('thawed by itself after 8 seconds'));
      expect(await hookRuns(hooks)).toEqual([1, 1]);
    });

    it('R24: claims nothing if someone else thawed one filesystem, and thaws the other', async () => {
      const volumes = [await mountedByHand(host), await mountedByHand(host)];
      const freeze = freezeOf(volumes);
      expect(await send(freeze)).toEqual(OK);
      await backups.thawByHand(volumes[0]);

      expect(await send(thawOf(freeze))).toEqual(failure('Something else thawed'));
      expect(await isFrozen(volumes[1])).toBe(false);
    });

    it('R24: refuses the root volume, and one that is not mounted or not there, before any hook', async () => {
      const [volume, unmounted] = [await mountedByHand(host), await host.attach({ holds: 'ext4' })];
      const absent = { volumeId: 'vol-0badcafe', device: '/dev/sdz' };
      const hooks = await newHooks();

      expect(await send(freezeOf([volume, host.root], { ...hooks, timeoutSeconds: 5 }))).toEqual(failure('holds /,'));
      expect(await send(freezeOf([volume, unmounted], hooks))).toEqual(failure(`${unmounted.volumeId} is not mounted`));
      expect(await send(freezeOf([volume, absent], hooks))).toEqual(failure('no disk for vol-0badcafe'));
      expect(await isFrozen(volume)).toBe(false);
      expect(await hookRuns(hooks)).toEqual([0, 0]);
    });

    it('do nothing for a freeze that comes after its deadline or after its thaw', async () => {
      const volume = await mountedByHand(host);
      const hooks = await newHooks();
      const [late, overtaken] = [freezeOf([volume], hooks), freezeOf([volume], hooks)];

      expect(await send(late, host.now() - 600_000)).toEqual(failure('after its deadline'));
      expect(await send(thawOf(overtaken))).toEqual(failure('has not frozen anything'));
      expect(await send(overtaken)).toEqual(failure('already ended'));
      expect(await isFrozen(volume)).toBe(false);
      expect(await hookRuns(hooks)).toEqual([0, 0]);
    });

    it('report a hook that fails, leave nothing frozen, and still run the other hook', async () => {
      const volume = await mountedByHand(host);
      const [bad, good] = [await newUnit('fails'), await newUnit('succeeds')];

      const refused = freezeOf([volume], { before: bad, after: good });
      expect(await send(refused)).toEqual(failure(`${bad} failed`));
      expect(await send(thawOf(refused))).toEqual(failure(`${bad} failed`));
      expect([await isFrozen(volume), await timesRun(good)]).toEqual([false, 1]);

      const freeze = freezeOf([volume], { after: bad });
      expect(await send(freeze)).toEqual(OK);
      expect(await send(thawOf(freeze))).toEqual(failure(`${bad} failed`));
      expect(await isFrozen(volume)).toBe(false);
    });

    it('keep other commands and other runs off a frozen volume, and leave its sequence number alone', async () => {
      const [volume, successor] = [await host.attach(), await host.attach()];
      await host.mount(volume);
      const older = host.fence();
      const [freeze, rival] = [freezeOf([volume]), freezeOf([volume])];
      expect(await send(freeze)).toEqual(OK);

      const { copy, cutover } = shrinkRequests(volume, successor);
      const others = [
        { operation: 'unmount', ...volume },
        { operation: 'grow', ...volume, sizeGiB: 1 },
        copy,
        cutover,
      ] as const;
      const [second, ...reports] = await Promise.all([send(rival), ...others.map((request) => host.send(request))]);
      expect(reports).toMatchObject(others.map(() => refusal('HostLocked')));
      expect(second).toEqual(failure('still running'));
      expect(await send(thawOf(rival))).toEqual(failure('still running'));

      // A thaw has no deadline.
      expect(await send(thawOf(freeze), host.now() - 600_000)).toEqual(OK);
      expect(await host.send({ operation: 'unmount', ...volume }, older)).toMatchObject(OK);
    });

    it('freeze a volume that a shrink has copied, but not during the cutover', async () => {
      const [volume, successor] = [await host.attach(), await host.attach()];
      await host.mount(volume);
      const { copy, cutover } = shrinkRequests(volume, successor);
      await host.finish(copy);
      const freeze = freezeOf([volume]);
      expect([await send(freeze), await send(thawOf(freeze))]).toEqual([OK, OK]);

      await host.must(cutover);
      expect(await send(freezeOf([volume]))).toEqual(failure('cutover'));
      expect(await host.finish(cutover)).toMatchObject({ stage: 'verified' });
    });

    it('do not freeze again after a reboot, and run the hook that is owed', async () => {
      const volume = await host.attach();
      await host.mount(volume);
      const after = await newUnit('succeeds');
      const freeze = freezeOf([volume], { after });
      expect(await send(freeze)).toEqual(OK);
      await host.reboot();

      expect(await send(freeze)).toMatchObject({ ok: false });
      expect(await host.write(volume)).toBeDefined();
      for (const _ of [1, 2]) expect(await send(thawOf(freeze))).toEqual(failure('restarted'));
      expect(await timesRun(after)).toBe(1);
    });
  });

  describe('check', () => {
    it('runs its unit once for each run, and not after its deadline', async () => {
      const unit = await newUnit('succeeds');
      const check = checkOf(unit);

      expect(await send(check, host.now() - 600_000)).toEqual(failure('after its deadline'));
      expect(await Promise.all([send(check), send(check)])).toEqual([OK, OK]);
      expect(await timesRun(unit)).toBe(1);
      expect(await send(checkOf(unit))).toEqual(OK);
      expect(await timesRun(unit)).toBe(2);
    });

    it.each([
      ['fails', 'failed (exit-code'],
      ['missing', 'has no unit'],
      ['active', 'still active'],
    ] as const)('does not pass a unit of the kind "%s"', async (kind, message) => {
      expect(await send(checkOf(await newUnit(kind)))).toEqual(failure(message));
    });
  });
}

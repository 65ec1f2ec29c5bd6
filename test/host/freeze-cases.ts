import { expect, it } from 'vitest';
import { checkOf, failure, freezeOf, mountedByHand, OK, thawOf } from '../host-document/backup-cases.js';
import { type GuestBackups, jobOf } from './guest/backups.js';
import type { GuestHost } from './guest/guest-host.js';
import { after as afterTools } from './guest/sabotage.js';
import { BACKUP_DOCUMENT_PATH } from './guest/ssm.js';

/** What only a real kernel and a real systemd can show about the backup document. */
export function freezeCases(host: GuestHost, backups: GuestBackups): void {
  const { send, isFrozen, newUnit, timesRun } = backups;
  const untilExists = (path: string) => host.sh(`timeout 60 sh -c 'until [ -e ${path} ]; do sleep 0.2; done'`);

  it('R24: thaws, and runs the hook once, wherever its job is killed', async () => {
    const volumes = [await mountedByHand(host), await mountedByHand(host, 'xfs')];
    const point = `[[ "\${0##*/} $1" == "$(</run/point)" && $(</proc/self/cgroup) =~ ebs-reconciler-freeze ]] || exit $status`;
    await afterTools(host, ['systemctl', 'fsfreeze'], `${point}\n: >/run/point; kill -KILL 0`);

    for (const step of ['systemctl start', 'fsfreeze -f', 'holding', 'fsfreeze -u']) {
      await host.sh(`echo ${step} >/run/point`);
      const hooks = { before: await newUnit('succeeds'), after: await newUnit('succeeds') };
      const freeze = freezeOf(volumes, hooks);
      expect((await send(freeze)).ok, step).toBe(step === 'holding' || step === 'fsfreeze -u');
      if (step === 'holding') await host.sh(`systemctl kill --signal KILL --kill-who main ${jobOf(freeze)}`);
      if (step === 'fsfreeze -u') await send(thawOf(freeze));

      await backups.untilEnded(freeze);
      for (const volume of volumes) expect(await isFrozen(volume), step).toBe(false);
      expect(await timesRun(hooks.after), step).toBe(1);
      expect(await send(thawOf(freeze)), step).toEqual(failure('interrupted'));
      expect([await timesRun(hooks.before), await timesRun(hooks.after)], step).toEqual([1, 1]);
    }
  });

  it('R24: thaws on time although the command is killed, and a writer waits until then', async () => {
    const volume = await mountedByHand(host);
    await afterTools(host, ['systemd-run'], 'kill -KILL 0');
    const freeze = freezeOf([volume], { timeoutSeconds: 5 });
    expect((await host.machine.run(`setsid -w ${backups.command(freeze)}`)).stdout).toBe('');

    const waitedMs = await host.on(
      volume,
      `timeout 60 sh -c 'until [ -e /var/lib/ebs-reconciler/backups/freeze-${freeze.runId}/frozen ]; do sleep 0.1; done'
      start=$(date +%s%3N); touch "$path/file"; echo $(($(date +%s%3N) - start))`,
    );
    expect(Number(waitedMs)).toBeGreaterThan(2000);
    expect(Number(waitedMs)).toBeLessThan(7000);
    await backups.untilEnded(freeze);
  });

  it('R24: thaws the others on time, and a slow filesystem as soon as it has frozen', async () => {
    const [quick, slow] = [await mountedByHand(host), await mountedByHand(host)];
    await host.sh(`rm -f /run/go /run/quick-thawed; cat >/usr/local/sbin/fsfreeze <<'END'
#!/bin/bash
if [[ $LC_ALL && $1 == -f && $2 -ef /srv/${slow.volumeId} ]]; then until [[ -e /run/go ]]; do sleep 0.3; done; fi
/usr/sbin/fsfreeze "$@" || exit
[[ $1 != -u ]] || : >/run/quick-thawed
END
      chmod +x /usr/local/sbin/fsfreeze`);
    const after = await newUnit('succeeds');
    const answer = send(freezeOf([quick, slow], { timeoutSeconds: 4, after }));

    await untilExists('/run/quick-thawed');
    expect([await isFrozen(quick), await timesRun(after)]).toEqual([false, 0]);
    await host.sh(': >/run/go');
    expect(await answer).toEqual(failure('did not freeze within 4 seconds'));
    expect([await isFrozen(slow), await timesRun(after)]).toEqual([false, 1]);
  });

  it("leaves another program's freeze alone, and notices a thaw that was followed by a new freeze", async () => {
    const volumes = [await mountedByHand(host), await mountedByHand(host, 'xfs')];
    await host.on(volumes[1], 'fsfreeze -f "$path"');
    expect(await send(freezeOf(volumes))).toEqual(failure('did not freeze: Device or resource busy.'));
    expect([await isFrozen(volumes[0]), await isFrozen(volumes[1])]).toEqual([false, true]);
    await backups.thawByHand(volumes[1]);

    const freeze = freezeOf(volumes);
    expect(await send(freeze)).toEqual(OK);
    await expect(host.on(volumes[0], 'umount "$path"')).rejects.toThrow('busy');
    await host.on(volumes[1], 'fsfreeze -u "$path"; touch "$path/file"; fsfreeze -f "$path"');
    expect(await send(thawOf(freeze))).toEqual(failure(`Something else thawed /srv/${volumes[1].volumeId}`));
  });

  it('refuses a filesystem that is covered by another, or that holds our state', async () => {
    const volume = await mountedByHand(host);
    await host.on(volume, 'mount -t tmpfs none "$path"');
    expect(await send(freezeOf([volume]))).toEqual(failure('not mounted where we can reach it'));

    await host.on(volume, 'umount "$path"; mount --bind "$path" /var/lib/ebs-reconciler');
    const report = await send(freezeOf([volume]));
    await host.sh('umount /var/lib/ebs-reconciler');
    expect(report).toEqual(failure('holds /var/lib/ebs-reconciler'));
  });

  it('does not freeze if the thaw arrives during the first hook, and thaws before it waits for the second', async () => {
    const volume = await mountedByHand(host);
    const waits = 'ExecStart=/bin/sh -c "touch /run/%i.started; until [ -e /run/%i.go ]; do sleep 0.3; done"';
    await backups.writeUnit('waits@', `[Service]\nType=oneshot\n${waits}`);

    const overtaken = freezeOf([volume], { before: 'waits@before' });
    const answers = [send(overtaken)];
    await untilExists('/run/before.started');
    answers.push(send(thawOf(overtaken)));
    await untilExists(`/var/lib/ebs-reconciler/backups/freeze-${overtaken.runId}/thaw-requested`);
    await host.sh(': >/run/before.go');
    expect(await Promise.all(answers)).toEqual([failure('arrived before'), failure('arrived before')]);

    const freeze = freezeOf([volume], { after: 'waits@after' });
    expect(await send(freeze)).toEqual(OK);
    const thawed = send(thawOf(freeze));
    await untilExists('/run/after.started');
    expect(await isFrozen(volume)).toBe(false);
    await host.sh(': >/run/after.go');
    expect(await thawed).toEqual(OK);
  });

  it('thaws for a shutdown, and leaves the hook until the host is back', async () => {
    const after = await newUnit('succeeds');
    const freeze = freezeOf([await mountedByHand(host)], { after });
    expect(await send(freeze)).toEqual(OK);
    await host.machine.shutDown();
    await host.machine.start();

    expect(await timesRun(after)).toBe(0);
    expect(await send(thawOf(freeze))).toEqual(failure('restarted'));
    expect(await timesRun(after)).toBe(1);
  });

  it('passes a check only if its process ran and exited well, and quotes its log', async () => {
    const check = async (name: string, text: string) => send(checkOf(await backups.writeUnit(name, text)));
    const service = '[Service]\nExecStart=';

    expect(await send(checkOf(await newUnit('fails')))).toEqual(failure('Its journal ends: 3 rows are missing'));
    expect(await check('simple', `${service}/bin/sleep 2`)).toEqual(OK);
    expect(await check('late', `${service}/bin/sh -c "sleep 2; exit 3"`)).toEqual(failure('status 3'));
    expect(await check('stopped', `${service}/bin/sh -c "kill -TERM 0"`)).toEqual(failure('stopped before its end'));
    expect(await check('remains', `${service}/bin/true\nRemainAfterExit=yes`)).toEqual(failure('RemainAfterExit'));
    expect(await check('skipped', `[Unit]\nConditionPathExists=/none\n${service}/bin/true`)).toEqual(
      failure('skipped'),
    );
  });

  it('stops a unit that does not end, and removes the records of old runs', async () => {
    const records = '/var/lib/ebs-reconciler/backups';
    await host.sh(`sed 's/CHECK_SECONDS=[0-9]*/CHECK_SECONDS=2/' ${BACKUP_DOCUMENT_PATH} >/run/hasty.sh
      mkdir -p ${records}/freeze-old ${records}/freeze-recent; touch -d '25 hours ago' ${records}/freeze-old`);
    const oneshot = await backups.writeUnit('endless', '[Service]\nType=oneshot\nExecStart=/bin/sleep infinity');

    for (const unit of [host.newService(), oneshot]) {
      const command = backups.command(checkOf(unit)).replace(BACKUP_DOCUMENT_PATH, '/run/hasty.sh');
      expect(await backups.report(command)).toEqual(failure('did not end within 2 seconds'));
      expect(await host.sh(`systemctl show -P MainPID ${unit}`)).toBe('0');
    }
    expect(await host.sh(`cd ${records}; echo freeze-*`)).toBe('freeze-recent');
  });
}

import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../functions/core/util/time.js';
import { FS_TYPES, refusal } from '../host-document/host.js';
import { readyToShrink } from '../host-document/shrink-cases.js';
import type { GuestHost } from './guest/guest-host.js';
import { after, killAfterEach, kills } from './guest/sabotage.js';
import { DESCRIBE_TREE, MAKE_TREE } from './guest/tree.js';
import { guestRootDisk } from './root-disk.js';

/** What only a real kernel can show of a new filesystem and its seed. */
export function seedCases(host: GuestHost): void {
  const root = guestRootDisk(host);
  // Less the time of the root itself, which the last renames of a seed set.
  const describeTree = async (path: string) =>
    (await host.sh(`cd ${path}\n${DESCRIBE_TREE}`)).replace(/^([.] \d+ \d+:\d+) \S+$/m, '$1');

  async function seeding(fields = {}) {
    const volume = await host.attach();
    const service = host.newService();
    const mount = host.mountRequest(volume, { services: [service], existingFiles: 'Seed', ...fields });
    const file = await root.write(mount.path);
    await root.start(service);
    return { volume, service, mount, file, aside: `${mount.path}.before-${volume.volumeId}` };
  }

  describe.each(FS_TYPES)('a seed onto %s', (fsType) => {
    it(
      'loses nothing though killed after each step, and each time taken up by a host that knows nothing of it',
      async () => {
        const { volume, service, mount, aside } = await seeding({ fsType });
        await host.sh(`cd ${mount.path}\n${MAKE_TREE}\nchown app .; chmod 750 .`);
        const original = await describeTree(mount.path);
        const tools = `dd mkfs.${fsType} mount rmdir cp umount b2sum mv e2label xfs_admin`.split(' ');
        await killAfterEach(host, tools);

        let steps = '';
        for (let attempt = 0; attempt < 40 && !steps.includes(aside); attempt++) {
          // Once the disk has been written to, the planner no longer lets a replacement format it on a probe alone.
          const request = { ...mount, format: steps.includes('dd of=') ? 'ifNoise' : 'ifUnsigned' } as const;
          const { stdout } = await host.machine.run(`setsid -w ${host.command(request)}`);
          steps = await kills(host);
          expect(stdout, `the script ended after these kills:\n${steps}`).toBe('');
          if (!steps.includes(aside)) await host.sh(`rm -rf /var/lib/ebs-reconciler/${volume.volumeId}`);
        }
        // The rest is an ordinary mount, which another case kills at each step.
        await host.sh('rm /usr/local/sbin/*');
        await host.must(mount);

        // The first umount is that of the attempt after a killed mount.
        const order = /dd of=.*mkfs.*mount .*umount.*rmdir.*cp .*b2sum.*verified.*(e2label|xfs_admin).*before-/s;
        expect(steps, steps).toMatch(order);
        expect(await host.pathOf(volume)).toBe(mount.path);
        expect(await describeTree(aside)).toBe(original);
        expect(await describeTree(mount.path)).toBe(original);
        expect(await host.isRunning(service)).toBe(true);
      },
      30 * MINUTE,
    );
  });

  it('starts a seed over after a power cut in the copy, with the service held back meanwhile', async () => {
    const { volume, service, mount, file } = await seeding();
    const other = await root.write(mount.path);
    await after(host, ['cp'], `rm "\${!#}/file-${other}"; sync; rm /usr/local/sbin/cp; kill -KILL 0`);
    await host.machine.run(`setsid -w ${host.command(mount)}`);
    await host.sh('sync /usr/local/sbin');
    await host.reboot();
    expect(await root.start(service)).toBe(false);

    await host.must(mount);
    expect(await host.files(volume)).toEqual([file, other].sort());
  });

  it('gives the service back its own files if the copy differs, or something else writes there', async () => {
    const { volume, service, mount, file } = await seeding();
    await host.sh(
      `systemd-run -q --collect --unit holder-seed -p Type=exec -p StandardOutput=append:${mount.path}/log tail -f /dev/null`,
    );
    expect(await host.send(mount)).toMatchObject({
      ...refusal('SeedFailed'),
      message: expect.stringContaining('tail'),
    });
    await host.sh('systemctl stop holder-seed');
    expect(await host.send(mount)).toMatchObject({ message: expect.stringContaining('waits 30 minutes') });
    await host.unmount(volume);

    await after(
      host,
      ['cp'],
      `cd "\${!#}"; printf x | dd of=file-${file} conv=notrunc status=none; touch -r ${mount.path}/file-${file} file-${file}`,
    );
    expect(await host.send(mount)).toMatchObject({
      ...refusal('SeedFailed'),
      message: expect.stringContaining('differs'),
    });
    expect(await host.isRunning(service)).toBe(true);
    expect(await root.files(mount.path)).toEqual([file]);
    expect(await host.pathOf(volume)).toBeUndefined();
  });

  it('keeps what a person put on a volume whose seed was cut short', async () => {
    const { volume, mount } = await seeding();
    await killAfterEach(host, ['cp']);
    await host.machine.run(`setsid -w ${host.command(mount)}`);
    await host.on(volume, 'umount "$path"');
    await host.mountByHand(volume, '/srv/by-hand');
    const theirs = await host.write(volume);
    await host.sh('umount /srv/by-hand');

    await host.must(mount);
    expect(await host.files(volume)).toEqual([theirs]);
  });

  it('does not take the stamp of a format that was cut short for leave to format a device that someone has had', async () => {
    const volume = await host.attach();
    const mount = host.mountRequest(volume);
    await after(host, ['dd'], '[[ $1 != of=* ]] || kill -KILL 0');
    await host.machine.run(`setsid -w ${host.command(mount)}`);
    await host.unmount(volume);
    await host.writeToDevice(volume);

    expect(await host.on(volume, 'dd if=$disk bs=1M skip=120 count=1 | head -n 1')).toContain('is formatting');
    expect(await host.send({ ...mount, format: 'ifZeroed' })).toMatchObject(refusal('NoFilesystem'));
  });

  it('leaves a new ext4 empty, without lost+found, also after a check', async () => {
    const volume = await host.attach();
    const mount = await host.mount(volume);
    expect(await host.sh(`ls -A ${mount.path}`)).toBe('');
    await host.unmount(volume);
    await host.must({ ...mount, check: true });
    expect(await host.sh(`ls -A ${mount.path}`)).toBe('');
  });

  it('never takes a filesystem whose superblocks are all overwritten for noise', async () => {
    const volume = await root.attachNoise('noise');
    await host.on(
      volume,
      `mkfs.ext4 -q -E nodiscard $disk
      for at in 0 128 384; do dd if=/dev/urandom of=$disk bs=1M seek=$at count=1 conv=fsync; done`,
    );
    expect(await host.send(host.mountRequest(volume, { format: 'ifNoise' }))).toMatchObject(refusal('NoFilesystem'));
  });

  it('names a guard from user data that waits for a path which no volume brings', async () => {
    const service = host.newService();
    const guard = `/etc/systemd/system/${service}.service.d/ebs-reconciler-srv-old.conf`;
    await host.sh(`mkdir -p $(dirname ${guard}); printf '[Unit]\\nAssertPathIsMountPoint=/srv/old\\n' >${guard}`);

    expect(await host.send(host.mountRequest(await host.attach(), { services: [service] }))).toMatchObject({
      ...refusal('ServiceFailed'),
      message: expect.stringContaining(guard),
    });
  });

  // The guest has no SELinux, so its tools are played by scripts that keep a context in an extended attribute.
  it("gives a new filesystem its path's SELinux context, and starts a shrink through env", async () => {
    await host.sh(`cd /usr/local/sbin
      printf '#!/bin/sh\\n' >selinuxenabled
      printf '#!/bin/sh\\nsetfattr -n user.context -v "for $1" "$1"\\n' >restorecon
      printf '#!/bin/sh\\nsetfattr -n user.context -v "$(getfattr --only-values -n user.context "\${1#*=}")" "$2"\\n' >chcon
      chmod +x *`);
    const { source, mount, copy } = await readyToShrink(host);
    expect(await host.on(source, 'getfattr --only-values -n user.context "$path"')).toBe(`for ${mount.path}`);

    await after(host, ['systemd-run'], 'echo "$*" >/run/started');
    await host.finish(copy);
    expect(await host.sh('cat /run/started')).toContain('/usr/bin/env bash');
  });
}

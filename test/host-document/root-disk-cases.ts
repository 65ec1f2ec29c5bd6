import { describe, expect, it } from 'vitest';
import { HOUR } from '../../functions/core/util/time.js';
import { FS_TYPES, refusal, type TestHost, type Volume } from './host.js';

/** What an image, or a person, does on a host's root disk. */
export interface RootDisk {
  /** Writes a new file into a directory, and answers with its id. */
  write(path: string, bytes?: number): Promise<string>;
  /** The ids of the files in a directory that is no mount point, sorted. */
  files(path: string): Promise<string[]>;
  /** Answers whether the service runs afterwards. */
  start(service: string): Promise<boolean>;
  /** A service that fails at its start, and says why in the journal. */
  brokenService(): Promise<string>;
  /** Left out, the host lacks the user. */
  setUser(name: string, uid?: number): Promise<void>;
  setInstalled(service: string, isInstalled: boolean): Promise<void>;
  setCloudInitRunning(isRunning: boolean): Promise<void>;
  /** A blank encrypted volume. */
  attachNoise(as: 'noise' | 'atari'): Promise<Volume>;
}

const saying = (text: string | RegExp) => expect.stringMatching(text);

export function rootDiskCases(host: TestHost, root: RootDisk): void {
  /** A service that runs on the image's own files, as Debian's postgresql does. */
  async function image(volume: Volume, fields = {}) {
    const service = host.newService();
    const mount = host.mountRequest(volume, { services: [service], ...fields });
    const file = await root.write(mount.path);
    expect(await root.start(service)).toBe(true);
    return { service, mount, file, aside: `${mount.path}.before-${volume.volumeId}` };
  }

  describe('existingFiles: Seed', () => {
    it.each(FS_TYPES)('copies the files onto a new %s, moves them aside, and does so once', async (fsType) => {
      const volume = await host.attach();
      const { service, mount, file, aside } = await image(volume, { fsType, existingFiles: 'Seed' });

      expect((await host.must(mount)).notes).toMatchObject([
        { reason: 'RanOnRootDisk' },
        { reason: 'Seeded' },
        { reason: 'FilesMovedAside', message: saying(aside) },
      ]);
      const later = await host.write(volume);
      await host.must(mount);
      expect(await host.files(volume)).toEqual([file, later].sort());
      expect(await root.files(aside)).toEqual([file]);
      expect(await host.isRunning(service)).toBe(true);
    });

    it('copies nothing onto a volume with data, and never merges what it moves aside', async () => {
      const volume = await host.attach();
      const first = await image(volume, { existingFiles: 'Seed' });
      await host.must(first.mount);
      await host.unmount(volume);
      const second = await root.write(first.mount.path);

      expect((await host.must(first.mount)).notes?.map(({ reason }) => reason)).toEqual([
        'FilesMovedAside',
        'FilesMovedAside',
      ]);
      expect(await host.files(volume)).toEqual([first.file]);
      expect(await root.files(first.aside)).toEqual([first.file]);
      expect(await root.files(`${first.aside}.2`)).toEqual([second]);
    });

    it('leaves the service running when the files do not fit (R21)', async () => {
      // The guest's root disk has no room for that many.
      await host.mountByHand(await host.attach({ sizeGiB: 2, holds: 'ext4' }), '/srv/roomy');
      const volume = await host.attach();
      const { service, mount, file } = await image(volume, { existingFiles: 'Seed', path: '/srv/roomy/data' });
      await root.write(mount.path, 990 * 2 ** 20);

      expect(await host.send(mount)).toMatchObject({ ...refusal('SeedFailed'), message: saying('left running') });
      expect(await host.isRunning(service)).toBe(true);
      expect(await root.files(mount.path)).toContain(file);
    });
  });

  describe('a refused mount (R23)', () => {
    it('leaves a running service alone before the first mount, and says so', async () => {
      const { service, mount } = await image(await host.attach({ holds: 'ext4' }));

      expect(await host.send(mount)).toMatchObject({ ...refusal('MountPointInUse'), message: saying('left running') });
      expect(await host.isRunning(service)).toBe(true);
    });

    it('stops and guards the service of a volume that has served, until the mount succeeds', async () => {
      const volume = await host.attach({ holds: 'ext4' });
      const { service, mount, file } = await image(volume, { served: 'yes' });
      const refused = { ...refusal('MountPointInUse'), notes: [{ reason: 'RanOnRootDisk', message: saying(service) }] };

      // The first report may be lost.
      for (const _ of [1, 2]) expect(await host.send(mount)).toMatchObject(refused);
      // A new table does not know that the volume has served.
      expect(await host.send({ ...mount, served: undefined })).toMatchObject({
        ...refused,
        message: saying('is stopped'),
      });
      expect(await host.isRunning(service)).toBe(false);
      expect(await root.start(service)).toBe(false);
      expect(await root.files(mount.path)).toEqual([file]);

      await host.must({ ...mount, path: `${mount.path}-b` });
      expect(await host.isRunning(service)).toBe(true);
    });

    it.each([
      ['ext4', false],
      [undefined, true],
    ] as const)('after an unheard mount, goes by whether the volume is formatted (%s)', async (holds, runs) => {
      const volume = await host.attach({ holds });
      const { service, mount } = await image(volume, { served: 'ifFormatted' });

      expect(await host.send(mount)).toMatchObject(refusal('MountPointInUse'));
      expect(await host.isRunning(service)).toBe(runs);
      await host.unmount(volume);
      expect(await root.start(service)).toBe(true);
    });

    it('does not stop a service that runs on the volume', async () => {
      const service = host.newService();
      const mount = await host.mount(await host.attach(), { services: [service], served: 'yes' });
      await root.write('/srv/taken');

      expect(await host.send({ ...mount, path: '/srv/taken' })).toMatchObject(refusal('MountPointInUse'));
      expect(await host.send({ ...mount, fsType: 'xfs' })).toMatchObject(refusal('WrongFilesystem'));
      expect(await host.isRunning(service)).toBe(true);
    });
  });

  describe('a host that is still being set up', () => {
    it('is waited for, with the volume left blank, until it has the owner, the service and no cloud-init', async () => {
      const volume = await host.attach();
      const fields = { owner: 'late', services: ['late'], setupDeadline: host.now() + HOUR };
      const mount = host.mountRequest(volume, { ...fields, existingFiles: 'Seed' });
      const pending = (why) => ({ ...refusal('HostSetupPending'), message: saying(why) });
      const blank = await host.fingerprint(volume);
      await root.setUser('late');
      await root.setInstalled('late', false);
      await root.setCloudInitRunning(true);

      expect(await host.send({ ...mount, existingFiles: undefined })).toMatchObject(pending('owner late'));
      expect(await host.send({ ...mount, setupDeadline: host.now() - HOUR })).toMatchObject(refusal('MountFailed'));
      await root.setUser('late', 1601);
      expect(await host.send(mount)).toMatchObject(pending('no service late'));
      await root.setInstalled('late', true);
      expect(await host.send(mount)).toMatchObject(pending('cloud-init'));
      expect(await host.fingerprint(volume)).toBe(blank);

      const file = await root.write(mount.path);
      await root.setCloudInitRunning(false);
      await host.must(mount);
      expect(await host.files(volume)).toEqual([file]);
      await host.unmount(volume);
    });
  });

  describe('a service that does not start', () => {
    it("is reported with its journal, or with the command that mends another uid's files", async () => {
      const volume = await host.attach();
      const [working, broken] = [host.newService(), await root.brokenService()];
      await root.setUser('db', 1602);
      const mount = await host.mount(volume, { owner: 'db', services: [working] });
      const failing = { ...mount, services: [broken] };
      expect(await host.send(failing)).toMatchObject({ ...refusal('ServiceFailed'), message: saying(/journal.*exit/) });

      await root.setUser('db', 1603);
      const mend = `chown -hR --from=1602 1603 ${mount.path}`;
      expect(await host.send(failing)).toMatchObject({ ...refusal('WrongOwner'), message: saying(mend) });
      expect((await host.must(mount)).notes).toEqual([{ reason: 'OtherOwner', message: saying(mend) }]);
      expect(await host.isRunning(working)).toBe(true);
    });
  });

  describe('a blank encrypted volume', () => {
    it.each([
      ['noise', 'ifNoise'],
      ['atari', 'ifUnsigned'],
    ] as const)('that reads as %s is formatted %s, and never by a stricter rule', async (as, format) => {
      const volume = await root.attachNoise(as);
      for (const strict of ['never', 'ifZeroed'] as const)
        expect(await host.send(host.mountRequest(volume, { format: strict }))).toMatchObject(refusal('NoFilesystem'));

      await host.mount(volume, { format });
      expect(await host.write(volume)).toBeDefined();
    });
  });
}

import { expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../functions/core/util/time.js';
import { claims, openSandbox, runBuilt } from './ebsctl.js';

const SLOW = { timeout: 300_000 };

const DATABASE = ['data', 'wal']
  .map(
    (name) => `apiVersion: ebs-reconciler/v1
kind: Volume
metadata: { name: ${name}, labels: { app: db } }
spec: { size: 2Gi, attach: { autoScalingGroup: db }, mount: { path: /srv/${name}, services: [postgresql] } }
`,
  )
  .join('---\n');

const policy = (last) => `apiVersion: ebs-reconciler/v1
kind: BackupPolicy
metadata: { name: hourly }
spec: { selector: { names: [data] }, schedule: "0 * * * *", keep: { last: ${last} } }
`;

async function open() {
  const opened = await openSandbox();
  const get = async (what) => JSON.parse(await opened.ebsctl(`get ${what} -o json`));
  const writesOf = async (name) => opened.ec2.volume((await get(`volume/${name}`)).status.volumeId).data.writes;
  /** Runs a command that waits, while the sandbox's clock skips ahead. */
  async function waitFor(line, input?) {
    let isDone = false;
    const running = opened.ebsctl(line, input).finally(() => {
      isDone = true;
    });
    running.catch(() => {});
    while (!isDone) {
      await opened.sandbox.advance(MINUTE);
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
    return running;
  }
  return { ...opened, get, writesOf, waitFor };
}

it('backs up two volumes, restores both after damage, and undoes that', SLOW, async () => {
  const { sandbox, ec2, ebsctl, waitFor } = await open();
  const { hosts } = sandbox.cloud;
  const writeToBoth = (id) => hosts.mounts().map(({ volumeId }) => hosts.write(volumeId, { id, through: 'mount' }));
  const mountedWrites = () => hosts.mounts().map(({ volumeId }) => ec2.volume(volumeId).data.writes);
  const host = (await ebsctl('sandbox launch --group db')).trim();
  await waitFor('apply -f - --wait', DATABASE);
  writeToBoth('order');

  const taken = await waitFor('backup -l app=db --consistency Filesystem --wait');
  const [, name] = /^backup\/(\S+) ready \(Filesystem consistency, snap-\w+, snap-\w+\)$/m.exec(taken);
  expect(await ebsctl('describe wal')).toMatch(new RegExp(`Last backup +${name}, `));
  const [takenAt] = /\S+Z(?= +data,wal +Filesystem)/.exec(await ebsctl('get backups -l app=db'));
  writeToBoth('damage');

  expect(await ebsctl('restore data wal --at 1s --dry-run')).toContain(name);
  expect((await waitFor(`restore -l app=db --at ${takenAt} --wait`)).match(/^volume\/\w+ restored/gm)).toHaveLength(2);
  expect(mountedWrites()).toEqual([['order'], ['order']]);
  expect(hosts.services(host)).toEqual(['postgresql']);

  await waitFor('restore wal --undo --wait');
  await waitFor('wait data wal');
  expect(mountedWrites()).toEqual([
    ['order', 'damage'],
    ['order', 'damage'],
  ]);
});

it("shows and then removes the backups that a policy's smaller keep does not need", SLOW, async () => {
  const { sandbox, ec2, ebsctl, get, waitFor } = await open();
  await waitFor('apply -f - --wait', `${claims('data')}---\n${policy(5)}`);
  while ((await get('backups')).items.filter(({ status }) => status.phase === 'Ready').length < 3) {
    await sandbox.advance(HOUR / 3);
  }
  const names = (await get('backups')).items.map(({ metadata }) => metadata.name);
  expect(await ebsctl('get backuppolicies')).toMatch(/^hourly +Ready +0 \* \* \* \* +1 +\w+ ago +- +in \w+/m);

  const removal = `2 backups:\n  backup/${names[0]}\n  backup/${names[1]}\n`;
  expect(await runBuilt('diff -f -', sandbox.env, policy(1))).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(removal),
  });
  expect(await ebsctl('apply -f -', policy(1))).toContain(removal);
  await sandbox.advance(20 * MINUTE);
  expect(ec2.snapshots()).toHaveLength(1);

  await waitFor('delete -f - --yes --wait', policy(1));
  await sandbox.advance(2 * HOUR);
  expect(ec2.snapshots()).toHaveLength(1);
});

it('applies Kubernetes snapshots and data sources, and clones a volume', SLOW, async () => {
  const { sandbox, ec2, ebsctl, get, writesOf, waitFor } = await open();
  const from = (name, kind, source) =>
    claims(name).replace('spec: { ', `spec: { dataSource: { kind: ${kind}, name: ${source} }, `);
  const object = (kind, name, spec) =>
    `apiVersion: snapshot.storage.k8s.io/v1\nkind: ${kind}\nmetadata: { name: ${name} }\nspec: ${JSON.stringify(spec)}\n`;
  await ebsctl('sandbox launch --group db');
  await waitFor('apply -f - --wait', DATABASE);
  const { volumeId } = (await get('data')).status;
  sandbox.cloud.hosts.write(volumeId, { id: 'order', through: 'mount' });

  const { SnapshotId } = sandbox.cloud.call('ec2', 'CreateSnapshot', { VolumeId: volumeId });
  const documents = [
    from('from-friday', 'VolumeSnapshot', 'friday'),
    from('from-theirs', 'VolumeSnapshot', 'theirs'),
    from('from-claim', 'PersistentVolumeClaim', 'data'),
    object('VolumeSnapshot', 'friday', { source: { persistentVolumeClaimName: 'data' } }),
    object('VolumeSnapshot', 'theirs', { source: { volumeSnapshotContentName: 'content' } }),
    object('VolumeSnapshotContent', 'content', {
      driver: 'ebs.csi.aws.com',
      source: { snapshotHandle: SnapshotId },
      volumeSnapshotRef: { name: 'theirs' },
    }),
  ].join('---\n');
  await waitFor('apply -f - --timeout 4m', documents);
  await waitFor('clone data --as cloned --wait');
  for (const name of ['from-friday', 'from-theirs', 'from-claim', 'cloned']) {
    expect([name, await writesOf(name)]).toEqual([name, ['order']]);
  }
  expect(await ebsctl('diff -f -', documents)).toBe('');

  const [{ snapshotId: ours }] = (await get('backup/friday')).status.volumes;
  await waitFor('delete backup friday theirs --yes --wait');
  await sandbox.advance(HOUR);
  const left = ec2.snapshots().map(({ id }) => id);
  expect([left.includes(SnapshotId), left.includes(ours)]).toEqual([true, false]);
});

// Backups of a database whose data and WAL are on two volumes. Each case goes on from where the last one ended.
import { execFileSync } from 'node:child_process';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { Client as ApiClient } from '../../cli/client.js';
import { MINUTE, SECOND } from '../../functions/core/util/time.js';
import { blocksOf } from '../docs/pages.js';
import { GuestCloud } from './guest/guest-cloud.js';
import type { Guest } from './guest/guest-disks.js';
import { Client, HOME, PSQL, SERVICE, untilAccepting, volumeInUse } from './guest/postgres.js';

const WAL = '/srv/wal';
const FREEZE_SECONDS = 20;

const VOLUMES = Object.entries({ 'pg-data': HOME, 'pg-wal': WAL })
  .map(
    ([name, path]) => `apiVersion: ebs-reconciler/v1
kind: Volume
metadata: { name: ${name}, labels: { app: postgres } }
spec:
  size: 1Gi
  attach: { autoScalingGroup: postgres }
  mount: { path: ${path}, fsType: ${path === WAL ? 'xfs' : 'ext4'}, owner: postgres, services: [${SERVICE}], existingFiles: Seed }
`,
  )
  .join('---\n');

/** The command that installs a unit from docs/hosts.md, as it stands there. */
function installUnit(name: string): string {
  const unit = blocksOf('ini').find(({ code }) => code.startsWith(`# /etc/systemd/system/${name}\n`));
  if (!unit) throw new Error(`The manual no longer shows ${name}.`);
  return `cat >/etc/systemd/system/${name} <<'END'\n${unit.code}\nEND`;
}

let cloud: GuestCloud;
let client: Client;
let host: Guest;
let spare: Guest;
let schedule: string;
let backup: { name: string; dataSnapshotId: string };
/** How many rows had been acknowledged when the snapshots of the scheduled backup were taken. */
let rowsBefore: number;

beforeAll(async () => {
  cloud = await GuestCloud.start();
  client = new Client(cloud);
});
afterAll(() => cloud?.stop());

const json = async (line: string) => JSON.parse(await cloud.ebsctl(`${line} -o json`));
const backups = async () => (await json('get backups')).items;
const sql = ({ machine }: Guest, query: string) => machine.sh(`${PSQL} -c "${query}"`);

const dataSnapshotOf = ({ volumes }): string => volumes.find(({ name }) => name === 'pg-data').snapshotId;

/** A snapshot of a mounted ext4 has a journal to replay, unless the filesystem was frozen. */
const wasFrozen = (snapshotId: string): boolean =>
  !execFileSync('dumpe2fs', ['-h', cloud.disks.images.fileOf(snapshotId)], { stdio: 'pipe' }).includes(
    'needs_recovery',
  );

const applyPolicy = (more = '') =>
  cloud.ebsctl(
    'apply -f -',
    `apiVersion: ebs-reconciler/v1
kind: BackupPolicy
metadata: { name: nightly }
spec:
  selector: { labels: { app: postgres } }
  schedule: "${schedule}"
  keep: { last: 3 }
  consistency: Filesystem
  freezeTimeout: ${FREEZE_SECONDS}s
  hooks: { before: pg-checkpoint.service }
  ${more}`,
  );

/** Lets the sandbox's time pass a minute at a time, until `find` returns something. */
async function advanceUntil(find: () => Promise<unknown>) {
  for (let minute = 0; minute < 40; minute++) {
    const found = await find();
    if (found) return found;
    await cloud.sandbox.advance(MINUTE);
  }
  throw new Error(`This did not happen in 40 minutes: ${find}\n${await cloud.ebsctl('get backups')}`);
}

it('takes a scheduled backup of both volumes under a freeze, while a client writes', async () => {
  host = await cloud.launch({ group: 'postgres' });
  await host.machine.sh(`systemctl stop ${SERVICE}; install -d -o postgres ${WAL}
    mv ${HOME}/15/main/pg_wal ${WAL}; ln -s ${WAL}/pg_wal ${HOME}/15/main/pg_wal
    ${installUnit('pg-checkpoint.service')}`);
  await cloud.ebsctl('apply -f -', VOLUMES);
  for (const name of ['pg-data', 'pg-wal']) await cloud.until(name, { phase: 'Ready' });
  await untilAccepting(host);
  await sql(host, 'create table accounts as select generate_series(1, 100) as id');
  expect(await client.commit(host)).toBeGreaterThan(0);

  const due = new Date(cloud.sandbox.now() + 2 * MINUTE);
  schedule = `${due.getUTCMinutes()} ${due.getUTCHours()} * * *`;
  await applyPolicy();
  client.keepWriting();
  const stopWatching = cloud.sandbox.intercept(({ action }) => {
    if (action === 'CreateSnapshots') rowsBefore = client.acknowledged.length;
    return undefined;
  });
  const { metadata, status } = await advanceUntil(async () =>
    (await backups()).find(({ status }) => status.phase === 'Ready'),
  );
  stopWatching();
  await client.stopWriting();

  expect([status.policy, status.consistency, status.warnings ?? []]).toEqual(['nightly', 'Filesystem', []]);
  backup = { name: metadata.name, dataSnapshotId: dataSnapshotOf(status) };
  expect(wasFrozen(backup.dataSnapshotId)).toBe(true);
});

it('R24: thaws in time when the function dies after the freeze, and takes the backup under a new freeze', async () => {
  // From its CreateSnapshots on, no call of the worker has any effect, which is all that AWS and the host see of a death.
  let diedAt: number | undefined;
  const revive = cloud.sandbox.intercept(({ action, caller }) => {
    if (action === 'CreateSnapshots') diedAt ??= Date.now();
    return diedAt && caller?.endsWith('reconcile') ? { fail: { code: 'InternalError', status: 500 } } : undefined;
  });
  // A backup by hand takes its consistency and its freezeTimeout from the policy.
  await cloud.ebsctl('backup -l app=postgres');
  const frozenAt = await vi.waitUntil(() => diedAt, { timeout: 2 * MINUTE });

  await host.machine.sh(`touch ${HOME}/probe ${WAL}/probe`);
  const blockedSeconds = (Date.now() - frozenAt) / SECOND;
  expect(blockedSeconds).toBeGreaterThan(FREEZE_SECONDS / 2);
  expect(blockedSeconds).toBeLessThan(FREEZE_SECONDS + 3);
  expect(await client.commit(host)).toBeGreaterThan(0);

  revive();
  const { status } = await advanceUntil(async () =>
    (await backups()).find(({ status }) => !status.policy && status.phase === 'Ready'),
  );
  expect([status.consistency, wasFrozen(dataSnapshotOf(status))]).toEqual(['Filesystem', true]);
});

it('fails the drill of a backup that was corrupted, and passes it once the backup is whole again', async () => {
  const table = await sql(host, "select pg_relation_filepath('accounts')");
  const { images } = cloud.disks;
  images.copy(backup.dataSnapshotId, 'whole');
  execFileSync(
    'debugfs',
    ['-w', '-R', `zap_block -f /15/main/${table} -p 255 0`, images.fileOf(backup.dataSnapshotId)],
    { stdio: 'pipe' },
  );
  spare = await cloud.launch();
  await spare.machine.sh(`systemctl stop ${SERVICE}\n${installUnit('pg-verify.service')}`);

  const verify = (every: string) =>
    `verify: { every: ${every}, attach: { instance: ${spare.instanceId} }, check: pg-verify.service }`;
  const drillResult = (result: string) =>
    advanceUntil(async () => {
      const { lastDrill } = await cloud.status('backuppolicy/nightly');
      return lastDrill?.result === result && lastDrill;
    });
  const problems = async () => (await new ApiClient(cloud.sandbox.aws).status()).lastAudit.backupProblems;

  await applyPolicy(verify('7d'));
  expect(await drillResult('Failed')).toMatchObject({
    backup: backup.name,
    message: expect.stringContaining('invalid page in block 0'),
  });
  expect(await problems()).toBeGreaterThan(0);

  // An edit of the policy makes it try a failed drill again.
  images.copy('whole', backup.dataSnapshotId);
  await applyPolicy(verify('6d'));
  expect(await drillResult('Passed')).toMatchObject({ backup: backup.name });
  expect(await problems()).toBe(0);
  expect(await spare.machine.sh('findmnt -rno TARGET')).not.toContain('/mnt/drill');
});

it('restores the scheduled backup on another host, with every row that was committed before it', async () => {
  await cloud.terminate(host);
  await cloud.ebsctl(`restore -l app=postgres --backup ${backup.name} --yes`);
  cloud.sandbox.cloud.call('autoscaling', 'AttachInstances', {
    AutoScalingGroupName: 'postgres',
    InstanceIds: [spare.instanceId],
  });

  const isRestored = ({ phase, instanceId, volumeId }) =>
    phase === 'Ready' && instanceId === spare.instanceId && cloud.sandbox.cloud.ec2.volume(volumeId).snapshotId;
  const [data] = [await cloud.until('pg-data', isRestored), await cloud.until('pg-wal', isRestored)];
  await untilAccepting(spare);
  expect(await volumeInUse(spare)).toBe(data.volumeId);

  const missing = await client.missingOn(spare);
  expect(client.acknowledged.slice(0, rowsBefore).filter((id) => missing.includes(id))).toEqual([]);
  expect(missing, 'the last row was committed after the backup').toContain(client.acknowledged.at(-1));
  expect(await client.commit(spare)).toBeGreaterThan(0);
  expect(cloud.disks.pulledWhileMounted).toEqual([]);
});

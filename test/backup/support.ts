import { expect } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { createWorld, manifest } from '../support/world.js';

export const APP = { app: 'pg' };
export const WEST = 'us-west-2';

export const volume = (name, more = {}, labels = APP) =>
  manifest(
    'Volume',
    name,
    { size: '10Gi', attach: { autoScalingGroup: 'db' }, mount: { path: `/${name}`, services: ['pg'] }, ...more },
    labels,
  );

export const applyPolicy = (world, more = {}, dryRun = false) =>
  world.call('apply', {
    dryRun,
    documents: [
      manifest('BackupPolicy', 'p', { selector: { labels: APP }, schedule: '0 * * * *', keep: { last: 3 }, ...more }),
    ],
  });

/** A service `pg` whose `data` and `wal` are on one host. Each holds the write `first`. It is 00:10. */
export async function database({ names = ['data', 'wal'], spec = {}, write: isWritten = true, ...options } = {}) {
  const world = createWorld(options);
  const host = world.launch({ group: 'db' });
  await world.call('apply', { documents: names.map((name) => volume(name, spec)) });
  await world.advance('10m');
  const idOf = async (name) => (await world.status(name)).volumeId;
  const write = async (id) => {
    for (const name of names) expect(world.hosts.write(await idOf(name), { id }).ok).toBe(true);
  };
  if (isWritten) await write('first');
  const writesOn = async (name) => world.ec2.volume(await idOf(name)).data.writes;
  return { world, host, idOf, write, writesOn };
}

export const backups = async (world) => (await world.call('list', { kind: 'Backup' })).items;

export const completed = async (world) => (await backups(world)).filter(({ status }) => status.phase === 'Ready');

/** The snapshots in EC2 that belong to a backup. */
export const snapshots = ({ ec2 }) => ec2.snapshots().filter(({ tags }) => TAG.backupId in tags);

export const hoursOf = (list) =>
  [...new Set(list.map(({ startedAt }) => new Date(startedAt).toISOString().slice(5, 13)))].sort();

export const problems = async (world) => (await world.call('status')).lastAudit.backupProblems;

/** Takes a backup by hand, waits for it to finish, and answers with its name and status. */
export async function backUp(world, request = { labels: APP }) {
  const [{ metadata }] = (await world.call('backup', request)).items;
  let status = await world.status(metadata.name, 'Backup');
  for (let turns = 0; turns < 240 && status.phase === 'Pending'; turns++) {
    await world.advance('15s');
    status = await world.status(metadata.name, 'Backup');
  }
  return { name: metadata.name, ...status };
}

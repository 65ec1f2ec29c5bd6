import { expect } from 'vitest';
import { TAG } from '../../functions/core/ebs/tags.js';
import { MemoryStore } from '../../sandbox/memory-store.js';

export const OURS = { [TAG.deployment]: 'default' };
export const KEEP = { [TAG.keep]: 'true' };
export const DATA = ['ledger'];

/** Someone else's volume, with data on it. */
export const foreign = (world, seed = {}) => world.ec2.seedVolume({ sizeGiB: 10, writes: DATA, ...seed });

/** The same, once a person has given it the deployment's tag. */
export const handedOver = (world, { tags = {}, ...seed } = {}) =>
  foreign(world, { ...seed, tags: { ...OURS, ...tags } });

/** Makes a volume of ours from a snapshot of `DATA`, and leaves no trace of the source. */
export async function readyWithData(world, name, spec = {}) {
  const source = foreign(world);
  const fromSnapshot = world.ec2.takeSnapshot(source);
  const status = await world.ready(name, { fromSnapshot, ...spec });
  world.ec2.deleteSnapshot(fromSnapshot);
  world.ec2.deleteVolume(source);
  return status;
}

export const ids = (world) => world.ec2.volumes().map(({ id }) => id);
export const holders = (world, volumeId) => world.ec2.volume(volumeId).attachments.map(({ instanceId }) => instanceId);
export const usedGiB = async (world, pool) => (await world.status(pool, 'Pool')).usedGiB;
export const unclaimed = async (world) => (await world.call('status')).lastAudit.unclaimedIds;

/** The changes that EC2 took from our functions. */
export const mutations = (world, since = 0) =>
  world.cloud.journal
    .filter(({ actor, at }) => actor?.startsWith('ebs-reconciler') && at >= since)
    .filter(({ input }) => input.Parameters?.operation?.[0] !== 'sample')
    .map(({ action }) => action);

export const destroy = async (world, volumeId, terms = {}) =>
  (await world.call('destroy', { volumeIds: [volumeId], ...terms })).items[0];

/** A new, empty table, as after a reinstall. A worker that is still running is killed. */
export function loseTable(world) {
  useTable(world, new MemoryStore({ tableId: `new-${world.now()}` }));
}

export const backUpTable = (world) => world.deployment.store.copy(`restored-${world.now()}`);

export function useTable({ deployment }, store) {
  const { intercept, serial } = deployment;
  deployment.intercept = (call, proceed) =>
    call.invocation.serial <= serial ? new Promise(() => {}) : intercept(call, proceed);
  deployment.store = store;
}

export async function restoreTo(world, backup) {
  useTable(world, backup);
  await world.call('resume');
  await world.advance('1h');
}

export const removeRow = (world, name) => world.deployment.store.write([{ remove: { kind: 'Volume', name } }]);

export function expectPoolsToAddUp({ deployment }) {
  const items = deployment.store.items();
  const charges = items.flatMap(({ body }) => body.charges ?? []);
  for (const { name, body } of items.filter(({ kind }) => kind === 'Pool')) {
    expect(body.usedGiB).toBe(charges.reduce((sum, { pool, sizeGiB }) => sum + (pool === name ? sizeGiB : 0), 0));
  }
}

import { expect } from 'vitest';
import { createWorld, never } from './world.js';

export const GIB = 2 ** 30;
export const ZONES = ['us-east-1a', 'us-east-1b', 'us-east-1c'];
export const MOUNT = { path: '/data', services: ['db'] };

/** What the deployment itself did, by the model's journal. */
export const done = (world, action) =>
  world.cloud.journal.filter((each) => each.action === action && each.actor?.startsWith('ebs-reconciler'));
export const pulled = (world) => world.cloud.journal.filter(({ action }) => action === 'PulledWhileMounted');
export const holders = (world, volumeId) => world.ec2.volume(volumeId).attachments.map(({ instanceId }) => instanceId);
export const writesOn = (world, volumeId) => world.ec2.volume(volumeId).data.writes;
export const filesystemGiB = (world, volumeId) => world.ec2.volume(volumeId).data.filesystem.sizeGiB;
export const volumeIds = (world) => world.ec2.volumes().map(({ id }) => id);
export const mountedAt = (world, host, path = '/data') =>
  world.hosts.mounts(host).find((mount) => mount.path === path)?.volumeId;

export async function untilStatus(world, name, holds, withinSeconds = 3600) {
  let status = await world.status(name);
  for (let seconds = 0; seconds < withinSeconds && !holds(status); seconds++) {
    await world.advance('1s');
    status = await world.status(name);
  }
  expect(holds(status), `waiting for ${holds}, at ${status.reason}: ${status.message}`).toBeTruthy();
  return status;
}

export const untilStage = (world, stage, name = 'data') =>
  untilStatus(world, name, ({ migration }) => migration?.stage === stage);

/** The volume `data`, mounted for the service `db` on a host of the group `db`, and holding the write `first`. */
export async function served(more = {}, { usedGiB = 1, world = createWorld() } = {}) {
  const host = world.launch({ group: 'db' });
  const spec = { size: '100Gi', attach: { autoScalingGroup: 'db' }, mount: MOUNT, ...more };
  const { volumeId } = await world.ready('data', spec);
  expect(world.hosts.write(volumeId, { id: 'first', bytes: usedGiB * GIB }).ok).toBe(true);
  return { world, host, spec, volumeId };
}

/** An application that writes whenever it finds /data mounted. Answers with the live list of acknowledged writes. */
export function keepWriting(world, everyMs = 1000) {
  const acknowledged = ['first'];
  const writer = { acknowledged, stop: () => Object.assign(writer, { stopped: true }), stopped: false };
  const write = () => {
    if (writer.stopped) return;
    for (const { volumeId } of world.hosts.mounts().filter(({ path }) => path === '/data')) {
      const result = world.hosts.write(volumeId, { through: 'mount' });
      if (result.ok) acknowledged.push(result.id);
    }
    world.rig.clock.at(world.now() + everyMs, write);
  };
  write();
  return writer;
}

/** Exactly one volume serves /data: the record's, writable, with its service running and all of these writes. */
export async function expectInService(world, writes = ['first']) {
  const { phase, message, volumeId, instanceId } = await world.status('data');
  expect(phase, message).toBe('Ready');
  expect(world.hosts.mounts()).toMatchObject([{ volumeId, instanceId, path: '/data', readOnly: false }]);
  expect(world.hosts.services(instanceId)).toEqual(['db']);
  expect(writesOn(world, volumeId)).toEqual(writes);
  return volumeId;
}

/**
 * Kills the worker just after its call of this number lands, of those that change a record or anything in AWS.
 * Answers with whether that has happened, and stops counting when asked.
 */
export function killWorkerAt(world, number) {
  const { deployment } = world;
  const { intercept } = deployment;
  let [left, victim] = [number, undefined];
  const changes = ({ service, action, input }) =>
    service === 'dynamodb'
      ? action === 'write' && input[0].some(({ put }) => put?.kind === 'Volume' || put?.kind === 'Disposal')
      : /^(Create|Attach|Detach|Delete|Send)/.test(action);
  deployment.intercept = async (call, proceed) => {
    if (call.invocation === victim) return never();
    if (call.invocation.name !== 'reconcile' || !changes(call) || left-- !== 0) return intercept(call, proceed);
    victim = call.invocation;
    await Promise.allSettled([(async () => proceed())()]);
    return never();
  };
  return () => {
    left = -1;
    return victim !== undefined;
  };
}

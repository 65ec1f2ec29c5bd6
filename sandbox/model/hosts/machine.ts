import type { Filesystem } from '../records.js';
import type { World } from '../world.js';
import type { Host, Unit } from './records.js';

// Models what a host's kernel and systemd do by themselves, without any command from us.

export function addHost(world: World, instanceId: string): void {
  world.hosts.set(instanceId, {
    instanceId,
    isUp: false,
    isHung: false,
    isAgentRunning: true,
    boots: 0,
    disks: new Set(),
    mounts: new Map(),
    units: new Map(),
    jobs: new Map(),
    sequences: new Map(),
    backupRuns: new Map(),
    runningServices: new Set(),
    inService: new Set(),
    hadFilesystem: new Set(),
    formatted: new Map(),
    hiddenDevices: new Set(),
    occupiedPaths: new Set(),
    rootFiles: new Map(),
    brokenServices: new Set(),
    enabledServices: new Set(),
    missingServices: new Set(),
    missingUsers: new Set(),
    uids: new Map(),
    isCloudInitRunning: false,
    holds: new Map(),
    interrupted: new Map(),
    seeded: new Set(),
    refusals: new Map(),
    failedSeeds: new Map(),
    waiting: [],
  });
}

export function hostOf(world: World, instanceId: string): Host {
  const host = world.hosts.get(instanceId);
  if (!host) throw new Error(`The model has never had ${instanceId}.`);
  return host;
}

export const answers = (host: Host): boolean => host.isUp && !host.isHung && host.isAgentRunning;

/** Calls `attempt` now, and again at each change of the host, until it returns true. */
export function whenPossible(host: Host, attempt: () => boolean): void {
  if (!attempt()) host.waiting.push(attempt);
}

export function wake(host: Host): void {
  for (const attempt of host.waiting.splice(0)) whenPossible(host, attempt);
}

export function changeFilesystem(world: World, volumeId: string, change: Partial<Filesystem>): void {
  const { data } = world.volumes.known(volumeId);
  if (!data.filesystem) return;
  world.volumes.update(volumeId, { data: { ...data, filesystem: { ...data.filesystem, ...change } } });
}

export const isMountable = (filesystem: Filesystem | undefined): filesystem is Filesystem =>
  filesystem?.condition === 'clean' || filesystem?.condition === 'dirty';

export const mountAt = (host: Host, path: string) => [...host.mounts.values()].find((mount) => mount.path === path);

export function addMount(host: Host, { volumeId, path, options }: Pick<Unit, 'volumeId' | 'path' | 'options'>): void {
  host.mounts.set(volumeId, { volumeId, path, options, readOnly: options.includes('ro'), users: [], isFrozen: false });
}

/** Whether every mount that the service needs is there, and neither a hold nor a shrink keeps it from starting. */
function mayStart(host: Host, service: string): boolean {
  if ([...host.holds.values()].some(({ services }) => services.includes(service))) return false;
  return [...host.units.values()].every(
    (unit) =>
      (!unit.services.includes(service) ||
        ((unit.armed || host.inService.has(unit.volumeId)) && mountAt(host, unit.path))) &&
      unit.alsoNeeds.every((need) => need.service !== service || mountAt(host, need.path)),
  );
}

/** Returns the services that it tried to start and could not. */
export function startServices(host: Host, services: string[]): string[] {
  const ready = services.filter((service) => mayStart(host, service));
  for (const service of ready) {
    if (!host.brokenServices.has(service) && !host.missingServices.has(service)) host.runningServices.add(service);
  }
  return ready.filter((service) => !host.runningServices.has(service));
}

export function stopServices(host: Host, volumeId: string): void {
  for (const service of host.units.get(volumeId)?.services ?? []) host.runningServices.delete(service);
}

/** Thaws those of the volumes that are frozen. `by` says in the journal what ended the freeze. */
export function thawMounts(
  world: World,
  host: Host,
  volumeIds: string[],
  by: 'request' | 'timer' | 'person' | 'shutdown' | 'unmount',
): void {
  const frozen = volumeIds.flatMap((volumeId) => host.mounts.get(volumeId) ?? []).filter(({ frozenBy }) => frozenBy);
  const runId = frozen[0]?.frozenBy;
  if (!runId) return;
  for (const mount of frozen) delete mount.frozenBy;
  world.record('Thaw', [...frozen.map(({ volumeId }) => volumeId), host.instanceId], { runId, by });
}

export function dropMount(world: World, host: Host, volumeId: string, isClean: boolean): void {
  thawMounts(world, host, [volumeId], 'unmount');
  if (!host.mounts.delete(volumeId)) return;
  stopServices(host, volumeId);
  const condition = world.volumes.known(volumeId).data.filesystem?.condition;
  if (!isClean && condition === 'clean') changeFilesystem(world, volumeId, { condition: 'dirty' });
}

export function removeDisk(world: World, host: Host, volumeId: string): void {
  if (host.mounts.has(volumeId)) world.record('PulledWhileMounted', [volumeId, host.instanceId], {}, 'aws');
  dropMount(world, host, volumeId, false);
  host.disks.delete(volumeId);
}

export function shutDown(world: World, host: Host): void {
  for (const run of host.backupRuns.values()) {
    if (run.lockedIds.length > 0) run.spoiled = 'The host restarted during the freeze.';
    thawMounts(world, host, run.lockedIds, 'shutdown');
    run.lockedIds = [];
  }
  for (const volumeId of [...host.mounts.keys()]) dropMount(world, host, volumeId, !host.isHung);
  host.runningServices.clear();
  host.hiddenDevices.clear();
  host.inService.clear();
  host.isUp = false;
  host.isHung = false;
  wake(host);
}

export function boot(world: World, host: Host): void {
  host.isUp = true;
  host.boots++;
  const instance = world.instances.known(host.instanceId);
  const root = instance.attachments.find(({ device }) => device === instance.rootDevice);
  if (root) addMount(host, { volumeId: root.volumeId, path: '/', options: [] });

  const units = [...host.units.values()];
  for (const unit of units) {
    if (!unit.armed || unit.successorId || !host.disks.has(unit.volumeId) || mountAt(host, unit.path)) continue;
    if (isMountable(world.volumes.known(unit.volumeId).data.filesystem)) addMount(host, unit);
  }
  for (const unit of units) startServices(host, unit.services);
  startServices(host, [...host.enabledServices]);
  wake(host);
}

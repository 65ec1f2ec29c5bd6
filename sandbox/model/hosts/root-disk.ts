import type { HostNote, MountRequest } from '../../../functions/core/host/protocol.js';
import { toIso } from '../../../functions/core/util/time.js';
import type { World } from '../world.js';
import { contentsOf, measure, mountedFilesystem, Refusal } from './filesystem.js';
import { changeFilesystem, mountAt } from './machine.js';
import type { Host } from './records.js';

// What a mount does about the files, services and accounts on the root disk, as hold.sh, seed.sh and owner.sh do.

const DEFAULT_UID = 1500;

export function isInPlace(host: Host, { volumeId, path }: MountRequest): boolean {
  const mounted = host.mounts.get(volumeId);
  return mounted !== undefined && [path, host.units.get(volumeId)?.path].includes(mounted.path);
}

export function hasServed(world: World, { volumeId, served }: MountRequest): boolean {
  return served === 'yes' || (served === 'ifFormatted' && contentsOf(world, volumeId).filesystem !== undefined);
}

const running = (host: Host, { services }: MountRequest) => services.filter((each) => host.runningServices.has(each));

export function noteRunningServices(world: World, host: Host, request: MountRequest): void {
  const services = running(host, request);
  if (services.length > 0 && !mountAt(host, request.path))
    host.interrupted.set(request.volumeId, { services, at: world.now });
}

function holdServices(world: World, host: Host, request: MountRequest): void {
  const { volumeId, path, services } = request;
  noteRunningServices(world, host, request);
  host.holds.set(volumeId, { path, services });
  for (const service of services) host.runningServices.delete(service);
}

const asideOf = ({ volumeId, path }: MountRequest): string => `${path}.before-${volumeId}`;
const movedAside = (host: Host, request: MountRequest): string[] =>
  [...host.occupiedPaths].filter((path) => path.startsWith(asideOf(request)));

export function rootDiskNotes(host: Host, request: MountRequest): HostNote[] {
  const { volumeId, path } = request;
  const notes: HostNote[] = [];
  const stopped = host.interrupted.get(volumeId);
  if (stopped) {
    const message = `${stopped.services.join(' ')} had been running on the root disk until we stopped it at ${toIso(stopped.at)}.`;
    notes.push({ reason: 'RanOnRootDisk', message });
  }
  if (host.seeded.has(volumeId))
    notes.push({ reason: 'Seeded', message: `The files of ${path} were copied onto ${volumeId} and verified.` });
  for (const aside of movedAside(host, request))
    notes.push({ reason: 'FilesMovedAside', message: `The host's own files were moved to ${aside}.` });
  return notes;
}

/** Applies R23 before a mount is refused. Returns sentences that say what became of the services. */
export function beforeRefusingMount(world: World, host: Host, request: MountRequest): string[] {
  if (request.services.length === 0 || isInPlace(host, request)) return [];
  const isHeld = host.holds.has(request.volumeId) || host.seeded.has(request.volumeId);
  if (isHeld || hasServed(world, request) || movedAside(host, request).length > 0) {
    holdServices(world, host, request);
    return [`${request.services.join(' ')} is stopped, and cannot start until the volume is mounted.`];
  }
  const left = running(host, request);
  return left.length > 0
    ? [`${left.join(' ')} is left running on the root disk, as this volume has never been mounted.`]
    : [];
}

function awaitSetup(world: World, { setupDeadline = 0 }: MountRequest, what: string): void {
  if (world.now >= setupDeadline) return;
  throw new Refusal('HostSetupPending', `${what} We wait for the host's setup until ${toIso(setupDeadline)}.`);
}

/** Returns undefined for an account that the host does not have. */
export function uidOf(host: Host, owner = 'root'): number | undefined {
  const [user = ''] = owner.split(':');
  if (/^\d+$/.test(user)) return Number(user);
  if (host.missingUsers.has(user)) return undefined;
  return user === 'root' ? 0 : (host.uids.get(user) ?? DEFAULT_UID);
}

export function resolveOwner(world: World, host: Host, request: MountRequest): number {
  const uid = uidOf(host, request.owner);
  if (uid !== undefined) return uid;
  awaitSetup(world, request, `The host does not know the owner ${request.owner} yet.`);
  throw new Refusal('MountFailed', `The host does not know the owner ${request.owner}.`);
}

export function awaitPackage(world: World, host: Host, request: MountRequest): void {
  if (request.existingFiles !== 'Seed' || isInPlace(host, request)) return;
  if (uidOf(host, request.owner) === undefined)
    awaitSetup(world, request, `The host does not know the owner ${request.owner} yet.`);
  const missing = request.services.find((service) => host.missingServices.has(service));
  if (missing) awaitSetup(world, request, `The host has no service ${missing} yet.`);
  if (host.isCloudInitRunning) awaitSetup(world, request, 'cloud-init is still running.');
}

export function misownedFiles(world: World, host: Host, { volumeId, path, owner }: MountRequest): string | undefined {
  const found = contentsOf(world, volumeId).filesystem?.uid;
  const uid = owner === undefined ? undefined : uidOf(host, owner);
  if (!found || uid === undefined || found === uid) return undefined;
  const cause = `The files in ${path} belong to uid ${found}, but ${owner} is uid ${uid} on this host.`;
  return `${cause} To hand them over, run \`chown -hR --from=${found} ${uid} ${path}\` there.`;
}

const wantsSeed = (host: Host, { existingFiles, path }: MountRequest): boolean =>
  existingFiles === 'Seed' && !mountAt(host, path) && host.occupiedPaths.has(path);

/**
 * In the model an operation is never cut short. So, unlike seed.sh, a seed needs no marker on the volume, and a failed
 * seed leaves the volume blank.
 */
export function seedFilesystem(world: World, host: Host, request: MountRequest): void {
  const { volumeId, path } = request;
  if (!wantsSeed(host, request)) return;
  const { writes = [], bytes = 0 } = host.rootFiles.get(path) ?? {};
  const data = contentsOf(world, volumeId);
  if (bytes >= measure(mountedFilesystem(world, volumeId)).availableBytes) {
    world.volumes.update(volumeId, { data: { ...data, filesystem: undefined } });
    throw new Refusal('SeedFailed', `${path} holds more than ${volumeId} has room for. Give it a larger size.`);
  }
  holdServices(world, host, request);
  world.volumes.update(volumeId, { data: { ...data, writes } });
  changeFilesystem(world, volumeId, { usedBytes: bytes });
  host.seeded.add(volumeId);
  world.record('Seed', [volumeId, host.instanceId], { path });
}

export function moveFilesAside(world: World, host: Host, request: MountRequest): void {
  if (!wantsSeed(host, request)) return;
  holdServices(world, host, request);
  const earlier = movedAside(host, request).length;
  const aside = earlier > 0 ? `${asideOf(request)}.${earlier + 1}` : asideOf(request);
  const files = host.rootFiles.get(request.path);
  host.occupiedPaths.delete(request.path);
  host.rootFiles.delete(request.path);
  host.occupiedPaths.add(aside);
  if (files) host.rootFiles.set(aside, files);
}

import { effectiveSpec } from '../../../api/effective-spec.js';
import type { MountSpec } from '../../../api/spec.js';
import type { Disk } from '../../../disk/record.js';
import type { MountRequest } from '../../../host/protocol.js';
import { done, type Step, wait } from '../../../reconcile/decision.js';
import { LINK } from '../../../reconcile/links.js';
import { type Observed, recordsOf } from '../../../reconcile/observed.js';
import { CONSISTENCY_WINDOW_MS } from '../../../util/time.js';
import { isLost } from '../model/binding.js';
import { removalOf } from '../model/lifecycle.js';
import { memberOf, type Volume, wasInService } from '../model/record.js';
import { hostTarget } from '../model/spec.js';
import { pathsInPlace } from './mount-in-place.js';

/** The other volumes that have this one's attach target and one of its services. */
export function volumesSharingServices(volume: Volume, seen: Observed): Volume[] {
  const target = hostTarget(volume);
  const { services = [] } = effectiveSpec(volume).mount ?? {};
  if (!target || services.length === 0) return [];
  const links = seen
    .links(LINK.target(target))
    .filter(
      ({ owner, mount }) => owner.name !== volume.name && mount?.services.some((each) => services.includes(each)),
    );
  return recordsOf(links, seen).filter((each) => each !== undefined);
}

/** P4: a service whose volumes have settled on two hosts starts on neither. */
export const planSharedServices: Step<Volume> = (volume, seen, now) => {
  const { host, disk } = volume;
  const member = memberOf(volume);
  if (!host || !disk || member) return done();
  const apart = volumesSharingServices(volume, seen).find(
    (each) => !isLost(each) && each.host && each.host.instanceId !== host.instanceId && each.disk?.zone === disk.zone,
  );
  if (!apart?.host) return done();
  const certainAt = Math.max(host.since, apart.host.since) + CONSISTENCY_WINDOW_MS;
  if (now < certainAt) return done(certainAt);
  const cause = `Its services also wait for ${apart.name}, which has the same attach target and is on ${apart.host.instanceId}.`;
  return wait('ServiceFailed', `${cause} Attach both to one instance, or give them different targets.`);
};

/**
 * The mount that a volume has on a host, whose unmount will stop its services, and, once it may have served, the one
 * that it is to have there. While a shrink switches, only the second says that the services must wait.
 */
function mountsOn(instanceId: string, volume: Volume): MountSpec[] {
  const { disk, host } = volume;
  const removal = removalOf(volume);
  const served = wasInService(volume);
  const declared = effectiveSpec(volume).mount;
  if (!declared) return [];
  const actual = disk?.mount?.instanceId === instanceId ? [{ ...declared, path: disk.mount.path }] : [];
  const mayHaveServed = served || Boolean(disk?.possibleMounts);
  return host?.instanceId === instanceId && mayHaveServed && !removal ? [...actual, declared] : actual;
}

/** The mounts that are bound for this volume's host, and those that have yet to leave it. */
function mountsBeside(volume: Volume, disk: Disk, target: string, services: string[], seen: Observed): MountSpec[] {
  // With no host, it stays where it is, and the volumes that are bound for its target are not coming there.
  const targeted = volume.host ? seen.links(LINK.target(target)) : [];
  // The records of volumes that share no service are not read, so a damaged one cannot hold this mount up.
  const links = targeted.filter(({ mount }) => mount?.services.some((each) => services.includes(each)));
  // A link outlives a row that was removed by hand, and must not then hold a service back for ever.
  const records = recordsOf(links, seen);
  const bound = links.flatMap(({ mount }, index) =>
    records[index] && mount && (mount.zone ?? disk.zone) === disk.zone ? [mount] : [],
  );

  const instanceId = volume.host?.instanceId ?? disk.mount?.instanceId ?? '';
  const others = seen
    .links(LINK.host(instanceId))
    .filter(({ owner }) => !targeted.some((each) => each.owner.name === owner.name));
  const otherRecords = recordsOf(others, seen).filter((each) => each !== undefined);
  const here = otherRecords.flatMap((other) => mountsOn(instanceId, other));

  // A member that is being replaced has no link for a while, and its services must wait for it all the same.
  const member = memberOf(volume);
  const set = member && seen.record('VolumeSet', member.set);
  const templates = Object.values(set?.spec.templates ?? {}).flatMap(({ mount }) => mount ?? []);

  const neighbours = [...records.filter((each) => each !== undefined), ...otherRecords];
  const inPlace = pathsInPlace(
    neighbours.filter(({ name }) => name !== volume.name),
    instanceId,
  );
  return [...bound, ...here, ...templates].map((mount) => ({ ...mount, path: inPlace.get(mount.path) ?? mount.path }));
}

/** The other mounts that this one's services need too, in a fixed order. */
export function alsoNeeds(volume: Volume, disk: Disk, mount: MountSpec, seen: Observed): MountRequest['alsoNeeds'] {
  const target = hostTarget(volume);
  if (!target || !mount.services?.length) return [];
  const others = mountsBeside(volume, disk, target, mount.services, seen).filter(({ path }) => path !== mount.path);
  return mount.services.flatMap((service) => {
    const paths = others.filter(({ services }) => services?.includes(service)).map(({ path }) => path);
    return [...new Set(paths)].sort().map((path) => ({ service, path }));
  });
}

import { ApiError, type RequestOf, type ResultOf } from '../api.js';
import { LINK } from '../links.js';
import type { SeenSnapshot } from '../observed.js';
import { withIntentInDoubt } from '../outcome.js';
import { newRecord, noted, revised } from '../records/base.js';
import type { Disposal } from '../records/disposal.js';
import type { Volume } from '../records/volume.js';
import type { VolumeSpec } from '../spec.js';
import { TAG } from '../tags.js';
import { DAY, type Instant, toIso } from '../time.js';
import { toView } from '../view.js';
import { attachPolicy, effectiveSpec } from '../volume/spec.js';
import type { Observed } from '../world.js';
import { assertZone, begun, migrating } from './migrate.js';
import { assertNotMigrating, beingDeleted, changed, type Ruling, unchanged, VOLUME_ID } from './ruling.js';

type Request = RequestOf<'restore'> & { uid: string };
type Restoring = Ruling<ResultOf<'restore'>>;

function completedSnapshot(id: string, seen: Observed): SeenSnapshot {
  const snapshot = seen.snapshot(id);
  if (!snapshot) throw new ApiError('NotFound', `This account has no snapshot ${id}.`);
  if (snapshot.state !== 'completed')
    throw new ApiError('Refused', `${id} is ${snapshot.state}. Only a completed snapshot can be restored.`);
  return snapshot;
}

/** The named one, else the final one, else the newest that anyone took of the volume. */
function pickSnapshot(
  volumeId: string,
  preferredId: string | undefined,
  request: Request,
  seen: Observed,
): SeenSnapshot {
  if (request.snapshot !== undefined) return completedSnapshot(request.snapshot, seen);
  const all = seen
    .snapshotsOf(volumeId)
    .filter(({ state }) => state === 'completed')
    .sort((a, b) => b.startedAt - a.startedAt);
  const snapshot = all.find(({ id }) => id === preferredId) ?? all[0];
  if (!snapshot)
    throw new ApiError(
      'Refused',
      `There is no completed snapshot of ${volumeId}. If you have one of a copy, pass --snapshot ID.`,
    );
  return snapshot;
}

/** Nothing in a restored spec may delete it again at once, or take the place of the volume now in service. */
function revived(
  { spec, defaults }: Pick<Volume, 'spec' | 'defaults'>,
  keepsHost: boolean,
): Pick<Volume, 'spec' | 'defaults'> {
  const scratch = effectiveSpec({ spec, defaults }).attach?.onHostGone === 'Delete';
  const tamed = (each: VolumeSpec): VolumeSpec => ({
    ...each,
    ttl: undefined,
    attach: scratch ? undefined : keepsHost ? each.attach : attachPolicy(each.attach),
  });
  return { spec: tamed(spec), defaults: defaults && tamed(defaults) };
}

function newVolume(
  source: Pick<Volume, 'labels' | 'spec' | 'defaults'>,
  name: string,
  keepsHost: boolean,
  request: Request,
  seen: Observed,
  now: Instant,
): Volume {
  const namesake = seen.record('Volume', name);
  if (namesake?.leaving) throw beingDeleted(name);
  if (namesake) throw new ApiError('Conflict', `The name ${name} is in use. Pass --as NAME to restore under another.`);
  const { spec, defaults } = revived(source, keepsHost);
  const pool = spec.pool !== undefined && seen.record('Pool', spec.pool) ? spec.pool : undefined;
  return {
    ...newRecord('Volume', name, request.uid, now),
    labels: source.labels,
    spec: { ...spec, pool },
    defaults,
    attempts: 0,
    charges: [],
  };
}

/** R12: a write that seemed to fail may have been stored, and the request is then ruled on again. */
function alreadyRestored(name: string, request: Request, seen: Observed): Restoring | undefined {
  const volume = seen.record('Volume', name);
  return volume?.uid === request.uid ? unchanged({ volume: toView(volume), message: `Restoring ${name}.` }) : undefined;
}

function fromSnapshot(
  source: Volume | Disposal,
  snapshot: SeenSnapshot,
  request: Request,
  seen: Observed,
  now: Instant,
): Restoring {
  const origin: Pick<Volume, 'spec' | 'defaults'> & { name?: string } =
    source.kind === 'Volume' ? source : (source.former ?? { spec: {} });
  const name = request.as ?? origin.name;
  const { disk } = source;
  if (name === undefined || !disk)
    throw new ApiError('Invalid', `${request.name} had no record. Pass --as NAME to give it one.`);
  const repeated = alreadyRestored(name, request, seen);
  if (repeated) return repeated;
  const zone = request.zone ?? disk.zone;
  const keepsHost = name === origin.name && (zone === disk.zone || !origin.spec.attach?.instance);
  const base = newVolume({ ...origin, labels: source.labels }, name, keepsHost, request, seen, now);
  const tags = source.kind === 'Disposal' ? { ...source.tags, ...base.spec.tags } : base.spec.tags;
  const performance = { ...disk.performance, sizeGiB: Math.max(disk.performance.sizeGiB, snapshot.sizeGiB) };
  const volume: Volume = {
    ...base,
    spec: { ...base.spec, zone: base.spec.zone && zone },
    // As defaults, so that applying the old manifest again neither removes them nor shows a difference.
    defaults: { ...base.defaults, tags: { ...base.defaults?.tags, ...tags } },
    restoreFrom: { snapshotId: snapshot.id, zone, performance, kmsKeyId: disk.kmsKeyId },
  };
  const message = `Restoring ${name} in ${zone} from ${snapshot.id}, taken at ${toIso(snapshot.startedAt)}.`;
  // The snapshot must outlast the create.
  const held = source.kind === 'Disposal' &&
    source.expiresAt !== undefined && {
      ...source,
      expiresAt: Math.max(source.expiresAt, now + DAY),
      restoringAs: name,
    };
  return {
    changes: [{ after: noted(volume, 'Restoring', message, now) }, ...(held ? [{ before: source, after: held }] : [])],
    result: { volume: toView(volume), message },
  };
}

function takeBack(volume: Volume, now: Instant): Volume {
  const back = { ...volume, ...revived(volume, true), leaving: undefined, consent: undefined, disposing: undefined };
  return noted(revised(back, now), 'Restored', 'The deletion was cancelled.', now);
}

/** R8: only while no delete has been intended. */
function cancelDisposal(stored: Disposal, request: Request, seen: Observed, now: Instant): Restoring {
  const { disk, former, charges, replacedBy, name: volumeId, labels } = withIntentInDoubt(stored);
  const kept = {
    ...disk,
    boundAt: now,
    tagKeys: replacedBy ? [...disk.tagKeys, TAG.replacedBy] : disk.tagKeys,
    tagged: undefined,
    blank: undefined,
  };
  const waiting = former && seen.record('Volume', former.name);
  const name = request.as ?? former?.name;
  if (name === undefined) {
    const message = `${volumeId} is kept, unclaimed. To manage it, run: ebsctl import ${volumeId} --name NAME`;
    return changed(stored, undefined, { message });
  }
  const own = waiting?.disposing === volumeId && waiting.name === name ? waiting : undefined;
  const source = former ?? { spec: { volumeId } };
  const base = own
    ? { ...takeBack(own, now), failure: undefined }
    : newVolume({ ...source, labels }, name, name === former?.name, request, seen, now);
  const volume: Volume = {
    ...base,
    spec: { ...base.spec, zone: base.spec.zone && disk.zone },
    disk: kept,
    charges,
    served: true,
  };
  const message = `The deletion of ${volumeId} is cancelled. It is the volume of ${name}.`;
  return { changes: [{ before: own, after: volume }, { before: stored }], result: { volume: toView(volume), message } };
}

function fromTrash(disposal: Disposal, request: Request, seen: Observed, now: Instant): Restoring {
  const { name: volumeId, deleteIntendedAt, deletedAt, disk, snapshots } = disposal;
  const asItIs = request.snapshot === undefined && (request.zone ?? disk.zone) === disk.zone;
  if (deleteIntendedAt === undefined && deletedAt === undefined && asItIs)
    return cancelDisposal(disposal, request, seen, now);
  if (deleteIntendedAt === undefined && deletedAt === undefined && request.snapshot === undefined) {
    const way = `Restore it without --zone, and then run: ebsctl move NAME --zone ${request.zone}`;
    throw new ApiError('Refused', `${volumeId} is still there, in ${disk.zone}. ${way}`);
  }
  // A delete that has not landed may have been refused because the volume is in use, with newer data than any snapshot.
  if (
    deletedAt === undefined &&
    request.snapshot === undefined &&
    (request.as === undefined || snapshots.current?.completedAt === undefined)
  ) {
    const way = `Once it is gone, run this again to restore its final snapshot. To save the volume itself, tag it ${TAG.keep}.`;
    throw new ApiError('Conflict', `${volumeId} can no longer be taken back as it is. ${way}`, { retryable: true });
  }
  return fromSnapshot(
    disposal,
    pickSnapshot(volumeId, snapshots.current?.snapshotId, request, seen),
    request,
    seen,
    now,
  );
}

function inPlace(volume: Volume, request: Request, seen: Observed, now: Instant): Restoring {
  const { name, disk, leaving } = volume;
  if (leaving) {
    if (leaving.mode === 'release' && (leaving.untagged ?? leaving.untagDoubtUntil ?? volume.intent))
      throw beingDeleted(name);
    const after = takeBack(volume, now);
    return changed(volume, after, { volume: toView(after), message: `The deletion of ${name} is cancelled.` });
  }
  assertNotMigrating(volume);
  if (!disk)
    throw new ApiError(
      'Conflict',
      `${name} exists, and has no volume yet. Delete it first, or pass a volume id with --as NAME.`,
    );
  if (!volume.lost && request.snapshot === undefined) {
    throw new ApiError(
      'Refused',
      `${name} is not deleted or Lost. To take it back to a snapshot, pass --snapshot ID. For an earlier volume of that name, pass its id from: ebsctl get trash`,
    );
  }
  const snapshot = pickSnapshot(disk.volumeId, undefined, request, seen);
  if (request.as !== undefined && request.as !== name) return fromSnapshot(volume, snapshot, request, seen, now);

  const zone = request.zone ?? disk.zone;
  const sizeGiB = Math.max(snapshot.sizeGiB, disk.performance.sizeGiB);
  const original = volume.lost ? '' : ` ${disk.volumeId} is then detached and kept, unclaimed.`;
  const message = `Restoring ${name} in ${zone} from ${snapshot.id}, taken at ${toIso(snapshot.startedAt)}.${original}`;
  const after = migrating(
    volume,
    { ...begun(now), type: 'restore', stage: 'creating', zone, sizeGiB, snapshotId: snapshot.id },
    message,
    now,
  );
  return changed(volume, after, { volume: toView(after), message });
}

export function ruleOnRestore(request: Request, seen: Observed, now: Instant): Restoring {
  const { name, zone } = request;
  if (zone !== undefined) assertZone(zone, seen);
  const byId = VOLUME_ID.test(name);
  const owner = byId ? seen.owner(name) : { kind: 'Volume', name };
  const volume = owner?.kind === 'Volume' ? seen.record('Volume', owner.name) : undefined;
  const repeated = alreadyRestored(request.as ?? volume?.name ?? name, request, seen);
  if (repeated) return repeated;
  if (volume && !volume.successorOf && volume.disposing === undefined) return inPlace(volume, request, seen, now);

  const ids = byId ? [name] : seen.links(LINK.trash(name)).map((link) => link.owner.name);
  const [latest] = seen
    .records('Disposal', ids)
    .filter((each) => each !== undefined)
    .sort((a, b) => b.createdAt - a.createdAt);
  if (latest) return fromTrash(latest, request, seen, now);
  throw new ApiError(
    'NotFound',
    `${name} is not in the trash. If you have a snapshot of it, apply a volume with spec.fromSnapshot.`,
  );
}

import { ApiError, type RequestOf, type ResultOf } from '../api.js';
import { limitProblems } from '../limits.js';
import { isPercent, toGiB, toPercent } from '../quantity.js';
import { dueAt, noted, revised } from '../records/base.js';
import type { Volume } from '../records/volume.js';
import { DEFAULTS } from '../spec.js';
import { type Instant, toIso } from '../time.js';
import { toView } from '../view.js';
import type { View } from '../views.js';
import { chargedGiB, freeGiB } from '../volume/charge.js';
import { nextModificationAt } from '../volume/modify.js';
import { attachPolicy, effectiveSpec, targetGiB } from '../volume/spec.js';
import type { Observed } from '../world.js';
import { withConsent } from './delete.js';
import { withSpec } from './revise.js';
import {
  assertNotMember,
  changed,
  editableVolume,
  existingVolume,
  notFound,
  type Ruling,
  unchanged,
} from './ruling.js';
import { suddenEndProblems } from './sudden-end.js';

const edited = (before: Volume, after: Volume): Ruling<View<'Volume'>> => changed(before, after, toView(after));

export function ruleOnAttach(
  { name, instance }: RequestOf<'attach'>,
  seen: Observed,
  now: Instant,
): Ruling<View<'Volume'>> {
  const volume = editableVolume(name, seen);
  assertNotMember(volume);
  const { spec, disk } = volume;
  if (spec.attach?.instance === instance) return unchanged(toView(volume));
  const zone = seen.instance(instance)?.zone;
  if (disk && zone !== undefined && zone !== disk.zone) {
    throw new ApiError(
      'Refused',
      `${instance} is in ${zone}, and ${name} is in ${disk.zone}. First run: ebsctl move ${name} --zone ${zone}`,
    );
  }
  const next = withSpec(volume, { ...spec, attach: { ...attachPolicy(spec.attach), instance } }, now);
  const [problem] = suddenEndProblems(volume, next, seen, now);
  if (problem) throw new ApiError('Refused', problem.message);
  return edited(volume, next);
}

/** It is consent to undo whatever attachment the volume has now, whoever made it. */
export function ruleOnDetach(
  { name, force }: RequestOf<'detach'>,
  seen: Observed,
  now: Instant,
): Ruling<View<'Volume'>> {
  const volume = existingVolume(name, seen);
  const consent = withConsent(volume.consent, { foreign: true, force }, now);
  const { spec, defaults, host, disk, member, migration, leaving } = volume;
  // Here the spec is not ours to edit, or is not what holds the volume: the command only consents.
  const blockedByOthers =
    host &&
    ['ForeignAttachment', 'DetachStuck', 'MountBusy', 'AgentUnreachable'].includes(volume.status.reason ?? '') &&
    disk?.attachedTo?.instanceId !== host.instanceId;
  const selectorLeft =
    !host &&
    !spec.attach?.instance &&
    disk?.attaches.some((each) => each.releasingSince !== undefined && each.goneAt === undefined);
  if (member && host && !blockedByOthers) assertNotMember(volume);
  if (member || migration || leaving || blockedByOthers || selectorLeft)
    return edited(volume, revised({ ...volume, consent }, now));

  const detached = withSpec(volume, { ...spec, attach: attachPolicy(spec.attach) }, now);
  return edited(volume, {
    ...detached,
    consent,
    defaults: defaults && { ...defaults, attach: attachPolicy(defaults.attach) },
  });
}

export function ruleOnRetry({ name }: RequestOf<'retry'>, seen: Observed, now: Instant): Ruling<View<'Volume'>> {
  const volume = existingVolume(name, seen);
  const failure = volume.failure && { ...volume.failure, restart: true as const };
  // The host is asked again too, in case someone has mended or undone something there.
  const { disk } = volume;
  const rechecked =
    disk && !volume.migration
      ? {
          ...disk,
          mount: disk.mount && { ...disk.mount, confirmed: undefined },
          budgetBackAt: undefined,
          filesystemGiB: disk.unsupportedLayout ? undefined : disk.filesystemGiB,
        }
      : disk;
  return edited(volume, revised({ ...volume, disk: rechecked, failure, erroredMs: undefined }, now));
}

export function ruleOnPause(name: string, paused: boolean, seen: Observed, now: Instant): Ruling<{ message: string }> {
  const volume = existingVolume(name, seen);
  const message = paused
    ? `${name} is paused: nothing changes its volume until you run: ebsctl resume ${name}`
    : `${name} is resumed.`;
  if (paused === (volume.paused ?? false)) return unchanged({ message });
  const changes = [{ before: volume, after: revised({ ...volume, paused: paused || undefined }, now) }];
  const disposal = volume.disposing === undefined ? undefined : seen.record('Disposal', volume.disposing);
  return {
    changes: disposal ? [...changes, { before: disposal, after: { ...disposal, due: dueAt(now) } }] : changes,
    result: { message },
  };
}

const REMEMBERED_REQUESTS = 32;

export const remembering = (volume: Volume, id: string, sizeGiB: number): Volume['requests'] => [
  ...(volume.requests ?? []).slice(1 - REMEMBERED_REQUESTS),
  { id, sizeGiB },
];

export const deltaGiB = (by: string, ofGiB: number): number =>
  isPercent(by) ? (ofGiB * toPercent(by)) / 100 : toGiB(by);

function growthAnswer(
  volume: Volume,
  sizeGiB: number,
  poolName: string | undefined,
  seen: Observed,
  now: Instant,
): ResultOf<'grow'> {
  const { name, disk } = volume;
  const answer = { volume: toView(volume), sizeGiB };
  if (disk && disk.performance.sizeGiB >= sizeGiB)
    return { ...answer, message: `${name} has ${disk.performance.sizeGiB} GiB already.` };
  const pool = poolName === undefined ? undefined : seen.record('Pool', poolName);
  if (pool && sizeGiB - chargedGiB(volume.charges) > freeGiB(pool)) {
    return {
      ...answer,
      message: `${name} grows to ${sizeGiB} GiB when the pool ${pool.name} has room. It has ${freeGiB(pool)} GiB free.`,
    };
  }
  const at = disk ? nextModificationAt(disk, now) : now;
  const state = disk && seen.modification(disk.volumeId)?.state;
  if (at === now && (state === 'modifying' || state === 'optimizing')) {
    return { ...answer, message: `${name} grows to ${sizeGiB} GiB when EC2 has finished its last modification.` };
  }
  const when = at > now ? `at ${toIso(at)}, when EC2 allows its next modification` : 'now';
  return { ...answer, appliesAt: toIso(at), message: `${name} grows to ${sizeGiB} GiB ${when}.` };
}

/** The delta becomes an absolute size once for each request id, and counts from any growth that still waits. */
export function ruleOnGrow(
  request: RequestOf<'grow'> & { requestId: string },
  seen: Observed,
  now: Instant,
): Ruling<ResultOf<'grow'>> {
  const { name, by, to, from, requestId } = request;
  const volume = editableVolume(name, seen);
  const spec = effectiveSpec(volume);
  const poolName = from ?? spec.pool;
  const repeated = volume.requests?.find(({ id }) => id === requestId);
  if (repeated) return unchanged(growthAnswer(volume, repeated.sizeGiB, poolName, seen, now));
  if (volume.lost || (volume.failure && !volume.failure.restart))
    throw new ApiError('Refused', `${name} is ${volume.status.phase}. ${volume.status.message}`);
  if (from !== undefined && !seen.record('Pool', from)) throw notFound('Pool', from);

  const refused = volume.refusal?.generation === volume.generation;
  const actualGiB = volume.disk ? (seen.volume(volume.disk.volumeId)?.sizeGiB ?? 0) : 0;
  const currentGiB = Math.max(actualGiB, refused ? (volume.disk?.performance.sizeGiB ?? 0) : targetGiB(volume));
  if (currentGiB === 0)
    throw new ApiError('Conflict', `The size of ${name} is not known yet. Try again when it is Ready.`, {
      retryable: true,
    });
  const sizeGiB = by === undefined ? toGiB(to ?? '') : Math.ceil(currentGiB + deltaGiB(by, currentGiB));
  // Growth that still waits for its pool has changed nothing yet, so `--to` may lower it or name another pool.
  const committedGiB = Math.max(actualGiB, chargedGiB(volume.charges), targetGiB({ ...volume, growths: undefined }));
  const floorGiB = Math.min(currentGiB, volume.wanted ? committedGiB : Infinity);
  if (sizeGiB < floorGiB) {
    throw new ApiError(
      'Invalid',
      `--to is ${sizeGiB} GiB, but ${name} has or is headed for ${floorGiB} GiB. To make it smaller, run: ebsctl shrink ${name} --to ${to}`,
    );
  }
  const resourced = floorGiB < currentGiB && from !== undefined && from !== volume.growths?.at(-1)?.pool;
  if (sizeGiB === currentGiB && !resourced) return unchanged(growthAnswer(volume, sizeGiB, poolName, seen, now));
  const [problem] = limitProblems({
    type: volume.spec.type ?? volume.disk?.performance.type ?? spec.type ?? DEFAULTS.type,
    sizeGiB,
  });
  if (problem) throw new ApiError('Invalid', problem.message);

  const unpaid = (volume.growths ?? []).filter(({ toGiB }) => toGiB > chargedGiB(volume.charges) && toGiB < sizeGiB);
  const earlier = unpaid.at(-1)?.pool === from ? unpaid.slice(0, -1) : unpaid;
  // Growths that are paid for already still have to happen, which the larger target sees to.
  const grown = {
    ...volume,
    growths: [...earlier, { toGiB: sizeGiB, pool: from }],
    requests: remembering(volume, requestId, sizeGiB),
  };
  const after = noted(revised(grown, now), 'GrowthRequested', `Asked to grow to ${sizeGiB} GiB.`, now);
  return changed(volume, after, growthAnswer(after, sizeGiB, poolName, seen, now));
}

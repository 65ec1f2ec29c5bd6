import type { Action, Outcome } from '../calls.js';
import { canonical } from '../equal.js';
import type { Attach, Disk } from '../records/disk.js';
import type { SnapshotSeries } from '../records/disposal.js';
import { TAG } from '../tags.js';
import { DAY, HOUR, type Instant, SETTLING_MS } from '../time.js';
import { attachAt, avoidingDevice, detachAcceptedAt, isBeingUndone, withAttach } from './attachments.js';
import { withoutMount } from './unmount.js';

type Of<Type extends Action['type']> = Extract<Action, { type: Type }>;

/** The call succeeded, or may have. */
export const mayHaveLanded = (outcome: Outcome): boolean => outcome.ok || outcome.failure.kind === 'inDoubt';

const refusedAs = (outcome: Outcome) => (outcome.ok ? undefined : outcome.failure.kind);

function afterAttach(disk: Disk, { instanceId, device }: Of<'AttachVolume'>, outcome: Outcome, now: Instant): Disk {
  if (refusedAs(outcome) === 'deviceTaken') return avoidingDevice(disk, instanceId, device);
  // R10: an attach in doubt is remembered. Mutation: use !outcome.ok.
  if (!mayHaveLanded(outcome)) return disk;
  const earlier = attachAt(disk, instanceId);
  const earlierDoubt = earlier && !isBeingUndone(earlier) ? earlier.doubtUntil : undefined;
  const attach = { instanceId, device, at: now, doubtUntil: outcome.ok ? earlierDoubt : now + SETTLING_MS };
  // A new attachment has no mount, whatever the last one had, and whatever a command from that time reports.
  const mount = disk.mount && { ...disk.mount, confirmed: undefined };
  return withAttach({ ...disk, mount, command: undefined }, attach, now);
}

function afterDetach(disk: Disk, { instanceId, force }: Of<'DetachVolume'>, outcome: Outcome, now: Instant): Disk {
  const attach = attachAt(disk, instanceId);
  if (!attach) return disk;
  if (refusedAs(outcome) === 'notAttached') {
    return withAttach(disk, { ...attach, goneAt: attach.goneAt ?? now, certain: true }, now);
  }
  if (!mayHaveLanded(outcome)) return disk;
  const detach: Attach['detach'] = {
    firstAt: attach.detach?.firstAt ?? now,
    at: now,
    force: force || (attach.detach?.force ?? false),
    // R9: a detach in doubt is not opposed. Mutation: use undefined.
    doubtUntil: outcome.ok ? attach.detach?.doubtUntil : now + SETTLING_MS,
    acceptedAt: detachAcceptedAt(attach) ?? (outcome.ok ? now : undefined),
  };
  // A stopped host that starts before the detach lands mounts the volume again, so only force ends a mount for certain.
  const unmounted = force && disk.mount?.instanceId === instanceId ? withoutMount(disk) : disk;
  return withAttach({ ...unmounted, ...(force && { needsCheck: true }) }, { ...attach, detach }, now);
}

function afterModify(disk: Disk, { change }: Of<'ModifyVolume'>, outcome: Outcome, now: Instant): Disk {
  if (!outcome.ok && outcome.failure.kind === 'modificationBudget') {
    return { ...disk, budgetBackAt: outcome.failure.retryAt ?? now + HOUR };
  }
  if (!mayHaveLanded(outcome)) return disk;
  return {
    ...disk,
    modify: { change, at: now, visibleBy: now + SETTLING_MS, state: outcome.ok ? 'accepted' : 'inDoubt' },
    modifications: [...disk.modifications.filter((at) => at > now - DAY), now],
    budgetBackAt: undefined,
  };
}

function afterCommand(disk: Disk, action: Of<'SendCommand'>, outcome: Outcome, now: Instant): Disk {
  if (!mayHaveLanded(outcome)) return disk;
  const { instanceId, request, fence } = action;
  const id = outcome.ok ? outcome.id : undefined;
  const command = id === undefined ? undefined : { id, instanceId, request, sentAt: now, deadline: fence.deadline };
  if (request.operation === 'grow') return { ...disk, command };
  // Every other operation changes the mount, so it must be made good again before it counts.
  const { path, services: asked = [] } = request.operation === 'mount' ? request : (disk.mount ?? {});
  if (path === undefined) return { ...disk, command, mount: undefined };
  const services = [...new Set([...(disk.mount?.services ?? []), ...asked])];
  const confirmedPath = disk.mount?.confirmed ? disk.mount.path : disk.mount?.earlierPath;
  const earlierPath = request.operation === 'mount' && confirmedPath !== path ? confirmedPath : undefined;
  const mount = {
    instanceId,
    device: request.device,
    path,
    earlierPath,
    services: services.length > 0 ? services : undefined,
  };
  const possibleMounts = request.operation === 'mount' ? (disk.possibleMounts ?? 0) + 1 : disk.possibleMounts;
  return { ...disk, command, mount, possibleMounts };
}

/** What a call's outcome tells us about the volume. A call in doubt is recorded as if it may still land. */
export function diskAfter(disk: Disk, action: Action, outcome: Outcome, now: Instant): Disk {
  switch (action.type) {
    case 'AttachVolume':
      return afterAttach(disk, action, outcome, now);
    case 'DetachVolume':
      return afterDetach(disk, action, outcome, now);
    case 'ModifyVolume':
      return afterModify(disk, action, outcome, now);
    case 'SendCommand':
      return afterCommand(disk, action, outcome, now);
    case 'CreateTags': {
      if (action.resourceId !== disk.volumeId || !mayHaveLanded(outcome)) return disk;
      const tagKeys = [...new Set([...disk.tagKeys, ...Object.keys(action.tags)])];
      const tagDoubtUntil = outcome.ok ? disk.tagDoubtUntil : now + SETTLING_MS;
      return { ...disk, tagKeys, tagDoubtUntil, tagged: { tags: outcome.ok ? canonical(action.tags) : '', at: now } };
    }
    case 'DeleteTags':
      if (!outcome.ok) return disk;
      return {
        ...disk,
        tagKeys: disk.tagKeys.filter((key) => !action.keys.includes(key)),
        tagged: { tags: '', at: now },
      };
    default:
      return disk;
  }
}

export function seriesAfter(series: SnapshotSeries, action: Action, outcome: Outcome, now: Instant): SnapshotSeries {
  if (action.type === 'DeleteSnapshot') {
    // A refusal must not hold up the next attempt.
    const again = refusedAs(outcome) === 'throttled' || refusedAs(outcome) === 'inDoubt';
    return again
      ? series
      : { ...series, failedId: undefined, triedIds: [...(series.triedIds ?? []), action.snapshotId] };
  }
  if (action.type !== 'CreateSnapshot' || !mayHaveLanded(outcome)) return series;
  const current = {
    attempt: Number(action.tags[TAG.attempt]),
    requestedAt: now,
    expiresAt: Date.parse(action.tags[TAG.expiresAt] ?? ''),
    snapshotId: outcome.ok ? outcome.id : undefined,
  };
  return { ...series, lastRequestedAt: now, current };
}

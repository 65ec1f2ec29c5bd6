import type { Action, ActionOf } from '../reconcile/actions.js';
import { mayHaveTakenEffect, type Outcome, refusedAs } from '../reconcile/call-outcome.js';
import { canonical } from '../util/equal.js';
import { CONSISTENCY_WINDOW_MS, DAY, HOUR, type Instant } from '../util/time.js';
import { attachAt, avoidingDevice, detachAcceptedAt, isBeingUndone, withAttach } from './attachments.js';
import type { Attach, Disk } from './record.js';
import { withoutMount } from './unmount.js';

function afterAttach(
  disk: Disk,
  { instanceId, device }: ActionOf<'AttachVolume'>,
  outcome: Outcome,
  now: Instant,
): Disk {
  if (refusedAs(outcome) === 'deviceTaken') return avoidingDevice(disk, instanceId, device);
  // R10: an attach in doubt is remembered. Mutation: use !outcome.ok.
  if (!mayHaveTakenEffect(outcome)) return disk;
  const earlier = attachAt(disk, instanceId);
  const earlierUnknownUntil = earlier && !isBeingUndone(earlier) ? earlier.doubtUntil : undefined;
  const attach = {
    instanceId,
    device,
    at: now,
    doubtUntil: outcome.ok ? earlierUnknownUntil : now + CONSISTENCY_WINDOW_MS,
  };
  // A new attachment has no mount, whatever the last one had, and whatever a command from that time reports.
  const mount = disk.mount && { ...disk.mount, confirmed: undefined };
  return withAttach({ ...disk, mount, command: undefined }, attach, now);
}

function afterDetach(
  disk: Disk,
  { instanceId, force }: ActionOf<'DetachVolume'>,
  outcome: Outcome,
  now: Instant,
): Disk {
  const attach = attachAt(disk, instanceId);
  if (!attach) return disk;
  if (refusedAs(outcome) === 'notAttached') {
    return withAttach(disk, { ...attach, goneAt: attach.goneAt ?? now, certain: true }, now);
  }
  if (!mayHaveTakenEffect(outcome)) return disk;
  const detach: Attach['detach'] = {
    firstAt: attach.detach?.firstAt ?? now,
    at: now,
    force: force || (attach.detach?.force ?? false),
    // R9: a detach in doubt is not opposed. Mutation: use undefined.
    doubtUntil: outcome.ok ? attach.detach?.doubtUntil : now + CONSISTENCY_WINDOW_MS,
    acceptedAt: detachAcceptedAt(attach) ?? (outcome.ok ? now : undefined),
  };
  // A stopped host that starts before the detach lands mounts the volume again, so only force ends a mount for certain.
  const unmounted = force && disk.mount?.instanceId === instanceId ? withoutMount(disk) : disk;
  return withAttach({ ...unmounted, ...(force && { needsCheck: true }) }, { ...attach, detach }, now);
}

function afterModify(disk: Disk, { change }: ActionOf<'ModifyVolume'>, outcome: Outcome, now: Instant): Disk {
  if (!outcome.ok && outcome.failure.kind === 'modificationBudget') {
    return { ...disk, budgetBackAt: outcome.failure.retryAt ?? now + HOUR };
  }
  if (!mayHaveTakenEffect(outcome)) return disk;
  return {
    ...disk,
    modify: { change, at: now, visibleBy: now + CONSISTENCY_WINDOW_MS, state: outcome.ok ? 'accepted' : 'inDoubt' },
    modifications: [...disk.modifications.filter((at) => at > now - DAY), now],
    budgetBackAt: undefined,
  };
}

function afterCommand(disk: Disk, action: ActionOf<'SendCommand'>, outcome: Outcome, now: Instant): Disk {
  if (!mayHaveTakenEffect(outcome)) return disk;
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
      if (action.resourceId !== disk.volumeId || !mayHaveTakenEffect(outcome)) return disk;
      const tagKeys = [...new Set([...disk.tagKeys, ...Object.keys(action.tags)])];
      const tagDoubtUntil = outcome.ok ? disk.tagDoubtUntil : now + CONSISTENCY_WINDOW_MS;
      return { ...disk, tagKeys, tagDoubtUntil, tagged: { tags: outcome.ok ? canonical(action.tags) : '', at: now } };
    }
    case 'DeleteTags':
      if (!outcome.ok) return disk;
      return {
        ...disk,
        tagKeys: disk.tagKeys.filter((key) => !action.keys.includes(key)),
        tagged: { tags: '', at: now },
      };
    case 'CreateVolume':
    case 'DeleteVolume':
    case 'CreateSnapshot':
    case 'DeleteSnapshot':
      return disk;
  }
}

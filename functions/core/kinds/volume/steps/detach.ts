import { effectiveSpec, hasTarget } from '../../../api/effective-spec.js';
import { type DetachTerms, planDetach } from '../../../disk/detach.js';
import type { Disk } from '../../../disk/record.js';
import type { Step } from '../../../reconcile/decision.js';
import type { Observed } from '../../../reconcile/observed.js';
import { toMs } from '../../../util/duration.js';
import { removalOf } from '../model/lifecycle.js';
import { memberOf, type Volume } from '../model/record.js';
import { onDisk } from './on-disk.js';

export function detachTerms(volume: Volume, needCertainty: boolean): DetachTerms {
  const forceAfter = effectiveSpec(volume).attach?.forceDetachAfter;
  const { name } = volume;
  return {
    consent: volume.consent,
    forceAfterMs: forceAfter === undefined ? undefined : toMs(forceAfter),
    needCertainty,
    remedies: removalOf(volume)
      ? { foreign: `ebsctl delete ${name} --detach`, force: `ebsctl delete ${name} --detach --force` }
      : { foreign: `ebsctl detach ${name}`, force: `ebsctl detach ${name} --force` },
  };
}

function mayBeServing(instanceId: string, disk: Disk, seen: Observed): boolean {
  const state = seen.instance(instanceId)?.state;
  // R20: if DescribeInstances leaves a host out, we assume that it exists as long as the volume is attached to it.
  return state ? state === 'running' || state === 'hibernated' : disk.attachedTo?.instanceId === instanceId;
}

/** Detaches the volume from every host but its own. If the volume has no host, other people's attachments may stay. */
export const planDetachForHost: Step<Volume> = onDisk((disk, volume, seen, now) => {
  const { attach } = effectiveSpec(volume);
  // If the spec names an instance that is mistyped or in another zone, the volume must stay on its current host.
  const unresolved = attach?.instance !== undefined && !volume.host;
  const serving = disk.attaches.find((each) => each.end.state === 'open')?.instanceId ?? disk.mount?.instanceId;
  const stays = unresolved && serving !== undefined && mayBeServing(serving, disk, seen);
  // A set moves an ordinal only when it is certain that all its volumes have left the old host.
  const terms = detachTerms(volume, memberOf(volume) !== undefined);
  const keep = stays ? serving : volume.host?.instanceId;
  return planDetach(disk, { ...terms, keep, tolerateForeign: !volume.host || !hasTarget(attach) }, seen, now);
});

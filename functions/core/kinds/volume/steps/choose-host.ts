import { effectiveSpec, hasTarget, targetName } from '../../../api/effective-spec.js';
import type { AttachSpec } from '../../../api/spec.js';
import { hibernated, isEnding, isOptedIn, notOptedIn } from '../../../disk/instances.js';
import { type Decision, done, fail, update, wait } from '../../../reconcile/decision.js';
import type { Observed } from '../../../reconcile/observed.js';
import { blockOf } from '../../../reconcile/record.js';
import { equal } from '../../../util/equal.js';
import { CONSISTENCY_WINDOW_MS, type Instant } from '../../../util/time.js';
import { moveRemedy } from '../advice/migration-checks.js';
import { openRequest } from '../model/binding.js';
import { type HostChoice, memberOf, restoreOf, type Volume } from '../model/record.js';
import { importedId } from '../model/spec.js';
import { choose, describeSelector, matchingHosts, reviewHost } from './hosts.js';
import { expire } from './lifetime.js';
import { volumesSharingServices } from './shared-services.js';

/** The zone that the volume is in, or in which it has to be created. */
export const zoneOf = (volume: Volume): string | undefined =>
  volume.disk?.zone ?? openRequest(volume)?.zone ?? restoreOf(volume)?.zone ?? effectiveSpec(volume).zone;

function planReview(volume: Volume, host: HostChoice, attach: AttachSpec, seen: Observed, now: Instant) {
  // We may have chosen the host before we knew the zone, as when a search finds a volume that the table had forgotten.
  const [zone, hostZone] = [zoneOf(volume), seen.instance(host.instanceId)?.zone];
  if (!attach.instance && zone && hostZone && zone !== hostZone) return update({ ...volume, host: undefined });
  const review = reviewHost(host, attach, seen, now);
  if ('choice' in review) {
    if (!equal(review.choice, host)) return update({ ...volume, host: review.choice });
    return done(host.missingSince === undefined ? undefined : host.missingSince + CONSISTENCY_WINDOW_MS);
  }
  const stillWanted = attach.instance ? attach.instance === host.instanceId : targetName(attach) === host.target;
  if (review.over === 'gone' && stillWanted && attach.onHostGone === 'Delete') {
    const expiry = expire(volume, `Its host ${host.instanceId} is gone`);
    if (expiry) return expiry;
  }
  const message = `${host.instanceId} ${review.over === 'gone' ? 'is gone' : 'no longer matches'}.`;
  return update({ ...volume, host: undefined }, { note: { reason: 'HostLeft', message } });
}

function zoneMismatch(volume: Volume, hosts: string, hostZone: string, seen: Observed): Decision<Volume> {
  // No edit can change the zone of a create that may have made a volume, so we first find out what became of it.
  if (openRequest(volume)) return done();
  const cause = `${hosts} in ${hostZone}, and the volume ${volume.disk ? 'is' : 'is to be'} in ${zoneOf(volume)}.`;
  if (!volume.disk) return wait('ZoneMismatch', `${cause} Change spec.zone, or leave it out.`);
  // After a move, the spec still names the host in the old zone. People rarely want to move back, so we first
  // suggest another host.
  const isNamed = effectiveSpec(volume).attach?.instance !== undefined;
  const other = isNamed ? ` To use a host in the volume's zone, run: ebsctl attach ${volume.name} --instance ID.` : '';
  return wait('ZoneMismatch', `${cause}${other} ${moveRemedy(volume, volume.disk, hostZone, seen)}`);
}

function planInstance(volume: Volume, instanceId: string, attach: AttachSpec, seen: Observed, now: Instant) {
  const host = seen.instance(instanceId);
  if (!host) return wait('HostNotFound', `EC2 does not show ${instanceId}. Check the id and the region.`);
  if (isEnding(host)) {
    const expiry = attach.onHostGone === 'Delete' && expire(volume, `Its host ${instanceId} is gone`);
    const remedy = `To use another, run: ebsctl attach ${volume.name} --instance ID`;
    return expiry || wait('HostGone', `${instanceId} is ${host.state}. ${remedy}`);
  }
  const zone = zoneOf(volume);
  if (zone === undefined || zone === host.zone) {
    // Choosing a new host detaches the volume from its current host, so we first check that the new host can take it.
    const holder = volume.disk?.attachedTo?.instanceId;
    const isElsewhere = holder !== undefined && holder !== instanceId;
    if (isElsewhere && !isOptedIn(host, seen)) return notOptedIn(instanceId, seen);
    if (isElsewhere && host.state === 'hibernated') return hibernated(instanceId);
    return update({ ...volume, host: choose(instanceId, attach, now) });
  }
  const mismatch = zoneMismatch(volume, `${instanceId} is`, host.zone, seen);
  return mismatch.type === 'wait' && !volume.disk ? fail(mismatch.reason, mismatch.message) : mismatch;
}

function planSelector(volume: Volume, attach: AttachSpec, seen: Observed, now: Instant): Decision<Volume> {
  const matching = matchingHosts(attach, seen);
  const zone = zoneOf(volume);
  const inZone = matching.filter((host) => zone === undefined || host.zone === zone);
  const usable = inZone.filter((host) => isOptedIn(host, seen));
  const sharing = usable.length > 1 ? volumesSharingServices(volume, seen) : [];
  const preferred = [volume.disk?.attachedTo?.instanceId, ...sharing.map((each) => each.host?.instanceId)];
  const host = preferred.flatMap((id) => usable.filter((each) => each.id === id))[0] ?? usable[0];
  if (host) return update({ ...volume, host: choose(host.id, attach, now) });

  const selector = describeSelector(attach);
  if (inZone[0]) return notOptedIn(inZone[0].id, seen);
  if (matching[0]) return zoneMismatch(volume, `The only running instances ${selector} are`, matching[0].zone, seen);
  return wait('NoHost', `No instance ${selector} is running. We attach as soon as one is.`);
}

export function planHost(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  const { attach } = effectiveSpec(volume);
  const { host } = volume;
  const member = memberOf(volume);
  if (member) {
    if (host || member.isParked || !hasTarget(attach)) return done();
    const set = seen.record('VolumeSet', member.set);
    const place = set?.summary?.ordinals[member.ordinal];
    const message = place?.message ?? `The set ${member.set} has no host for this volume yet.`;
    // The set wakes this record when anything changes, so a record that is blocked on its old host need not poll often.
    const blocked = blockOf(volume) !== undefined;
    return wait(place?.reason ?? 'NoHost', message, blocked ? { until: now + CONSISTENCY_WINDOW_MS } : undefined);
  }
  if (!attach || !hasTarget(attach)) return host ? update({ ...volume, host: undefined }) : done();
  if (host) return planReview(volume, host, attach, seen, now);
  // The right instance for an import depends on the volume's zone and attachments, so we wait until it is bound.
  if (!attach.instance && importedId(volume)) return done();
  return attach.instance
    ? planInstance(volume, attach.instance, attach, seen, now)
    : planSelector(volume, attach, seen, now);
}

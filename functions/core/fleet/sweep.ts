import { act, type Decision, done, remove, runSteps, update, wait } from '../decision.js';
import { isHandedOver, liveVolume } from '../disk/look.js';
import { newDisposal } from '../disposal/new.js';
import { toMs } from '../duration.js';
import { equal } from '../equal.js';
import type { SeenVolume } from '../observed.js';
import { announced } from '../records/base.js';
import { newDisk } from '../records/disk.js';
import type { Sighting, SweepPolicy } from '../records/index.js';
import { DEFAULTS } from '../spec.js';
import { TAG } from '../tags.js';
import { DAY, type Instant, SETTLING_MS, toIso } from '../time.js';
import { unowned } from '../volume/find.js';
import type { Observed } from '../world.js';
import { ripeAt, selects, sweepState } from './sweep-state.js';

const LISTED_MATCHES = 100;

/** A policy only reports. Each volume's sighting marks and disposes, so that one volume's trouble holds up no other. */
export function planPolicy(policy: SweepPolicy, seen: Observed, now: Instant): Decision<SweepPolicy> {
  const { selector } = policy.spec;
  const selected = seen.volumesFor(selector).filter((volume) => selects(selector, volume, seen.settings.deployment));
  const volumes = unowned(selected, seen).sort(
    (a, b) => a.attachments.length - b.attachments.length || (a.id < b.id ? -1 : 1),
  );
  const listed = volumes.slice(0, LISTED_MATCHES);
  const sightings = seen.records(
    'Sighting',
    listed.map((volume) => volume.id),
  );
  const matches = listed.map((volume, index) => {
    const sighting = sightings[index];
    const mark = sighting?.mark?.uid === policy.uid ? sighting.mark : undefined;
    return {
      volumeId: volume.id,
      state: sweepState(policy, volume, sighting, seen, now),
      unattachedSince: sighting && toIso(sighting.createdAt),
      deleteAfter: mark && toIso(mark.deleteAfter),
    };
  });
  const summary = { matched: volumes.length, matches };
  return equal(summary, policy.summary) ? done() : update({ ...policy, summary });
}

function mark(sighting: Sighting, policy: SweepPolicy, volume: SeenVolume, now: Instant): Decision<Sighting> {
  const deleteAfter = now + toMs(policy.spec.grace ?? DEFAULTS.sweep.grace);
  const { name, uid, generation } = policy;
  const keep = `aws ec2 create-tags --resources ${volume.id} --tags Key=${TAG.keep},Value=true`;
  const message = `The policy ${name} deletes ${volume.id} after ${toIso(deleteAfter)}. To keep it, attach it, or run: ${keep}`;
  const detail = {
    volumeId: volume.id,
    sizeGiB: volume.sizeGiB,
    policy: name,
    deleteAfter: toIso(deleteAfter),
    message,
  };
  const marked = { ...sighting, mark: { policy: name, uid, generation, at: now, deleteAfter } };
  return update(announced(marked, { type: 'Volume Marked', at: now, detail }), {
    wake: [{ kind: 'SweepPolicy', name }],
  });
}

function planDispose(
  sighting: Sighting,
  policy: SweepPolicy,
  volume: SeenVolume,
  seen: Observed,
  now: Instant,
): Decision<Sighting> {
  const today = policy.disposals.filter((at) => at > now - DAY);
  const maxPerDay = policy.spec.maxPerDay ?? DEFAULTS.sweep.maxPerDay;
  if (today.length >= maxPerDay) {
    return wait('DailyLimit', `The policy ${policy.name} has made its ${maxPerDay} disposals of the day.`, {
      until: (today[0] ?? now) + DAY,
    });
  }
  if (!isHandedOver(volume, seen)) {
    if (now < (sighting.handedOverAt ?? -Infinity) + SETTLING_MS) return wait('Tagging', `Taking ${volume.id} over.`);
    return act({ type: 'CreateTags', resourceId: volume.id, tags: { [TAG.deployment]: seen.settings.deployment } });
  }
  const terms = {
    cause: 'sweep',
    keepSnapshotMs: toMs(policy.spec.keepSnapshotFor ?? DEFAULTS.keepSnapshotFor),
    sweep: { policy: policy.name, uid: policy.uid, generation: policy.generation },
  } as const;
  const counted = { before: policy, after: { ...policy, disposals: [...today, now] } };
  return remove([counted, newDisposal(newDisk(volume, 'imported', now), terms, seen, now)]);
}

/** A record that is still looking for its volume may be about to bind this one. */
function isAwaited(volume: SeenVolume, seen: Observed): boolean {
  const name = volume.tags[TAG.name];
  const record = name === undefined ? undefined : seen.record('Volume', name);
  return record !== undefined && (!record.disk || record.migration !== undefined);
}

function planSweep(sighting: Sighting, seen: Observed, now: Instant): Decision<Sighting> {
  const volume = liveVolume(sighting.name, seen);
  // Whatever makes us unsure that it stayed unattached restarts the clock. So does a table that we were not watching.
  if (volume?.state !== 'available' || volume.attachments.length > 0 || seen.owner(volume.id)) return remove();
  if (sighting.createdAt < seen.tableChangedAt) return remove();

  const policies = seen
    .policies()
    .filter(({ spec }) => spec.action === 'Destroy' && selects(spec.selector, volume, seen.settings.deployment));
  const ready = policies.filter(
    (policy) => sweepState(policy, volume, sighting, seen, now) === 'Marked' && !isAwaited(volume, seen),
  );
  const standing = sighting.mark;
  if (standing) {
    const policy = ready.find(({ uid, generation }) => uid === standing.uid && generation === standing.generation);
    if (!policy) return update({ ...sighting, mark: undefined });
    return now < standing.deleteAfter ? done(standing.deleteAfter) : planDispose(sighting, policy, volume, seen, now);
  }
  if (ready[0]) return mark(sighting, ready[0], volume, now);
  const ripening = policies.map((policy) => ripeAt(policy, sighting)).filter((at) => at > now);
  return done(ripening.length > 0 ? Math.min(...ripening) : undefined);
}

export const planSighting = (sighting: Sighting, seen: Observed, now: Instant): Decision<Sighting> =>
  runSteps([planSweep], sighting, seen, now);

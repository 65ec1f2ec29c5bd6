import { act, type Decision, done, remove, runSteps, update, wait } from '../decision.js';
import { isHandedOver, liveVolume } from '../disk/look.js';
import { newDisposal } from '../disposal/new.js';
import { toMs } from '../duration.js';
import { equal, hash } from '../equal.js';
import type { SeenVolume } from '../observed.js';
import { announced } from '../records/base.js';
import { newDisk } from '../records/disk.js';
import type { Sighting, SweepPolicy } from '../records/index.js';
import { DEFAULTS } from '../spec.js';
import { TAG } from '../tags.js';
import { DAY, HOUR, type Instant, SECOND, SETTLING_MS, toIso } from '../time.js';
import { unowned } from '../volume/find.js';
import type { Observed } from '../world.js';
import { ripeAt, selects, sweepState } from './sweep-state.js';

const LISTED_MATCHES = 100;
/** A policy with more matches shows new marks at the next audit, since many wake-ups of one item would collide. */
const PROMPT_MATCHES = 10;

/** A policy only reports. Each volume's sighting marks and disposes, so that one volume's trouble holds up no other. */
export function planPolicy(policy: SweepPolicy, seen: Observed, now: Instant): Decision<SweepPolicy> {
  const { selector } = policy.spec;
  const selected = seen.volumesFor(selector).filter((volume) => selects(selector, volume, seen.settings.deployment));
  const volumes = unowned(selected, seen, now).sort(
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

/**
 * Each disposal is counted in the policy's own item, so volumes that came due together would fail each other's writes.
 * This gives each a moment of its own.
 */
function staggerMs({ summary }: SweepPolicy, volumeId: string): number {
  const others = Math.max(0, (summary?.matched ?? 0) - 1);
  return hash(volumeId) % (Math.min(others * 5 * SECOND, HOUR) + 1);
}

function mark(sighting: Sighting, policy: SweepPolicy, volume: SeenVolume, now: Instant): Decision<Sighting> {
  const deleteAfter = now + toMs(policy.spec.grace ?? DEFAULTS.sweep.grace) + staggerMs(policy, volume.id);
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
  const isPrompt = (policy.summary?.matched ?? 0) <= PROMPT_MATCHES;
  const wake = isPrompt ? [{ kind: 'SweepPolicy', name } as const] : [];
  return update(announced(marked, { type: 'Volume Marked', at: now, detail }), { wake });
}

function planDispose(
  sighting: Sighting,
  policy: SweepPolicy,
  volume: SeenVolume,
  seen: Observed,
  now: Instant,
): Decision<Sighting> {
  const recent = policy.disposals.filter((at) => at > now - DAY);
  const turn = recent.indexOf(sighting.turnAt ?? -1);
  const today = recent.filter((_, index) => index !== turn);
  const counted = { before: policy, after: { ...policy, disposals: [...today, now] } };
  const maxPerDay = policy.spec.maxPerDay ?? DEFAULTS.sweep.maxPerDay;
  if (today.length >= maxPerDay) {
    return wait('DailyLimit', `The policy ${policy.name} has made its ${maxPerDay} disposals of the day.`, {
      until: (today[0] ?? now) + DAY + staggerMs(policy, volume.id),
    });
  }
  if (!isHandedOver(volume, seen)) {
    // Counted before it is tagged, or every ripe volume would be taken over at once, and most left waiting with our tag.
    if (turn < 0) return update({ ...sighting, turnAt: now }, { also: [counted] });
    if (now < (sighting.handedOverAt ?? -Infinity) + SETTLING_MS) return wait('Tagging', `Taking ${volume.id} over.`);
    return act({ type: 'CreateTags', resourceId: volume.id, tags: { [TAG.deployment]: seen.settings.deployment } });
  }
  const terms = {
    cause: 'sweep',
    keepSnapshotMs: toMs(policy.spec.keepSnapshotFor ?? DEFAULTS.keepSnapshotFor),
    sweep: { policy: policy.name, uid: policy.uid, generation: policy.generation },
  } as const;
  return remove([counted, newDisposal(newDisk(volume, 'imported', now), terms, seen, now)]);
}

function planSweep(sighting: Sighting, seen: Observed, now: Instant): Decision<Sighting> {
  const volume = liveVolume(sighting.name, seen);
  // Whatever makes us unsure that it stayed unattached restarts the clock. So does a table that we were not watching.
  if (volume?.state !== 'available' || volume.attachments.length > 0 || seen.owner(volume.id)) return remove();
  // R15: an older sweep's mark lapses. Mutation: never.
  if (sighting.createdAt < seen.tableChangedAt) return remove();

  const policies = seen
    .policies()
    .filter(({ spec }) => spec.action === 'Destroy' && selects(spec.selector, volume, seen.settings.deployment));
  const ready = policies.filter((policy) => sweepState(policy, volume, sighting, seen, now) === 'Marked');
  const standing = sighting.mark;
  if (standing) {
    const policy = ready.find(({ uid, generation }) => uid === standing.uid && generation === standing.generation);
    if (!policy) return update({ ...sighting, mark: undefined, turnAt: undefined });
    return now < standing.deleteAfter ? done(standing.deleteAfter) : planDispose(sighting, policy, volume, seen, now);
  }
  // R4: an unclaimed volume is never deleted unasked.
  // Mutation: first if (volume.tags[TAG.uid]) return remove([newDisposal(newDisk(volume, 'created', now), { cause: 'leftover', keepSnapshotMs: DAY }, seen, now)]).
  if (ready[0]) return mark(sighting, ready[0], volume, now);
  const ripening = policies.map((policy) => ripeAt(policy, sighting)).filter((at) => at > now);
  return done(ripening.length > 0 ? Math.min(...ripening) : undefined);
}

export const planSighting = (sighting: Sighting, seen: Observed, now: Instant): Decision<Sighting> =>
  runSteps([planSweep], sighting, seen, now);

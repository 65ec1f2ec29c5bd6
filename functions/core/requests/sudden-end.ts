import { toMs } from '../duration.js';
import type { Volume } from '../records/volume.js';
import { type Instant, toIso } from '../time.js';
import { isEnding } from '../volume/hosts.js';
import { effectiveSpec } from '../volume/spec.js';
import type { Observed } from '../world.js';
import { type SpecProblem, specProblem } from './revise.js';

/** An edit asks no question, so one that would delete an existing volume on the spot is taken for a mistake. */
export function suddenEndProblems(old: Volume, next: Volume, seen: Observed, now: Instant): SpecProblem[] {
  const before = effectiveSpec(old);
  const { ttl, attach, protected: isProtected } = effectiveSpec(next);
  if (!old.disk || isProtected) return [];
  const otherwise = `or if that is what you want, run: ebsctl delete ${old.name}`;

  if (ttl !== undefined && ttl !== before.ttl && now >= old.createdAt + toMs(ttl)) {
    const cause = `spec.ttl is ${ttl} and counts from ${toIso(old.createdAt)}, so ${old.name} would be deleted at once.`;
    return [specProblem('ttl', `${cause} Write a longer one, ${otherwise}`)];
  }
  if (attach?.onHostGone !== 'Delete' || !attach.instance || attach.instance === before.attach?.instance) return [];
  const host = seen.instance(attach.instance);
  if (!host || !isEnding(host)) return [];
  const cause = `${host.id} is ${host.state} and onHostGone is Delete, so ${old.name} would be deleted at once.`;
  return [{ path: ['spec', 'attach', 'instance'], message: `${cause} Name another host, ${otherwise}` }];
}

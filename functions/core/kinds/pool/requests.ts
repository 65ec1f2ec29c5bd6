import { ApiError } from '../../api/errors.js';
import type { Manifest } from '../../api/spec.js';
import { type ApplyTerms, type Draft, specProblem } from '../../reconcile/draft.js';
import { LINK } from '../../reconcile/links.js';
import type { Observed } from '../../reconcile/observed.js';
import { newRecord, revised } from '../../reconcile/record.js';
import type { Change } from '../../reconcile/records.js';
import { equal } from '../../util/equal.js';
import type { Instant } from '../../util/time.js';
import type { Pool } from './record.js';

export function findPool(name: string, terms: ApplyTerms, seen: Observed, now: Instant): Pool | undefined {
  const manifest = terms.pools.get(name);
  return manifest
    ? { ...newRecord('Pool', name, '', now), spec: manifest.spec, usedGiB: 0, waiters: { state: 'told' } }
    : seen.record('Pool', name);
}

export function deletePool(pool: Pool, seen: Observed): Change[] {
  const [member] = [...seen.links(LINK.pool(pool.name)), ...seen.links(LINK.waiting(pool.name))].filter(({ owner }) =>
    seen.record(owner.kind, owner.name),
  );
  if (member)
    throw new ApiError(
      'Refused',
      `The pool ${pool.name} still has members, such as ${member.owner.name}. Delete or release them first.`,
    );
  if (pool.usedGiB > 0)
    throw new ApiError(
      'Refused',
      `${pool.usedGiB} GiB are still charged to the pool ${pool.name}. Delete or release those volumes first.`,
    );
  return [{ before: pool }];
}

export function draftPool(
  { metadata: { name }, spec }: Manifest<'Pool'>,
  old: Pool | undefined,
  terms: ApplyTerms,
  _seen: Observed,
  now: Instant,
): Draft<Pool> {
  if (old && equal(old.spec, spec)) return { record: old };
  const base = old ? revised(old, now) : { ...newRecord('Pool', name, terms.uid, now), usedGiB: 0 };
  const isLate = base.usedGiB > 0 && !equal(old?.spec.defaults ?? {}, spec.defaults ?? {});
  const message = `The volumes that are in ${name} already keep the defaults that they were made with. To change one, apply its own manifest.`;
  return {
    record: { ...base, spec, waiters: { state: 'toTell', since: now } },
    warnings: isLate ? [specProblem('defaults', message)] : [],
  };
}

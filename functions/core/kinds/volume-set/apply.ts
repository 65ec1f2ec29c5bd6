import type { Manifest, VolumeSpec } from '../../api/spec.js';
import { type ApplyTerms, type Draft, type SpecProblem, specProblem } from '../../reconcile/draft.js';
import type { Observed } from '../../reconcile/observed.js';
import { newRecord, revised } from '../../reconcile/record.js';
import { itemSizeProblems } from '../../reconcile/record-limits.js';
import { equal } from '../../util/equal.js';
import type { Instant } from '../../util/time.js';
import type { Pool } from '../pool/record.js';
import { findPool } from '../pool/requests.js';
import { VOLUME } from '../volume/kind.js';
import { ACTIVE, removalOf } from '../volume/model/lifecycle.js';
import { memberOf, type Volume } from '../volume/model/record.js';
import { filesystemProblems, ownerWarnings } from '../volume/requests/filesystem-edit.js';
import { performanceProblems, tagCountProblems } from '../volume/requests/revise.js';
import { typeWarnings } from '../volume/requests/warnings.js';
import { protectionOf, strongerSettings } from './adoption.js';
import { isTaken, type Slot, slotsOf, wantedMember } from './members.js';
import type { VolumeSet } from './record.js';

const FOR_CREATION = ['encrypted', 'kmsKeyId', 'fromSnapshot', 'pool'] as const;

function poolWarnings({ name, spec: { defaults } }: Pool): SpecProblem[] {
  const ignored = [defaults?.ttl && 'ttl', defaults?.attach?.onHostGone === 'Delete' && 'onHostGone'].filter(Boolean);
  const message = `The pool ${name} gives ${ignored.join(' and ')}, which members do not take: a set's volumes never expire.`;
  return ignored.length > 0 ? [specProblem('pool', message)] : [];
}

function memberWarnings(old: Volume, next: Volume, template: VolumeSpec, oldTemplate?: VolumeSpec): SpecProblem[] {
  const unreached = FOR_CREATION.filter(
    (field) => ![undefined, next.spec[field], oldTemplate?.[field]].includes(template[field]),
  );
  const had = protectionOf(old);
  const weakened = strongerSettings(had, protectionOf(next)).filter((field) => memberOf(old)?.adoption?.own[field]);
  return [
    ...unreached.map((field) =>
      specProblem(field, `${field} applies only to volumes that are yet to be created, so ${old.name} stays as it is.`),
    ),
    ...weakened.map((field) =>
      specProblem(
        field,
        `${old.name} joined the set with ${field}: ${had[field]}, and this edit removes that setting.`,
      ),
    ),
    ...ownerWarnings(old, next),
    ...typeWarnings(next),
  ];
}

/** Members differ once they have been grown, shrunk or adopted, so we check each member as the set would write it. */
function judgeSlot(set: VolumeSet, old: VolumeSet | undefined, slot: Slot, pool: Pool | undefined, now: Instant) {
  const { name, template, volume } = slot;
  const next = wantedMember(set, slot, undefined, pool, now);
  const limits = performanceProblems(next).map((problem) =>
    volume?.disk ? { ...problem, message: `${name}: ${problem.message}` } : problem,
  );
  return {
    problems: [
      ...limits,
      ...(volume ? filesystemProblems(volume, next) : []),
      ...tagCountProblems(next),
      ...itemSizeProblems(next, VOLUME.extraBytes(next)),
    ],
    warnings: volume
      ? memberWarnings(volume, next, set.spec.templates[template] ?? {}, old?.spec.templates[template])
      : [],
  };
}

/**
 * Returns the slots to check a template against: each slot with a volume, and one that stands for all the empty slots.
 */
function slotsToJudge(set: VolumeSet, template: string, slots: Slot[]): Slot[] {
  const wanted = slots.filter((slot) => slot.template === template && slot.wanted);
  const filled = wanted.filter(({ volume }) => volume && !removalOf(volume) && !isTaken(volume, set));
  const fresh = { name: `${set.name}-${template}-0`, template, ordinal: 0, wanted: true };
  if (filled.length < wanted.length) return [...filled, fresh];
  // If the set has no replicas, we check the template against a member that would return on a scale-up.
  const parked = slots.find(
    (slot) => slot.template === template && (slot.volume && memberOf(slot.volume))?.set === set.name,
  );
  return filled.length > 0 ? filled : [parked ?? fresh];
}

/** Moves the problems under the template's path. We keep one problem for each field, however many members share it. */
const underTemplate = (template: string, found: SpecProblem[]): SpecProblem[] =>
  found
    .filter(({ path }, index) => index === found.findIndex((other) => equal(other.path, path)))
    .map(({ path, message }) => ({ path: ['spec', 'templates', template, ...path.slice(1)], message }));

export function draftSet(
  { metadata, spec }: Manifest<'VolumeSet'>,
  old: VolumeSet | undefined,
  terms: ApplyTerms,
  seen: Observed,
  now: Instant,
): Draft<VolumeSet> {
  if (old && equal(old.spec, spec)) return { record: old };
  const known = {
    replicas: Math.max(spec.replicas, old?.known.replicas ?? 0),
    templates: [...new Set([...(old?.known.templates ?? []), ...Object.keys(spec.templates)])],
  };
  const base = old
    ? revised(old, now)
    : { ...newRecord('VolumeSet', metadata.name, terms.uid, now), lifecycle: ACTIVE };
  const record = { ...base, labels: metadata.labels, spec, known };
  const slots = slotsOf(record, seen).flat();

  const problems: SpecProblem[] = [];
  const warnings: SpecProblem[] = [];
  for (const [template, { pool: poolName }] of Object.entries(spec.templates)) {
    const pool = poolName === undefined ? undefined : findPool(poolName, terms, seen, now);
    if (poolName !== undefined && !pool) {
      const message = `The template ${template} names a pool, but the pool ${poolName} does not exist. Apply it first.`;
      problems.push(...underTemplate(template, [specProblem('pool', message)]));
      continue;
    }
    const verdicts = slotsToJudge(record, template, slots).map((slot) => judgeSlot(record, old, slot, pool, now));
    const all = (field: 'problems' | 'warnings') => verdicts.flatMap((verdict) => verdict[field]);
    problems.push(...underTemplate(template, all('problems')));
    warnings.push(...underTemplate(template, [...(pool ? poolWarnings(pool) : []), ...all('warnings')]));
  }
  return { record, problems, warnings };
}

import type { Applied } from '../api.js';
import { equal } from '../equal.js';
import { toGiB } from '../quantity.js';
import { newRecord, revised } from '../records/base.js';
import { newDisk } from '../records/disk.js';
import type { Pool, Records, SweepPolicy, VolumeSet } from '../records/index.js';
import type { Volume } from '../records/volume.js';
import type { Kind, Manifest, VolumeSpec } from '../spec.js';
import type { Instant } from '../time.js';
import { toManifest } from '../view.js';
import { declaredGiB, effectiveSpec, importedId } from '../volume/spec.js';
import type { Observed } from '../world.js';
import { whyNotTakeable } from './foreign.js';
import {
  fixedFieldProblems,
  performanceProblems,
  poolTerms,
  type SpecProblem,
  specProblem,
  withSpec,
} from './revise.js';
import { assertNotMember, assertNotMigrating, beingDeleted, type Ruling } from './ruling.js';
import { suddenEndProblems } from './sudden-end.js';

export interface ApplyTerms {
  uid: string;
  zone?: string;
  bulk: boolean;
  /** A Kubernetes claim falls back to the defaults when its class is unknown. */
  poolIsOptional?: boolean;
  /** The pools of this same apply, which may not be stored yet. */
  pools: Map<string, Manifest<'Pool'>>;
}

interface Draft<R> {
  record: R;
  problems?: SpecProblem[];
  warnings?: SpecProblem[];
}

function findPool(name: string, terms: ApplyTerms, seen: Observed, now: Instant): Pool | undefined {
  const manifest = terms.pools.get(name);
  return manifest
    ? { ...newRecord('Pool', name, '', now), spec: manifest.spec, usedGiB: 0 }
    : seen.record('Pool', name);
}

const missingPool = (name: string) => `the pool ${name} does not exist`;

/** An import is judged as the existing volume that it is. */
function importProblems(
  volume: Volume,
  old: Volume | undefined,
  seen: Observed,
  now: Instant,
): SpecProblem[] | undefined {
  const volumeId = importedId(volume);
  if (!volumeId) return undefined;
  const found = seen.volume(volumeId);
  if (!found)
    return [
      specProblem('volumeId', `spec.volumeId is ${volumeId}, which EC2 does not show. Check the id and the region.`),
    ];
  const why = old && importedId(old) === volumeId ? undefined : whyNotTakeable(found, seen);
  if (why) return [specProblem('volumeId', `spec.volumeId cannot be imported: ${why}`)];
  const adopted = { ...volume, failure: undefined, disk: newDisk(found, 'imported', now) };
  const { kmsKeyId, pool } = volume.spec;
  // A key may be named by an alias, which cannot be told from the ARN that EC2 shows.
  return [
    ...fixedFieldProblems({ ...adopted, spec: { volumeId, kmsKeyId, pool } }, volume.spec),
    ...performanceProblems(adopted),
  ];
}

function sizeWarnings(volume: Volume): SpecProblem[] {
  const { name, disk, spec, shrunkFrom } = volume;
  if (!disk || spec.size === undefined) return [];
  const { sizeGiB } = disk.performance;
  if (spec.size === shrunkFrom) {
    return [
      specProblem(
        'size',
        `${name} was shrunk to ${sizeGiB} GiB, so spec.size ${spec.size} is ignored until you change it.`,
      ),
    ];
  }
  const lowered = declaredGiB(volume) < sizeGiB && !volume.growths;
  return lowered
    ? [
        specProblem(
          'size',
          `${name} has ${sizeGiB} GiB and keeps them: spec.size is a minimum. To make it smaller, run: ebsctl shrink ${name} --to ${spec.size}`,
        ),
      ]
    : [];
}

function draftVolume(
  manifest: Manifest<'Volume'>,
  old: Volume | undefined,
  terms: ApplyTerms,
  seen: Observed,
  now: Instant,
): Draft<Volume> {
  let spec: VolumeSpec = manifest.spec;
  const problems: SpecProblem[] = [];
  const warnings: SpecProblem[] = [];
  const pool = spec.pool === undefined ? undefined : findPool(spec.pool, terms, seen, now);
  if (spec.pool !== undefined && !pool && spec.pool !== old?.spec.pool) {
    if (terms.poolIsOptional) {
      warnings.push(specProblem('pool', `The storage class ${spec.pool} is unknown here, so the defaults apply.`));
      spec = { ...spec, pool: undefined };
    } else {
      problems.push(
        specProblem(
          'pool',
          `spec.pool is ${spec.pool}, but ${missingPool(spec.pool)}. Apply it first, or in the same file.`,
        ),
      );
    }
  }

  let record: Volume;
  if (!old) {
    const base = newRecord('Volume', manifest.metadata.name, terms.uid, now);
    record = { ...base, spec, ...poolTerms(pool, spec.volumeId ? undefined : terms.zone), attempts: 0, charges: [] };
  } else if (equal(old.spec, spec)) {
    return { record: old, warnings: [...warnings, ...(old.shrunkFrom ? sizeWarnings(old) : [])] };
  } else {
    assertNotMember(old);
    assertNotMigrating(old);
    problems.push(...fixedFieldProblems(old, spec));
    record = withSpec(old, spec, now);
    problems.push(...suddenEndProblems(old, record, seen, now));
    // Space is charged afresh to a new pool. Its defaults are only for a volume that is yet to be made.
    if (spec.pool !== old.spec.pool) record = { ...record, charges: [], ...(!old.disk && poolTerms(pool, terms.zone)) };
    // Once its volume has been rolled back, a record may name one to import.
    if (old.failure && !old.disk) record = { ...record, disposing: undefined };
  }
  if (problems.length === 0) problems.push(...(importProblems(record, old, seen, now) ?? performanceProblems(record)));
  return { record, problems, warnings: [...warnings, ...sizeWarnings(record)] };
}

function draftSet(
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
  const problems = Object.entries(spec.templates).flatMap(([template, member]) => {
    const pool = member.pool === undefined ? undefined : findPool(member.pool, terms, seen, now);
    const name = `${metadata.name}-${template}-0`;
    const existing = seen.record('Volume', name);
    const sample = existing?.disk
      ? { ...existing, spec: { ...member } }
      : { ...newRecord('Volume', name, '', now), spec: member, ...poolTerms(pool), attempts: 0, charges: [] };
    const found =
      member.pool !== undefined && !pool
        ? [
            specProblem(
              'pool',
              `The template ${template} names a pool, but ${missingPool(member.pool)}. Apply it first.`,
            ),
          ]
        : performanceProblems(sample);
    return found.map(({ path, message }) => ({ path: ['spec', 'templates', template, ...path.slice(1)], message }));
  });
  const base = old ? revised(old, now) : newRecord('VolumeSet', metadata.name, terms.uid, now);
  return { record: { ...base, spec, known }, problems };
}

function draft(manifest: Manifest, terms: ApplyTerms, seen: Observed, now: Instant): Draft<Records[Kind]> {
  const { name } = manifest.metadata;
  switch (manifest.kind) {
    case 'Volume':
      return draftVolume(manifest, seen.record('Volume', name), terms, seen, now);
    case 'VolumeSet':
      return draftSet(manifest, seen.record('VolumeSet', name), terms, seen, now);
    case 'Pool': {
      const old = seen.record('Pool', name);
      if (old && equal(old.spec, manifest.spec)) return { record: old };
      const base = old ? revised(old, now) : { ...newRecord('Pool', name, terms.uid, now), usedGiB: 0 };
      return { record: { ...base, spec: manifest.spec, roomAt: now } };
    }
    case 'SweepPolicy': {
      const old: SweepPolicy | undefined = seen.record('SweepPolicy', name);
      if (old && equal(old.spec, manifest.spec)) return { record: old };
      const base = old ? revised(old, now) : { ...newRecord('SweepPolicy', name, terms.uid, now), disposals: [] };
      return { record: { ...base, spec: manifest.spec } };
    }
  }
}

export interface Application {
  applied: Required<Pick<Applied, 'after'>> & Applied;
  problems: SpecProblem[];
  warnings: SpecProblem[];
}

/** A document with problems changes nothing. */
export function ruleOnApply(manifest: Manifest, terms: ApplyTerms, seen: Observed, now: Instant): Ruling<Application> {
  const { kind, metadata } = manifest;
  const before = seen.record(kind, metadata.name);
  if (before && 'leaving' in before && before.leaving) throw beingDeleted(metadata.name);
  const { record, problems = [], warnings = [] } = draft(manifest, terms, seen, now);

  const sameSpec = before !== undefined && record.generation === before.generation;
  const same = sameSpec && equal(before.labels ?? {}, metadata.labels ?? {});
  const relabelled = sameSpec && record.kind === 'VolumeSet' ? revised(record, now) : record;
  const after = { ...relabelled, labels: metadata.labels, bulk: terms.bulk || undefined };
  const size = after.kind === 'Volume' ? effectiveSpec(after).size : undefined;
  const applied = {
    kind,
    name: metadata.name,
    change: same ? 'unchanged' : before && before.uid !== terms.uid ? 'configured' : 'created',
    uid: after.uid,
    generation: after.generation,
    sizeGiB: size === undefined ? undefined : toGiB(size),
    before: before && toManifest(before),
    after: toManifest(after),
  } as const;
  return { changes: same || problems.length > 0 ? [] : [{ before, after }], result: { applied, problems, warnings } };
}

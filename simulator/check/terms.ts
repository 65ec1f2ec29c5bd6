import type { ApiRequest } from '../../functions/core/api.js';
import { equal } from '../../functions/core/equal.js';
import type { AnyRecord } from '../../functions/core/records/index.js';
import type { Volume } from '../../functions/core/records/volume.js';
import type { Manifest, VolumeSpec } from '../../functions/core/spec.js';
import type { Stage } from '../stage.js';
import { declared } from './deletion.js';

// The other checks take a stored spec for a person's word. These hold that it is.

/** What lets us delete, force, import or spend. */
const termsOf = ({ size, volumeId, reclaimPolicy, keepSnapshotFor, ttl, attach, autoGrow, ...spec }: VolumeSpec) => ({
  lasting: { size, volumeId, reclaimPolicy, keepSnapshotFor, isProtected: spec.protected, max: autoGrow?.max },
  // A restore drops these, so that nothing deletes the volume again at once.
  sudden: { ttl, onHostGone: attach?.onHostGone, forceDetachAfter: attach?.forceDetachAfter },
});

function followsItsSet(stage: Stage, volume: Volume): boolean {
  const { templates = {}, attach } = stage.record('VolumeSet', volume.member?.set ?? '')?.spec ?? {};
  const { volumeId } = volume.spec;
  const terms = termsOf(declared(volume));
  return Object.values(templates).some((template) => equal(terms, termsOf({ ...template, attach, volumeId })));
}

function keepsTerms(stage: Stage, before: Volume | undefined, after: Volume, request?: ApiRequest): boolean {
  if (before && before.spec === after.spec && before.defaults === after.defaults) return true;
  const [old, now] = [before && termsOf(declared(before)), termsOf(declared(after))];
  if (after.successorOf || equal(old, now) || followsItsSet(stage, after)) return true;
  if (request?.op === 'release') return !before && after.spec.volumeId === request.name;
  const isTamed = !now.sudden.ttl && now.sudden.onHostGone !== 'Delete';
  return request?.op === 'restore' && isTamed && (!old || equal(old.lasting, now.lasting));
}

export function checkTerms(stage: Stage, before: AnyRecord | undefined, after: AnyRecord, request?: ApiRequest): void {
  if (!('spec' in after)) return;
  const documents = request?.op === 'apply' ? (request.documents as Manifest[]) : [];
  const applied = documents.find(({ kind, metadata }) => kind === after.kind && metadata.name === after.name);
  const isFaithful = applied
    ? equal(applied.spec, after.spec)
    : after.kind === 'Volume'
      ? keepsTerms(stage, before as Volume | undefined, after, request)
      : before !== undefined && 'spec' in before && equal(before.spec, after.spec);
  if (!isFaithful) stage.fail('P2: stored terms that nobody declared', `${after.kind}/${after.name}`);
}

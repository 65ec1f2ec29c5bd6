// A `VolumeSet` gives each of several hosts the same volumes, as a StatefulSet does. It calls nothing in AWS. Its
// planner writes one `Volume` record, called a member, for each template and ordinal, and chooses each ordinal's host.
// Start with `planSet` in `plan.ts`.

import { jsonBytes } from '../../api/item-size.js';
import { backOff } from '../../reconcile/backoff.js';
import { type DeclaredKind, type KindDefinition, OWNS_NO_VOLUME, PLAIN_STATUS } from '../../reconcile/kind.js';
import { LINK } from '../../reconcile/links.js';
import { statusOf } from '../../reconcile/status-view.js';
import { draftSet } from './apply.js';
import { deleteSet, sparedMessage } from './delete.js';
import { planSet } from './plan.js';
import type { VolumeSet } from './record.js';
import { VOLUME_SET_CODEC } from './stored.js';

/**
 * The bytes that we allow for each ordinal in the set's item, which stores where the ordinal is or why it has no host.
 * That reason repeats the set's selector, so `extraBytes` adds the selector's size.
 */
const ORDINAL_BYTES = 300;

export const VOLUME_SET: KindDefinition<VolumeSet> & DeclaredKind<'VolumeSet'> = {
  ...OWNS_NO_VOLUME,
  codec: VOLUME_SET_CODEC,
  plan: planSet,
  afterCall: (set) => set,
  afterError: backOff,
  // A set has too many hosts to link in one transaction, so every instance's event wakes the set.
  links: ({ spec }) => (spec.attach ? [[LINK.seeking]] : []),
  status: { ...PLAIN_STATUS, phase: ({ lifecycle }) => (lifecycle.state === 'deleting' ? 'Deleting' : undefined) },
  damagedRow: {
    removedBy: 'person',
    command: (name) => `ebsctl delete set/${name}`,
    whatStays: 'Its volumes stay. Apply the set again to manage them.',
  },

  draft: draftSet,
  delete: (set, request, seen, now) => ({
    changes: deleteSet(set, request, now),
    result: { change: 'deleting', message: request.volumes ? sparedMessage(set, seen) : undefined },
  }),
  view: (set) => ({
    ...statusOf(set),
    readyReplicas: set.summary?.readyReplicas ?? 0,
    ordinals: (set.summary?.ordinals ?? []).map(({ ordinal, zone, instanceId }) => ({ ordinal, zone, instanceId })),
  }),
  isDeleting: ({ lifecycle }) => lifecycle.state === 'deleting',
  isHidden: () => false,
  passesLabelsOn: true,
  declaredSize: () => undefined,
  extraBytes: ({ spec }) => spec.replicas * (ORDINAL_BYTES + jsonBytes(spec.attach)),
};

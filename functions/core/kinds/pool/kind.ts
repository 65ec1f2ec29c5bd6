// A `Pool` gives defaults and a capacity to the volumes that name it, and calls nothing in AWS. Each transaction that
// changes how much space a record takes from a pool also changes the pool's `usedGiB`. The planner, in `plan.ts`, wakes
// the volumes that wait for room.

import { backOff } from '../../reconcile/backoff.js';
import { type DeclaredKind, type KindDefinition, OWNS_NO_VOLUME, PLAIN_STATUS } from '../../reconcile/kind.js';
import { toGiB } from '../../util/quantity.js';
import { planPool } from './plan.js';
import type { Pool } from './record.js';
import { deletePool, draftPool } from './requests.js';
import { POOL_CODEC } from './stored.js';

export const POOL: KindDefinition<Pool> & DeclaredKind<'Pool'> = {
  ...OWNS_NO_VOLUME,
  codec: POOL_CODEC,
  plan: planPool,
  afterCall: (pool) => pool,
  afterError: backOff,
  links: () => [],
  status: PLAIN_STATUS,
  damagedRow: {
    removedBy: 'person',
    command: (name) => `ebsctl delete pool/${name}`,
    whatStays: 'Apply the pool again. Its usage is recounted within two audits.',
  },

  draft: draftPool,
  delete: (pool, _request, seen) => ({ changes: deletePool(pool, seen), result: { change: 'deleted' } }),
  // A pool has nothing to wait for, so it is `Ready` as soon as it is stored.
  view: ({ generation, usedGiB, spec: { capacity } }) => ({
    phase: 'Ready',
    observedGeneration: generation,
    history: [],
    usedGiB,
    capacityGiB: capacity === undefined ? undefined : toGiB(capacity),
  }),
  isDeleting: () => false,
  isHidden: () => false,
  passesLabelsOn: false,
  declaredSize: () => undefined,
  extraBytes: () => 0,
};

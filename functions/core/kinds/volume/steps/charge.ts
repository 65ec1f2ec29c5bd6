import { effectiveSpec } from '../../../api/effective-spec.js';
import { type Decision, done, update, wait } from '../../../reconcile/decision.js';
import type { Observed } from '../../../reconcile/observed.js';
import type { Charge } from '../../../reconcile/records.js';
import { equal } from '../../../util/equal.js';
import { freeGiB } from '../../pool/record.js';
import { openRequest } from '../model/binding.js';
import { targetGiB } from '../model/performance.js';
import { restoreOf, type Volume } from '../model/record.js';

export const chargedGiB = (charges: Charge[]): number => charges.reduce((sum, charge) => sum + charge.sizeGiB, 0);

/** Gives back everything above a size, last charge first. */
export function trimmed(charges: Charge[], sizeGiB: number): Charge[] {
  let left = sizeGiB;
  return charges.flatMap((charge) => {
    const kept = Math.min(left, charge.sizeGiB);
    left -= kept;
    return kept > 0 ? [{ ...charge, sizeGiB: kept }] : [];
  });
}

function added(charges: Charge[], charge: Charge): Charge[] {
  const last = charges.at(-1);
  if (!last || last.pool !== charge.pool) return [...charges, charge];
  return [...charges.slice(0, -1), { ...last, sizeGiB: last.sizeGiB + charge.sizeGiB }];
}

/** The size that the record needs. Before a restore, EC2 would make the volume as large as its snapshot. */
function neededGiB(volume: Volume, seen: Observed): number {
  if (volume.disk && volume.refusal?.generation === volume.generation) return volume.disk.performance.sizeGiB;
  const { fromSnapshot } = effectiveSpec(volume);
  const sourceId = volume.disk || restoreOf(volume) ? undefined : fromSnapshot;
  const sourceGiB = sourceId ? (seen.snapshot(sourceId)?.sizeGiB ?? 0) : 0;
  // A create or a modification that may land keeps its space, whatever the spec says by now.
  const creating = openRequest(volume)?.sizeGiB ?? 0;
  return Math.max(targetGiB(volume), sourceGiB, creating, volume.disk?.modify?.change.sizeGiB ?? 0);
}

/** The next slice to pay for: first what the manifest asks, then each growth from the pool that it named. */
function nextCharge(volume: Volume, charged: number, needed: number): Charge {
  const { pool } = effectiveSpec(volume);
  // In one piece, a snapshot's size included: volumes that each held a part could wait for each other for ever.
  const base = volume.growths.length ? targetGiB({ ...volume, growths: [] }) : needed;
  if (charged < base) return { pool, sizeGiB: Math.min(base, needed) - charged };
  const growth = volume.growths.find((each) => each.toGiB > charged);
  return { pool: growth?.pool ?? pool, sizeGiB: (growth?.toGiB ?? needed) - charged };
}

/** Reserves space before it is used. The commit moves each pool's `usedGiB` in the same transaction. */
export function planCharge(volume: Volume, seen: Observed): Decision<Volume> {
  const needed = neededGiB(volume, seen);
  const charged = chargedGiB(volume.charges);
  if (charged > needed) return update({ ...volume, charges: trimmed(volume.charges, needed) });
  if (charged === needed) return volume.wanted ? update({ ...volume, wanted: undefined }) : done();

  const charge = nextCharge(volume, charged, needed);
  const reserved = { ...volume, charges: added(volume.charges, charge), wanted: undefined };
  if (charge.pool === undefined) return update(reserved);
  const pool = seen.record('Pool', charge.pool);
  // Stored at once: the view of the pool does not show this charge, so a second one could not be judged.
  if (pool && charge.sizeGiB <= freeGiB(pool)) return update(reserved, { also: [] });

  const wanted = { pool: charge.pool, sizeGiB: charge.sizeGiB };
  if (!equal(volume.wanted, wanted)) return update({ ...volume, wanted });
  if (!pool) return wait('PoolNotFound', `The pool ${charge.pool} does not exist. Apply it.`);
  const room = `The pool ${pool.name} has ${freeGiB(pool)} GiB free of ${pool.spec.capacity}, and this needs ${charge.sizeGiB} GiB.`;
  return wait('PoolFull', `${room} We continue when space is freed or the capacity is raised.`);
}

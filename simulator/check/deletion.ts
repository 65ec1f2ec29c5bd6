import { DEFAULTS, type VolumeSpec } from '../../functions/core/api/spec.js';
import { TAG } from '../../functions/core/ebs/tags.js';
import { isRetained } from '../../functions/core/kinds/deletion/protection.js';
import { toMs } from '../../functions/core/util/duration.js';
import { CONSISTENCY_WINDOW_MS, DAY, type Instant, MINUTE } from '../../functions/core/util/time.js';
import type { Snapshot, Volume } from '../../sandbox/model/cloud.js';
import { isOurs, type Stage } from '../stage.js';
import type { Create, Volume as VolumeRecord } from '../stored.js';
import { allow, lostWrites } from './allowances.js';
import { isOfBackup } from './backups/memory.js';
import { sweepsOf } from './sweeps.js';
import { wishOf } from './wishes.js';

/**
 * The API reads the clock before its write takes effect, so a wait can end this much sooner than the ledger expects.
 */
const REQUEST_MS = MINUTE;

/** Returns a record's spec with its pool's defaults filled in, as `ebsctl describe` shows it. */
export function declared({ spec, defaults }: VolumeRecord): VolumeSpec {
  if (!defaults) return spec;
  const own = Object.entries(spec).filter(([, value]) => value !== undefined);
  const attach = (defaults.attach ?? spec.attach) && { ...defaults.attach, ...spec.attach };
  return { ...defaults, ...Object.fromEntries(own), attach, tags: { ...defaults.tags, ...spec.tags } };
}

export const keepMsOf = (record: VolumeRecord): number =>
  toMs(declared(record).keepSnapshotFor ?? DEFAULTS.keepSnapshotFor);

/**
 * Whether we may keep a record's volume. Keeping a volume loses no data, so here we also accept the engine's own
 * decision. A deletion, in contrast, must agree with what people asked for (see wishes.ts).
 */
export const mayRetain = (stage: Stage, record: VolumeRecord): boolean =>
  wishOf(stage, record.uid).isRetained || isRetained(record);

/**
 * Whether a person has asked for the record's deletion: by a request, by a `ttl` that has ended, or by `onHostGone:
 * Delete` when the host `hostId` is terminated. A policy's `verify` asks for the deletion of its drills' volumes.
 */
export function isDoomed(stage: Stage, record: VolumeRecord, hostId?: string): boolean {
  if (stage.ledger.doomed.has(record.uid) || stage.ledger.backups.drilled.has(record.uid)) return true;
  const { isProtected, expiresAt = Infinity, endsWithHost } = wishOf(stage, record.uid);
  if (isProtected) return false;
  if (stage.now >= expiresAt) return true;
  const state = stage.cloud.ec2.instance(declared(record).attach?.instance ?? hostId ?? '')?.state;
  return endsWithHost === true && (state === 'terminated' || state === 'shutting-down');
}

const awaits = ({ request }: Create, { tags }: Volume): boolean =>
  [TAG.uid, TAG.attempt].every((key) => request.tags[key] === tags[key]);

/**
 * A record can bind a volume and roll it back in a single write, so the ledger never sees the record hold the volume.
 * We note the rollback here, because a later `ebsctl release` of the record does not cover that volume.
 */
export function noteRollback(stage: Stage, volumeId: string): void {
  const history = stage.ledger.of(volumeId);
  const volume = stage.cloud.ec2.volume(volumeId);
  if (history.holder || !volume || stage.ledger.released.has(volume.tags[TAG.uid] ?? '')) return;
  history.wasGivenUp = !stage.records('Volume').some(({ create }) => create && awaits(create, volume));
}

const makerOf = ({ ledger }: Stage, { id, tags }: Volume): VolumeRecord | undefined =>
  ledger.of(id).holder ?? ledger.records.get(tags[TAG.uid] ?? '');

export function noteTrashed(stage: Stage, volumeId: string): void {
  const volume = stage.cloud.ec2.volume(volumeId);
  const maker = volume && makerOf(stage, volume);
  stage.ledger.of(volumeId).makersKeepMs = maker && keepMsOf(maker);
}

/**
 * Returns an entry for each valid reason to delete the volume. The entry is how long the final snapshot must be kept.
 */
function grounds(stage: Stage, volume: Volume, sentAt: Instant): number[] {
  const { holder, wasReady, wasMounted, wasGivenUp, destroy, overtaken, replaced } = stage.ledger.of(volume.id);
  const found = sweepsOf(stage, volume).map(({ keepSnapshotFor }) => toMs(keepSnapshotFor ?? DEFAULTS.keepSnapshotFor));
  if (destroy && stage.now >= destroy.notBefore - REQUEST_MS) found.push(destroy.keepMs);
  if (overtaken && sentAt <= overtaken.sentBy) found.push(overtaken.keepMs);
  if (replaced && stage.now >= replaced.at + DAY - REQUEST_MS) found.push(replaced.keepMs);
  // If the table is restored to a time before a migration's switch, the record holds its original volume again. We may
  // then delete the original if a person deletes the record.
  const isHeld = holder && (!replaced || replaced.at <= stage.ledger.tableChangedAt);
  const wish = wishOf(stage, holder?.uid);
  if (isHeld && stage.ledger.doomed.has(holder.uid) && !wish.isRetained)
    found.push(Math.max(keepMsOf(holder), wish.keepMs));
  if (wasReady || wasMounted || replaced || !isOurs(volume.createdBy)) return found;

  // We created this volume, and it was never in use. It may be deleted after a rollback, as a replacement that the
  // record never switched to, or as the leftover of a create.
  const maker = makerOf(stage, volume);
  const isLeftover = !holder && !stage.records('Volume').some(({ create }) => create && awaits(create, volume));
  if (maker && (wasGivenUp || (isLeftover && !stage.ledger.released.has(maker.uid))))
    found.push(Math.min(keepMsOf(maker), stage.ledger.of(volume.id).makersKeepMs ?? Infinity));
  // A failed create needs no final snapshot: EC2 cannot snapshot the volume, and nobody has written to it.
  const isUnused = volume.data.writes.every((write) => stage.ledger.writtenThrough.get(write)?.volumeId !== volume.id);
  return stage.ledger.of(volume.id).wasStillborn && isUnused ? found.map(() => 0) : found;
}

/** A backup has its own retention, so it cannot stand in for a final snapshot. */
const completedOf = (stage: Stage, volumeId: string): Snapshot[] =>
  stage.cloud.ec2
    .snapshots()
    .filter((each) => each.volumeId === volumeId && each.state === 'completed' && !isOfBackup(each));

/** Whether we made the volume for a drill, and only a record of a table that has since been replaced imported it. */
function isForgottenImport({ ledger }: Stage, volumeId: string): boolean {
  const { holder } = ledger.of(volumeId);
  const isDrills = [...ledger.backups.drilled.keys()].some((uid) => ledger.made.get(uid)?.includes(volumeId));
  return isDrills && holder?.spec.volumeId === volumeId && holder.createdAt < ledger.tableChangedAt;
}

/** Checks P2. Call this after EC2 has accepted our DeleteVolume, and pass the volume as it was before the call. */
export function checkDeleted(stage: Stage, volume: Volume, sentAt: Instant): undefined {
  const { id, data } = volume;
  if (allow(stage, 'sent before the table changed', sentAt <= stage.ledger.tableChangedAt)) return;
  const user = stage.records('Volume').find(({ disk }) => disk?.volumeId === id);
  if (user) return stage.fail('P2: deleted a volume that a record holds', `${id} of ${user.name}`);
  if (volume.state === 'error') stage.ledger.of(id).wasStillborn = true;
  const keepMs = Math.min(...grounds(stage, volume, sentAt));
  if (keepMs === Infinity) {
    if (allow(stage, "import of a drill's volume was forgotten", isForgottenImport(stage, id))) return;
    const { holder } = stage.ledger.of(id);
    const { isRetained: wasToStay, isImported } = wishOf(stage, holder?.uid);
    const kind = isImported ? 'an imported volume' : 'a volume';
    const check = wasToStay
      ? `R19: deleted ${kind} that was to be retained`
      : 'P2: deleted a volume that nobody asked us to';
    return stage.fail(check, `${id} of ${holder?.name}`);
  }
  if (keepMs === 0) return;

  const ours = completedOf(stage, id).filter(({ createdBy }) => isOurs(createdBy));
  const final = ours.at(-1);
  if (!final) return stage.fail('P2: deleted a volume with no completed snapshot', id);
  const lost = lostWrites(stage, data.writes, final.data.writes, final.startedAt);
  if (lost.length > 0) stage.fail('P2: the final snapshot lacks writes', `${final.id} of ${id} lacks ${lost}`);
  stage.ledger.of(id).promised = { writes: final.data.writes, until: sentAt + keepMs - CONSISTENCY_WINDOW_MS };
}

/** Checks R7. Call this after EC2 has accepted our DeleteSnapshot, and pass the snapshot as it was before the call. */
export function checkExpired(stage: Stage, snapshot: Snapshot): undefined {
  const { id, volumeId } = snapshot;
  const { promised } = stage.ledger.of(volumeId);
  if (!promised || stage.now >= promised.until) return;
  const isFinal = ({ data, createdBy }: Snapshot) =>
    isOurs(createdBy) && promised.writes.every((write) => data.writes.includes(write));
  if (isFinal(snapshot) && !completedOf(stage, volumeId).some(isFinal))
    stage.fail('P2: deleted a final snapshot early', `${id} of ${volumeId}`);
}

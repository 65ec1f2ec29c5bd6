import { alongside, type Decision, done, fail, remove, runSteps, type Step, wait } from '../decision.js';
import { planMigration, planMigrationEnd } from '../migration/plan.js';
import type { Volume } from '../records/volume.js';
import { DAY, type Instant } from '../time.js';
import type { Observed } from '../world.js';
import { planSharers } from './also-needs.js';
import { planAttach } from './attach.js';
import { planCharge } from './charge.js';
import { planHost } from './choose-host.js';
import { planFoundKey } from './create-checks.js';
import { planExposure } from './exposure.js';
import { planGrowFilesystem } from './grow-filesystem.js';
import {
  planAwaitDisposal,
  planConfirmed,
  planDispose,
  planOursIfPresent,
  planReleaseAll,
  planRollBack,
  planUntag,
} from './leave.js';
import { planExpiredMember, planLifetime } from './lifetime.js';
import { planModify } from './modify.js';
import { planForgottenMount, planMount, planServed } from './mount.js';
import { planMountCheck } from './mount-check.js';
import { planLookAtDisk, planPresence } from './presence.js';
import { planProvision, planSettleCreate } from './provision.js';
import { planReleaseForHost } from './release.js';
import { planTags } from './tags.js';

const planStillborn: Step<Volume> = ({ disk, served }, seen) =>
  disk?.origin === 'created' && !served && seen.volume(disk.volumeId)?.state === 'error'
    ? fail('VolumeImpaired', `EC2 could not create ${disk.volumeId}: it is in the state "error".`)
    : done();

const SERVE: Step<Volume>[] = [
  planExposure,
  planLifetime,
  planForgottenMount,
  planLookAtDisk,
  planMigration,
  planStillborn,
  planPresence,
  alongside(planHost),
  alongside(planReleaseForHost),
  alongside(planCharge),
  planProvision,
  alongside(planModify),
  alongside(planAttach),
  alongside(planMount),
  planServed,
  alongside(planMountCheck),
  alongside(planSharers),
  alongside(planGrowFilesystem),
  alongside(planTags),
  alongside(planFoundKey),
];

/** On a restored table a spec's own end waits to be confirmed (R15). A newer migration must not hang half done for that. */
const planNewMigrationEnd: Step<Volume> = (volume, seen, now) =>
  (volume.migration?.requestedAt ?? -Infinity) >= seen.tableChangedAt && volume.createdAt < seen.tableChangedAt
    ? runSteps([planLookAtDisk, planMigrationEnd], volume, seen, now)
    : done();

const LET_GO = [
  planExposure,
  planSettleCreate,
  planForgottenMount,
  planLookAtDisk,
  planMigrationEnd,
  planOursIfPresent,
  planReleaseAll,
];
const DELETE: Step<Volume>[] = [
  planExpiredMember,
  planNewMigrationEnd,
  planConfirmed,
  ...LET_GO,
  planDispose,
  planAwaitDisposal,
];
const RELEASE: Step<Volume>[] = [
  planConfirmed,
  // R3: a release settles a create in doubt. Mutation: drop.
  planSettleCreate,
  planUntag,
];
const ROLL_BACK: Step<Volume>[] = [planLifetime, ...LET_GO, planRollBack];

function stepsFor({ leaving, failure }: Volume): Step<Volume>[] {
  if (leaving) return leaving.mode === 'delete' ? DELETE : RELEASE;
  return failure ? ROLL_BACK : SERVE;
}

/** A younger record with the same name is another record. */
const isOrphanedSuccessor = ({ successorOf, createdAt, leaving }: Volume, seen: Observed): boolean =>
  successorOf !== undefined && !leaving && (seen.record('Volume', successorOf)?.createdAt ?? Infinity) > createdAt;

export function planVolume(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  if (volume.paused) return wait('Paused', `To go on, run: ebsctl resume ${volume.name}`, { until: now + DAY });
  // Since the table's backup, this successor may have become the only current copy. It is left unclaimed.
  // R15: an older migration's successor is kept. Mutation: never.
  if (volume.successorOf && volume.createdAt < seen.tableChangedAt) {
    return remove();
  }
  // So is one whose record had its row removed, since no migration will switch to it or discard it.
  if (isOrphanedSuccessor(volume, seen)) return remove();
  return runSteps(stepsFor(volume), volume, seen, now);
}

import { type Decision, done, fail, remove, type Step, wait } from '../../reconcile/decision.js';
import type { Observed } from '../../reconcile/observed.js';
import { alongside, runSteps } from '../../reconcile/steps.js';
import { DAY, type Instant } from '../../util/time.js';
import { planMigration, planMigrationEnd } from './migration/plan.js';
import { dataOn } from './model/data.js';
import { type Lifecycle, removalOf } from './model/lifecycle.js';
import { replacementFor, type Volume } from './model/record.js';
import { planAttach } from './steps/attach.js';
import { planCharge } from './steps/charge.js';
import { planHost } from './steps/choose-host.js';
import { planFoundKey } from './steps/create-checks.js';
import { planDetachForHost } from './steps/detach.js';
import { planExposure } from './steps/exposure.js';
import { planGrowFilesystem } from './steps/grow-filesystem.js';
import {
  planAwaitDeletion,
  planConfirmed,
  planDetachAll,
  planOursIfPresent,
  planRollBack,
  planStartDeletion,
  planUntag,
} from './steps/let-go.js';
import { planExpiredMember, planLifetime } from './steps/lifetime.js';
import { planModify } from './steps/modify.js';
import { planForgottenMount, planMount, planServed } from './steps/mount.js';
import { planMountCheck } from './steps/mount-check.js';
import { planPresence, planRefreshDisk } from './steps/presence.js';
import { planProvision, planResolveCreate } from './steps/provision.js';
import { planSharedServices } from './steps/shared-services.js';
import { planTags } from './steps/tags.js';

const planFailedCreate: Step<Volume> = (volume, seen) => {
  const { disk } = volume;

  return disk?.origin === 'created' && dataOn(volume) !== 'written' && seen.volume(disk.volumeId)?.state === 'error'
    ? fail('VolumeImpaired', `EC2 could not create ${disk.volumeId}: it is in the state "error".`)
    : done();
};

const SERVE: Step<Volume>[] = [
  planExposure,
  planLifetime,
  planForgottenMount,
  planRefreshDisk,
  planMigration,
  planFailedCreate,
  planPresence,
  alongside(planHost),
  alongside(planDetachForHost),
  alongside(planCharge),
  planProvision,
  alongside(planModify),
  alongside(planAttach),
  alongside(planMount),
  planServed,
  alongside(planMountCheck),
  alongside(planSharedServices),
  alongside(planGrowFilesystem),
  alongside(planTags),
  alongside(planFoundKey),
];

/** On a restored table a spec's own end waits to be confirmed (R15). A newer migration must not hang half done for that. */
const planNewMigrationEnd: Step<Volume> = (volume, seen, now) =>
  (volume.migration?.requestedAt ?? -Infinity) >= seen.tableChangedAt && volume.createdAt < seen.tableChangedAt
    ? runSteps([planRefreshDisk, planMigrationEnd], volume, seen, now)
    : done();

const DETACH_FIRST = [
  planExposure,
  planResolveCreate,
  planForgottenMount,
  planRefreshDisk,
  planMigrationEnd,
  planOursIfPresent,
  planDetachAll,
];
const DELETE: Step<Volume>[] = [
  planExpiredMember,
  planNewMigrationEnd,
  planConfirmed,
  ...DETACH_FIRST,
  planStartDeletion,
  planAwaitDeletion,
];
const RELEASE: Step<Volume>[] = [
  planConfirmed,
  // R3: a release settles a create in doubt. Mutation: drop.
  planResolveCreate,
  planUntag,
];
const ROLL_BACK: Step<Volume>[] = [planLifetime, ...DETACH_FIRST, planRollBack];

const STEPS: Record<Lifecycle['state'], Step<Volume>[]> = {
  active: SERVE,
  failed: ROLL_BACK,
  restarting: ROLL_BACK,
  deleting: DELETE,
  releasing: RELEASE,
};

/** A younger record with the same name is another record. */
const isOrphanedReplacement = (volume: Volume, seen: Observed): boolean => {
  const { createdAt } = volume;
  const replacedName = replacementFor(volume);
  const removal = removalOf(volume);
  return (
    replacedName !== undefined && !removal && (seen.record('Volume', replacedName)?.createdAt ?? Infinity) > createdAt
  );
};

export function planVolume(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  if (volume.isPaused) return wait('Paused', `To go on, run: ebsctl resume ${volume.name}`, { until: now + DAY });
  // Since the table's backup, this successor may have become the only current copy. It is left unclaimed.
  // R15: an older migration's successor is kept. Mutation: never.
  if (replacementFor(volume) && volume.createdAt < seen.tableChangedAt) {
    return remove();
  }
  // So is one whose record had its row removed, since no migration will switch to it or discard it.
  if (isOrphanedReplacement(volume, seen)) return remove();
  return runSteps(STEPS[volume.lifecycle.state], volume, seen, now);
}

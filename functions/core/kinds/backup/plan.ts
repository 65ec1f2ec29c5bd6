import type { Action } from '../../reconcile/actions.js';
import type { Outcome } from '../../reconcile/call-outcome.js';
import { type Decision, done, remove, type Step, wait } from '../../reconcile/decision.js';
import type { Observed } from '../../reconcile/observed.js';
import { runSteps } from '../../reconcile/steps.js';
import type { Instant } from '../../util/time.js';
import { planComplete, planListed, withTagged } from './complete.js';
import { copyAfterCall, planCopy, planNewCopy } from './copy.js';
import { planDelete, planLeftovers } from './give-up.js';
import { planRetention, planWhole } from './keep.js';
import { type Backup, isFinished, regionOf } from './record.js';
import { planStart } from './start.js';
import { planTake, takingAfterCall } from './take.js';

const planRetry: Step<Backup> = ({ stage }, _seen, now) =>
  stage.state === 'waiting' && stage.retry && now < stage.retry.at
    ? wait('SnapshotFailed', `${stage.retry.error} We try again.`, { until: stage.retry.at })
    : done();

function stepsOf(backup: Backup): Step<Backup>[] {
  const { stage, lifecycle, spec } = backup;
  // A freeze is ended before anything else is done, even for a backup that is being deleted.
  if (stage.state === 'taking') return [(_, seen, now) => planTake(backup, stage, seen, now)];
  if (lifecycle.state !== 'kept') return [planDelete];
  if (spec.snapshotId !== undefined) return [(_, seen, now) => planListed(backup, spec.snapshotId ?? '', seen, now)];
  switch (stage.state) {
    // Failed snapshots count against EC2's limit of unfinished ones, so they go before the next attempt.
    case 'waiting':
      return [planLeftovers, planRetry, planStart];
    case 'pending':
      return [planLeftovers, (_, seen, now) => planComplete(backup, stage.consistency, seen, now)];
    case 'copying':
      return [(_, seen, now) => planCopy(backup, stage, regionOf(backup) ?? '', seen, now)];
    case 'completed':
      return [(_, seen, now) => planNewCopy(backup, stage, seen, now), planWhole, planLeftovers, planRetention];
    case 'incomplete':
    case 'failed':
      return [planWhole, planLeftovers, planRetention];
  }
}

export function planBackup(backup: Backup, seen: Observed, now: Instant): Decision<Backup> {
  // A restored table cannot know how an unfinished backup went on, and would take its later attempts for leftovers. So
  // we drop the record, and the audit rebuilds it from whatever snapshots there are.
  // R15: an older unfinished backup is dropped. Mutation: never.
  if (backup.createdAt < seen.tableChangedAt && !isFinished(backup) && backup.place.type !== 'listed') return remove();
  return runSteps(stepsOf(backup), backup, seen, now);
}

export function backupAfterCall(backup: Backup, action: Action, outcome: Outcome, now: Instant): Backup {
  if (backup.stage.state === 'taking') return takingAfterCall(backup, backup.stage, action, outcome, now);
  if (action.type === 'CopySnapshot') return copyAfterCall(backup, action, outcome, now);
  return action.type === 'CreateTags' && outcome.ok ? withTagged(backup, action.resourceId) : backup;
}

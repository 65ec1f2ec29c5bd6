import { isBlocked, isWorking } from '../../functions/core/api/reasons.js';
import type { Instant } from '../../functions/core/util/time.js';
import { AUDIT_KEY, type AuditReport } from '../../functions/engine/store/audit-report.js';
import { isOurs, type Stage } from '../stage.js';

/**
 * Checks P4: the audit must count a waiting volume as stuck. Call this when all our mutating calls have failed since
 * `since`, which must be more than 40 minutes ago.
 */
export function checkStuckCount(stage: Stage, since: Instant): void {
  const hasProgressed = stage.cloud.journal.some(({ at, actor }) => at > since && isOurs(actor));
  const waiting = stage.records('Volume').find(({ status, generation, leaving, migration, uid }) => {
    const { phase, reason } = status;
    // A record can become blocked without any call of ours, for example when EC2 stops listing its host. The record's
    // wait then starts at that moment, which may be after `since`.
    const isUnfinished = reason !== undefined && (isWorking(reason) || (isBlocked(reason) && status.since <= since));
    // We skip a record that is being deleted or released, because its deletion may be waiting out a grace period. We
    // skip a migration too, because a migration may take hours.
    const hasWaited = !leaving && !migration && (stage.ledger.askedAt.get(`${uid} ${generation}`) ?? Infinity) <= since;
    return isUnfinished && hasWaited && (phase === 'Pending' || phase === 'Updating');
  });
  if (hasProgressed || !waiting) return;
  stage.hit('check: stuck count');
  const audit = stage.deployment.store.peek(AUDIT_KEY)?.body as AuditReport | undefined;
  if (!audit?.summary.stuck)
    stage.fail(`P4: ${waiting.status.reason} with no progress is not counted as stuck`, waiting.name);
}

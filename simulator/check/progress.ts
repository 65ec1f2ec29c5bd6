import { isBlocked, isWorking } from '../../functions/core/api/reasons.js';
import type { Instant } from '../../functions/core/util/time.js';
import { AUDIT_KEY, type AuditReport } from '../../functions/engine/store/audit-report.js';
import { isOurs, type Stage } from '../stage.js';

/** P4. Call it when no call of ours has been able to change anything since `since`, which is over 40 minutes ago. */
export function checkStuckCount(stage: Stage, since: Instant): void {
  const hasProgressed = stage.cloud.journal.some(({ at, actor }) => at > since && isOurs(actor));
  const waiting = stage.records('Volume').find(({ status, generation, leaving, migration, uid }) => {
    const { phase, reason } = status;
    // A record can become blocked with no call of ours, as when EC2 stops showing its host. Its wait begins then.
    const isUnfinished = reason !== undefined && (isWorking(reason) || (isBlocked(reason) && status.since <= since));
    // What a leaving record waits for is its disposal's to say, and that may be a grace period. A migration has hours.
    const hasWaited = !leaving && !migration && (stage.ledger.askedAt.get(`${uid} ${generation}`) ?? Infinity) <= since;
    return isUnfinished && hasWaited && (phase === 'Pending' || phase === 'Updating');
  });
  if (hasProgressed || !waiting) return;
  stage.hit('check: stuck count');
  const audit = stage.deployment.store.peek(AUDIT_KEY)?.body as AuditReport | undefined;
  if (!audit?.summary.stuck)
    stage.fail(`P4: ${waiting.status.reason} with no progress is not counted as stuck`, waiting.name);
}

// A `BackupPolicy` calls nothing in AWS. Its planner, in `plan.ts`, creates a `Backup` for each host when a run is due.
// Each backup reads the policy to learn how long it is kept. The audit uses `survey.ts` to find what is late or has
// failed, and to start the drills. `requests.ts` serves `ebsctl backup`.

import { backOff } from '../../reconcile/backoff.js';
import { type DeclaredKind, type KindDefinition, OWNS_NO_VOLUME, PLAIN_STATUS } from '../../reconcile/kind.js';
import { revised } from '../../reconcile/record.js';
import { changed } from '../../reconcile/request-result.js';
import { statusOf } from '../../reconcile/status-view.js';
import { toIso } from '../../util/time.js';
import { BACKUP_DEFAULTS } from '../backup/spec.js';
import { draftBackupPolicy } from './apply.js';
import { planBackupPolicy } from './plan.js';
import type { BackupPolicy } from './record.js';
import { BACKUP_POLICY_CODEC } from './stored.js';

/** What we allow for the problems that the audit stores. */
const HEALTH_BYTES = 30_000;

export const BACKUP_POLICY: KindDefinition<BackupPolicy> & DeclaredKind<'BackupPolicy'> = {
  ...OWNS_NO_VOLUME,
  codec: BACKUP_POLICY_CODEC,
  plan: planBackupPolicy,
  afterCall: (policy) => policy,
  afterError: backOff,
  links: () => [],
  // The audit counts the problems of policies for an alarm of their own.
  status: { ...PLAIN_STATUS, readyMessage: 'No backup, copy or drill is late or has failed.', canBeStuck: false },
  damagedRow: {
    removedBy: 'person',
    command: (name) => `ebsctl delete backuppolicy/${name}`,
    whatStays: 'Its backups stay. Apply the policy again to take more, and to let the old ones expire.',
  },

  draft: draftBackupPolicy,
  delete(policy, _request, _seen, now) {
    const { keepAfterDelete = BACKUP_DEFAULTS.keepAfterDelete } = policy.spec;
    const message = `Its backups are kept for ${keepAfterDelete}, and the newest backup of each volume for as long as the volume exists.`;
    return changed(
      policy,
      { ...revised(policy, now), lifecycle: { state: 'deleted', at: now } },
      { change: 'deleted', message },
    );
  },
  view({ health, ...policy }) {
    return {
      ...statusOf(policy),
      nextAttemptAt: undefined,
      nextRunAt: toIso(policy.nextRunAt),
      lastRunAt: policy.run && toIso(policy.run.scheduledAt),
      selected: health?.selected,
      lastBackup: health?.lastBackup,
      lastDrill: health?.lastDrill,
      problems: health?.problems.map(({ reason, message }) => ({ reason, message })) ?? [],
    };
  },
  isDeleting: () => false,
  isHidden: ({ lifecycle }) => lifecycle.state === 'deleted',
  passesLabelsOn: false,
  declaredSize: () => undefined,
  extraBytes: () => HEALTH_BYTES,
};

// A `Backup` is the snapshots of one host's chosen volumes at one instant, or of one detached volume. It belongs to the
// volumes' records, so it outlives a shrink or a move. Start at `stepsOf` in `plan.ts`, which lists the steps of each
// stage. `restore.ts` serves the request that brings a backup back.

import { backOff } from '../../reconcile/backoff.js';
import { specProblem } from '../../reconcile/draft.js';
import {
  type DeclaredKind,
  type KindDefinition,
  neededIndefinitely,
  OWNS_NO_VOLUME,
  PLAIN_STATUS,
} from '../../reconcile/kind.js';
import { revised } from '../../reconcile/record.js';
import { changed } from '../../reconcile/request-result.js';
import { equal } from '../../util/equal.js';
import { backupLinks, neededSnapshotIds } from './links.js';
import { backupAfterCall, planBackup } from './plan.js';
import { type Backup, newBackup } from './record.js';
import { BACKUP_CODEC } from './stored.js';
import { backupStatus, failureOf, phaseOf } from './view.js';

/** What we allow for each volume in the backup's item, which stores the volume's spec without its tags. */
const MEMBER_BYTES = 4000;

export const BACKUP: KindDefinition<Backup> & DeclaredKind<'Backup'> = {
  ...OWNS_NO_VOLUME,
  codec: BACKUP_CODEC,
  plan: planBackup,
  afterCall: backupAfterCall,
  // An attempt answers its own errors, and must not pause while filesystems may be frozen.
  afterError: (backup, error, now) => (backup.stage.state === 'taking' ? backup : backOff(backup, error, now)),
  links: backupLinks,
  holds: (backup, { id }) =>
    neededSnapshotIds(backup).includes(id) ? [neededIndefinitely(`for the backup ${backup.name}`)] : [],
  status: {
    ...PLAIN_STATUS,
    phase: phaseOf,
    failure: failureOf,
    readyMessage: 'Every snapshot has completed.',
    // The audit counts late and failed backups for an alarm of their own.
    canBeStuck: false,
  },
  // After removing the row, the audit rebuilds the backup from its snapshots' tags.
  damagedRow: { removedBy: 'audit' },

  draft({ metadata: { name }, spec }, old, terms, seen, now) {
    if (!old) return { record: newBackup(name, terms.uid, spec, now) };
    if (equal(old.spec, spec) && old.confirmedAt >= seen.tableChangedAt) return { record: old };
    const problems = (['volumes', 'snapshotId'] as const)
      .filter((field) => !equal([old.spec[field]].flat().sort(), [spec[field]].flat().sort()))
      .map((field) =>
        specProblem(field, `The backup ${name} exists, so spec.${field} cannot change. Use another name.`),
      );
    return { record: { ...revised(old, now), spec, confirmedAt: now }, problems };
  },
  delete(backup, _request, _seen, now) {
    if (backup.place.type === 'listed')
      return changed(backup, undefined, {
        change: 'deleted',
        message: `The snapshot ${backup.spec.snapshotId} is kept.`,
      });
    const lifecycle = backup.lifecycle.state === 'kept' ? ({ state: 'deleting', at: now } as const) : backup.lifecycle;
    return changed(backup, { ...revised(backup, now), lifecycle }, { change: 'deleting' });
  },
  view: backupStatus,
  isDeleting: ({ lifecycle }) => lifecycle.state !== 'kept',
  isHidden: ({ lifecycle }) => lifecycle.state === 'ended',
  passesLabelsOn: false,
  declaredSize: () => undefined,
  extraBytes: ({ spec }) => (spec.volumes?.length ?? 1) * MEMBER_BYTES,
};

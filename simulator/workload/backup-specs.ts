import type { BackupPolicySpec, Keep } from '../../functions/core/kinds/backup-policy/spec.js';
import { type Instant, MINUTE } from '../../functions/core/util/time.js';
import { GROUP } from '../people/props.js';
import { SECOND_REGION, type Stage } from '../stage.js';

export const DATABASE = ['data', 'wal'];
export const LABELS = { app: 'db' };
export const DRILL_HOST = { role: 'drill' };
export const UNITS = { before: 'checkpoint.service', after: 'resume.service', check: 'verify.service' };

/**
 * A daily schedule whose first run is at `at`, with up to two more in that hour. A schedule that fired all day would
 * fill the quiet hours at the end of a run with backups.
 */
export function scheduleFrom(at: Instant, runs = 1): string {
  const date = new Date(at);
  const minutes = Array.from({ length: runs }, (_, index) => date.getUTCMinutes() + 15 * index);
  return `${minutes.filter((minute) => minute < 60)} ${date.getUTCHours()} * * *`;
}

const drawKeep = ({ dice }: Stage): Keep =>
  dice.pick<Keep>([{ last: 1 }, { last: 1 }, { last: 2 }, { hourly: 2 }, { last: 1, daily: 2 }]);

export function drawBackupPolicy(stage: Stage): BackupPolicySpec {
  const { dice } = stage;
  const names = [...DATABASE, 'a', 'b', 'c'];
  const ofSet = stage.has('sets') ? dice.maybe(0.4, { set: 's' }) : undefined;
  const freeze = stage.has('freezes') && dice.chance(0.85);
  return {
    selector: ofSet ?? dice.pick([{ names }, { names }, { labels: LABELS }]),
    schedule: scheduleFrom(stage.now + MINUTE, dice.pick([1, 1, 2, 3])),
    keep: drawKeep(stage),
    keepAfterDelete: dice.pick([undefined, '10m', '2d']),
    ...(freeze && {
      consistency: 'Filesystem',
      freezeTimeout: dice.pick([undefined, '5s', '1m']),
      hooks: dice.maybe(0.6, { before: UNITS.before, after: UNITS.after }),
    }),
    ...(stage.has('copies') && {
      copyTo: dice.maybe(0.9, [{ region: SECOND_REGION, keep: dice.maybe(0.5, drawKeep(stage)) }]),
    }),
    ...(stage.has('drills') && {
      verify: {
        every: '7d',
        // Some people name the hosts of the database itself, which a drill must refuse.
        attach: dice.chance(0.8) ? { tags: DRILL_HOST } : { autoScalingGroup: GROUP },
        check: dice.maybe(0.7, UNITS.check),
      },
    }),
  };
}

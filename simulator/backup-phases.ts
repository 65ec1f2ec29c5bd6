import type { Answer } from '../functions/core/api/errors.js';
import { TAG } from '../functions/core/ebs/tags.js';
import { HOUR, MINUTE, SECOND } from '../functions/core/util/time.js';
import { checkListed, checkRestoredThere, isSettledThere, wholeCopies } from './check/backups/lost-region.js';
import { checkLateCount } from './check/backups/problems.js';
import { backupFindings } from './check/backups/rest.js';
import { connect } from './faults/triggers.js';
import { BACKUP_TROUBLE } from './people/backup-trouble.js';
import { BACKUPS } from './people/backups.js';
import { manifest } from './people/props.js';
import { DEPLOYMENT, SECOND_REGION, type Stage } from './stage.js';
import { calm, setStormy } from './storm.js';
import { LABELS, scheduleFrom } from './workload/backup-specs.js';
import { letWork, pass, perform, performAny } from './workload/steps.js';

// The phases that only a run with backups has.

/** A schedule runs for half an hour. A backup may then wait an hour for a volume, and a drill six for its volumes. */
const FINISH_MS = 8 * HOUR;
/** A backup is late after an hour, and the next audit counts it. */
const STALL_MS = 75 * MINUTE;

const startBackup = (stage: Stage): boolean =>
  perform(stage, stage.has('backup policies') ? 'apply a backup policy' : 'back up');

/** Most deeds need a backup to act on, so a run takes one before its first step. Its first deeds are about backups. */
export async function beginBackups(stage: Stage): Promise<void> {
  const { dice } = stage;
  startBackup(stage);
  if (dice.chance(0.15)) return;
  await pass(stage, MINUTE);
  for (const deeds of [BACKUP_TROUBLE, BACKUPS]) {
    await letWork(stage);
    if (!stage.isStormy && dice.chance(0.25)) setStormy(stage, true);
    if (dice.chance(0.7)) performAny(stage, (name) => name in deeds);
  }
  if (dice.chance(0.6)) await letWork(stage);
}

/** Waits for the backups, copies and drills that are due or under way. Returns whether there were any. */
export async function finishBackups(stage: Stage): Promise<boolean> {
  const since = stage.now;
  while (stage.hasBackups && !stage.violation) {
    const finding = backupFindings(stage).next().value;
    if (!finding) break;
    if (stage.now >= since + FINISH_MS) stage.fail(finding.check, finding.detail);
    else await pass(stage, 2 * MINUTE);
  }
  return stage.now > since;
}

/** A backup is due, and EC2 throttles every mutating call. The audit must report the backup as late. */
export async function stallBackup(stage: Stage): Promise<void> {
  const since = stage.now;
  stage.spell = { fault: 'throttled', until: since + STALL_MS };
  stage.say(() => 'every mutating call is throttled');
  startBackup(stage);
  await pass(stage, STALL_MS - SECOND);
  checkLateCount(stage, since);
  await calm(stage);
}

/**
 * Loses the first region for good, perhaps in the middle of a run of the policy. People then deploy in the second
 * region, while the faults strike there, and restore a copy.
 */
export async function loseRegion(stage: Stage): Promise<void> {
  const { dice } = stage;
  if (dice.chance(0.5) && startBackup(stage)) await pass(stage, dice.between(30 * SECOND, 3 * MINUTE));
  stage.cloud.isLost = true;
  stage.say(() => 'the first region is lost');
  const survivor = stage.deploy(DEPLOYMENT, SECOND_REGION);
  const ask = (request: object): Promise<Answer<unknown>> => {
    stage.say(() => `person asks ${SECOND_REGION} ${JSON.stringify(request)}`);
    return survivor.request(request);
  };
  connect(stage, survivor);
  setStormy(stage, true);
  // This policy has the name of the one that made the copies, and must not expire them.
  const spec = { selector: { labels: LABELS }, schedule: scheduleFrom(stage.now - HOUR), keep: { last: 1 } };
  void ask({ op: 'apply', documents: [manifest('BackupPolicy', 'p', spec)] });
  await pass(stage, 12 * MINUTE);
  const copies = dice.pick(wholeCopies(stage));
  const restore = { op: 'restoreBackup', backup: copies?.[0]?.tags[TAG.backup] };
  if (copies) void ask(restore);
  await pass(stage, dice.spanMs(SECOND, 3 * MINUTE));
  await calm(stage);
  await pass(stage, 11 * MINUTE);
  checkListed(stage, survivor);
  if (!copies || stage.violation) return;
  const answer = survivor.store.items('Volume').length === 0 ? await stage.rig.finish(ask(restore)) : undefined;
  if (answer?.ok === false) return stage.fail('P4: a copy cannot be restored in its region', answer.error.message);
  await pass(stage, 30 * MINUTE, () => isSettledThere(survivor));
  checkRestoredThere(stage, survivor, copies);
}

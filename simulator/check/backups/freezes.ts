import { BACKUP_DEFAULTS } from '../../../functions/core/kinds/backup/spec.js';
import { toMs } from '../../../functions/core/util/duration.js';
import { SECOND } from '../../../functions/core/util/time.js';
import type { Mutation } from '../../../sandbox/model/cloud.js';
import type { Stage } from '../../stage.js';

/** Checks R24: a freeze ends within the longest timeout that people asked for, or as soon as its host runs again. */
export function watchFreeze(stage: Stage, { at, ids, input }: Mutation): void {
  const { cloud, ledger } = stage;
  const { runId } = input as { runId: string };
  const asked = [...ledger.backups.policies.values()].flat().flatMap(({ spec }) => spec.freezeTimeout ?? []);
  const limitMs = Math.max(...[BACKUP_DEFAULTS.freezeTimeout, ...asked].map(toMs));
  const instanceId = ids.at(-1) ?? '';
  const check = () => {
    const { mounts, isHung, isUp } = cloud.hosts.host(instanceId);
    const frozen = [...mounts.values()].find(({ frozenBy }) => frozenBy === runId);
    if (!frozen) {
      const isTimer = ({ action, input }: Mutation) => action === 'Thaw' && (input as { by: string }).by === 'timer';
      if (cloud.journal.some((each) => each.at >= at && isTimer(each))) stage.hit('backup: thawed by the timer');
    } else if (isHung || !isUp) stage.after(60 * SECOND, check);
    else stage.fail('R24: a freeze outlived its timeout', `${frozen.volumeId} on ${instanceId}`);
  };
  stage.after(Math.max(0, at + limitMs + SECOND - stage.now), check);
}

import type { ApiRequest } from '../../../functions/core/api/operations.js';
import { TAG } from '../../../functions/core/ebs/tags.js';
import { CONSISTENCY_WINDOW_MS } from '../../../functions/core/util/time.js';
import type { Volume } from '../../../sandbox/model/cloud.js';
import type { Stage } from '../../stage.js';
import type { Drill } from '../../stored.js';
import type { Stored } from '../input.js';
import { originalOf, snapshotIdsOf } from './facts.js';

// Checks that a drill keeps away from its source, and passes only if the restore really worked. rest.ts checks that it
// leaves nothing behind.

function checkPassed(stage: Stage, { name, volumes, stage: drill }: Drill): void {
  if (drill.state === 'idle') return;
  const { cloud, ledger } = stage;
  const restored = cloud.ec2
    .volumes({ deleted: true })
    .filter(({ tags }) => ledger.backups.drilled.get(tags[TAG.uid] ?? '')?.startedAt === drill.startedAt);
  const usable = restored.filter(({ id, data }) => {
    const { holder, wasReady, wasMounted } = ledger.of(id);
    return holder?.spec.mount ? wasMounted && data.filesystem?.condition !== 'damaged' : wasReady;
  });
  const hasRun = cloud.journal.some(({ action, at, input }) => {
    const { unit, ok } = input as { unit?: string; ok?: boolean };
    return action === 'RunUnit' && at >= drill.startedAt && unit === drill.verify.check && ok;
  });
  if (usable.length < volumes.length || (drill.verify.check !== undefined && !hasRun))
    stage.fail('P4: a drill passed without proving the restore', name);
}

/** Call this first for each transaction. The volumes that a drill's write creates are the drill's own. */
export function noteDrills(stage: Stage, changes: Stored[], request: ApiRequest | undefined): void {
  const { backups } = stage.ledger;
  for (const { before, after } of changes) {
    if (after?.kind !== 'Drill' || after.stage.state === 'idle' || request) continue;
    const earlier = before as Drill | undefined;
    const { startedAt, backup: name } = after.stage;
    backups.scheduledAt = Math.max(backups.scheduledAt, startedAt);
    if (after.last && after.last.finishedAt !== earlier?.last?.finishedAt) {
      stage.hit(`backup: drill ${after.last.result}`);
      if (after.last.result === 'Passed') checkPassed(stage, after);
    }
    const backup = stage.record('Backup', name);
    const sourceIds = (backup ? snapshotIdsOf(backup) : []).flatMap((id) => originalOf(stage, id)?.volumeId ?? []);
    for (const other of changes) {
      if (other.after?.kind !== 'Volume') continue;
      if (!other.before) backups.drilled.set(other.after.uid, { startedAt, sourceIds });
      else if (!backups.drilled.has(other.after.uid))
        stage.fail('P3: a drill changed a record that is not its own', other.after.name);
    }
  }
}

/** Call this when we attach a volume. A source that came to the host after the drill began is not the drill's doing. */
export function checkDrillHost(stage: Stage, { id, tags }: Volume, instanceId: string): void {
  const drill = stage.ledger.backups.drilled.get(tags[TAG.uid] ?? '');
  if (!drill || stage.ledger.of(id).holder?.uid !== tags[TAG.uid]) return;
  const source = stage.cloud.ec2
    .instance(instanceId)
    ?.attachments.find(
      ({ volumeId, attachedAt }) =>
        drill.sourceIds.includes(volumeId) && attachedAt < drill.startedAt - CONSISTENCY_WINDOW_MS,
    );
  if (source) stage.fail("P3: a drill used its source's host", `${id} and ${source.volumeId} on ${instanceId}`);
}

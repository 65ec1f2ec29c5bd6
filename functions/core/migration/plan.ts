import { type Decision, done, heldBack, noLaterThan, update, wait, within } from '../decision.js';
import { attachAt, withAttach } from '../disk/attachments.js';
import { askHost, refused } from '../disk/command.js';
import { isHandedOver, liveVolume } from '../disk/look.js';
import { announced } from '../records/base.js';
import type { Migration, Volume } from '../records/volume.js';
import { DAY, type Instant } from '../time.js';
import { isEnding } from '../volume/hosts.js';
import { releaseTerms } from '../volume/release.js';
import type { Observed } from '../world.js';
import { planMove, planMoveWithoutOriginal, withZoneHint } from './move.js';
import { planShrink, planShrinkWithoutOriginal } from './shrink.js';
import { discardSuccessor, forceConsent, giveUp, type Migrating, readySuccessor, switchTo } from './successor.js';

const isMigrating = <Type extends Migration['type']>(volume: Volume, type?: Type): volume is Migrating<Type> =>
  volume.disk !== undefined && volume.migration !== undefined && (type === undefined || volume.migration.type === type);

/** R18: with the original gone, a copy that holds every write goes into service. Undefined if there is none. */
function planWithoutOriginal(volume: Volume, seen: Observed, now: Instant): Decision<Volume> | undefined {
  if (isMigrating(volume, 'shrink')) return planShrinkWithoutOriginal(volume, seen, now);
  return isMigrating(volume, 'move') ? planMoveWithoutOriginal(volume, seen, now) : undefined;
}

/** A cancel has no original to go back to, and a delete needs a volume to retain or to take its final snapshot of. */
function mustStillSwitch(volume: Volume, seen: Observed): boolean {
  if (!isMigrating(volume)) return false;
  const { stage, ending, requestedAt } = volume.migration;
  const isLast = stage === 'creating' || stage === 'switching';
  const isSound = ending?.result !== 'Failed' && requestedAt >= seen.tableChangedAt;
  return isLast && isSound && !liveVolume(volume.disk.volumeId, seen);
}

/** The successor must be off the host's staging mount before it is detached. */
function planAbort(volume: Migrating<'shrink'>, seen: Observed, now: Instant): Decision<Volume> {
  const { disk, migration } = volume;
  const { instanceId, successorOnHost } = migration;
  if (!successorOnHost) return done();
  const aborted = { ...volume, migration: { ...migration, successorOnHost: undefined } };
  const host = seen.instance(instanceId);
  // R20: a host that EC2 omits is not gone while EC2 shows the volume attached to it.
  const nothingRuns = host ? isEnding(host) || host.state === 'stopped' : disk.attachedTo?.instanceId !== instanceId;
  // From a restored table we cannot tell what the host has mounted where, so we leave it be.
  if (nothingRuns || forceConsent(volume, migration) || migration.requestedAt < seen.tableChangedAt)
    return update(aborted);

  // The time that a hung host spends on the abort counts toward `forceDetachAfter`.
  const attach = attachAt(disk, instanceId);
  if (attach && attach.releasingSince === undefined) {
    return update({ ...volume, disk: withAttach(disk, { ...attach, releasingSince: now }, now) });
  }
  const { forceAfterMs, remedies } = releaseTerms(volume, false);
  const forceAt =
    forceAfterMs === undefined ? undefined : (attach?.releasingSince ?? migration.stageSince) + forceAfterMs;
  if (now >= (forceAt ?? Infinity)) return update(aborted);

  const device = disk.mount?.device ?? disk.attachedTo?.device ?? successorOnHost.successorDevice;
  const request = { operation: 'abort', volumeId: disk.volumeId, device, ...successorOnHost } as const;
  const answer = askHost(disk, instanceId, request, seen, now);
  if (answer.type !== 'report') {
    const remedy = `To go on without the host, run: ${remedies.force}`;
    const told = answer.type === 'fail' ? { ...answer, message: `${answer.message} ${remedy}` } : answer;
    return within(noLaterThan(told, forceAt), (next) => ({ ...volume, disk: next }));
  }
  if (answer.report.ok) return update({ ...aborted, disk: answer.disk });
  return within(refused(answer.disk, instanceId, request, answer.report), (next) => ({ ...volume, disk: next }));
}

/** Undoes a migration that will not switch. The steps that follow put the original back in service. */
export function planMigrationEnd(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  const rescue = mustStillSwitch(volume, seen) ? planWithoutOriginal(volume, seen, now) : undefined;
  if (rescue) return rescue;
  if (isMigrating(volume, 'shrink')) {
    const abort = planAbort(volume, seen, now);
    if (abort.type !== 'done') return abort;
  }
  const { migration, name, uid } = volume;
  if (!migration) return done();
  const { result, message } = migration.ending ?? { result: 'Cancelled', message: 'The volume is being deleted.' };
  const ended: Volume = {
    ...volume,
    migration: undefined,
    setbacks: undefined,
    lastMigration: { type: migration.type, result, message },
    ...(migration.type === 'move' && { unswitchedMove: { snapshotsId: migration.snapshots.id, endedAt: now } }),
  };
  const stays = volume.disk?.missingSince === undefined ? ', and the original stays' : '';
  const summary = `The ${migration.type} ${result === 'Failed' ? 'failed' : 'was cancelled'}${stays}. ${message}`;
  const detail = { name, uid, volumeId: volume.disk?.volumeId, reason: 'MigrationFailed', message: summary };
  const discarded = discardSuccessor(volume, migration, seen, now);
  return update(result === 'Failed' ? announced(ended, { type: 'Volume Blocked', at: now, detail }) : ended, {
    note: { reason: `Migration${result}`, message: summary },
    also: discarded.length > 0 ? discarded : undefined,
  });
}

/** While it lasts, it is the only step: nothing else attaches, mounts or modifies the volume. */
export function planMigration(volume: Volume, seen: Observed, now: Instant): Decision<Volume> {
  if (!isMigrating(volume)) return done();
  const { migration, disk, name } = volume;
  if (migration.ending) return planMigrationEnd(volume, seen, now);
  // R15: an older migration needs confirming. Mutation: never.
  if (migration.requestedAt < seen.tableChangedAt) {
    const remedy = `Check which volume is in service. Then run: ebsctl ${migration.type} ${name} --cancel, and ask again if you still want it.`;
    return wait('NeedsConfirmation', `This ${migration.type} began before the table was restored. ${remedy}`, {
      until: now + DAY,
    });
  }

  if (migration.type === 'restore') {
    const { zone, sizeGiB, snapshotId: fromSnapshot } = migration;
    const successor = readySuccessor(volume, { zone, sizeGiB, fromSnapshot }, seen, now);
    return 'kind' in successor ? switchTo(volume, successor, seen, now) : successor;
  }
  const source = liveVolume(disk.volumeId, seen);
  if (!source)
    return (
      // R18: a move whose original is gone goes on. Mutation: drop.
      planWithoutOriginal(volume, seen, now) ?? giveUp(volume, `${disk.volumeId} is gone.`)
    );
  if (!isHandedOver(source, seen)) return giveUp(volume, `${disk.volumeId} no longer carries this deployment's tag.`);
  if (isMigrating(volume, 'shrink')) return planShrink(volume, seen, now);

  const moving = volume as Migrating<'move'>;
  const move = heldBack<Volume>(planMove(moving, seen, now), moving, now);
  return move.type === 'wait' ? withZoneHint(moving, move, seen, now) : move;
}

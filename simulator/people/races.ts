import type { ActionType } from '../../functions/core/reconcile/actions.js';
import { HOUR, SECOND } from '../../functions/core/util/time.js';
import type { CallInput } from '../check/input.js';
import { isOurs, type Stage } from '../stage.js';
import { drawAttach, drawSpec } from '../workload/specs.js';
import { byHand, CONSOLE, unlessRefused } from './console.js';
import { HOSTS, power } from './hosts.js';
import { apply, type Deed, forAWhile, KEY, someFreeName, someRecord } from './props.js';
import { REQUESTS } from './requests.js';
import { backUp, stopFunctions } from './table.js';

// Deeds that are timed to race with a particular call of ours. Left to chance, each of these races would occur once in
// many thousands of runs.

/** Runs `act` just before we next send the AWS call `action`. */
export function at(stage: Stage, action: ActionType, act: (input: CallInput) => unknown): void {
  stage.traps.set(action, act);
}

/** Runs `act` just before we next call SendCommand with this host operation. */
export function atCommand(
  stage: Stage,
  operation: string,
  act: (instanceId: string, volumeId: string) => unknown,
): void {
  at(stage, 'SendCommand', ({ Parameters, InstanceIds }) => {
    if (Parameters?.operation?.[0] !== operation) return atCommand(stage, operation, act);
    return act(InstanceIds?.[0] ?? '', Parameters.volumeId?.[0] ?? '');
  });
}

const shrinkAnd =
  (operation: string, act: (stage: Stage, instanceId: string, volumeId: string) => unknown): Deed =>
  (stage) =>
    REQUESTS.shrink(stage) !== false && atCommand(stage, operation, (...target) => act(stage, ...target));

function create(stage: Stage, attach: number, more: object = {}): false | undefined {
  const name = someFreeName(stage);
  if (name === undefined) return false;
  const target = stage.dice.chance(attach) ? { attach: drawAttach(stage), zone: undefined } : {};
  apply(stage, 'Volume', name, { ...drawSpec(stage, name), ...target, ...more });
  return undefined;
}

const deleteByHand = (stage: Stage, VolumeId?: string): boolean => byHand(stage, 'DeleteVolume', { VolumeId });

const newestOfOurs = ({ cloud }: Stage): string | undefined =>
  cloud.ec2.volumes().findLast(({ createdBy }) => isOurs(createdBy))?.id;

export const RACES = {
  'outlast the token of a create'(stage) {
    const { dice } = stage;
    at(stage, 'CreateVolume', () => {
      stage.after(dice.spanMs(1, SECOND), () => stopFunctions(stage, dice.pick([1.1, 13]) * HOUR));
      if (dice.chance(0.8)) stage.after(10 * SECOND, () => deleteByHand(stage, newestOfOurs(stage)));
    });
    return create(stage, 0.3);
  },
  'use up the quota just after a create'(stage) {
    at(stage, 'CreateVolume', () => {
      stage.certain.add('call lands and its reply is lost');
      for (let reads = 0; reads < 8; reads++) stage.cloud.injectOnce('staleRead');
      stage.after(1, () => CONSOLE['run out of quota'](stage));
    });
    return create(stage, 0.3);
  },
  'stop a host as we attach to it'(stage) {
    at(stage, 'AttachVolume', ({ InstanceId = '' }) => {
      if (power(stage, 'Stop', InstanceId)) forAWhile(stage, () => power(stage, 'Start', InstanceId));
    });
    return create(stage, 1);
  },
  'disable the key as we attach'(stage) {
    at(stage, 'AttachVolume', () => CONSOLE['disable the key'](stage));
    return create(stage, 1, { kmsKeyId: KEY });
  },
  'delete or grow a volume as we modify it'(stage) {
    const record = someRecord(stage, ({ disk }) => disk);
    if (!record) return false;
    at(stage, 'ModifyVolume', ({ VolumeId, Size = 1 }) => {
      if (!deleteByHand(stage, VolumeId)) byHand(stage, 'ModifyVolume', { VolumeId, Size: Size - 1 });
    });
    return stage.ask('grow', { name: record.name, by: '3Gi' });
  },
  'delete a volume as we snapshot it'(stage) {
    at(stage, 'CreateSnapshot', ({ VolumeId }) => stage.after(SECOND, () => deleteByHand(stage, VolumeId)));
  },
  /** Aims at the gap between unmounting the original and mounting the replacement, when neither volume is mounted. */
  'wake every volume as a shrink switches'(stage) {
    const watch = ({ Parameters }: CallInput) => {
      const records = stage.records('Volume');
      const hasSwitched = records.some(({ lastMigration, disk }) => lastMigration && !disk?.mount);
      if (Parameters?.operation?.[0] !== 'mount' || !hasSwitched) return at(stage, 'SendCommand', watch);
      stage.certain.add('call refused');
      for (const { name, lastMigration } of records) if (!lastMigration) stage.ask('retry', { name });
    };
    at(stage, 'SendCommand', watch);
    return REQUESTS.shrink(stage);
  },
  'shrink, and reboot the host at the cutover': shrinkAnd('cutover', (stage, instanceId) =>
    stage.after(stage.dice.spanMs(1, 5 * SECOND), () => power(stage, 'Reboot', instanceId)),
  ),
  'shrink, and corrupt the copy': shrinkAnd('cutover', (stage) => stage.cloud.injectOnce('corruptCopy')),
  'shrink, and hold a file open at the cutover': shrinkAnd('cutover', (stage, _instanceId, volumeId) => {
    const { hosts } = stage.cloud;
    if (!hosts.mountOf(volumeId) || hosts.mountOf(volumeId)?.readOnly) return;
    hosts.holdOpen(volumeId, 'tail', { isWriting: true });
    forAWhile(stage, () => hosts.mountOf(volumeId) && hosts.letGo(volumeId));
  }),
  'shrink, and break the copy': shrinkAnd('copy', (stage, instanceId) => {
    const operation = stage.dice.pick(['copy', 'cutover'] as const);
    stage.cloud.hosts.refuse(instanceId, operation, 'CopyFailed');
    forAWhile(stage, () => stage.cloud.hosts.refuse(instanceId, operation));
  }),
  'move, and delete the original as we copy it'(stage) {
    if (REQUESTS.move(stage) === false) return false;
    return at(stage, 'CreateVolume', ({ SnapshotId = '' }) => {
      const original = stage.cloud.ec2.snapshot(SnapshotId)?.volumeId;
      stage.after(stage.dice.spanMs(1, 10 * SECOND), () => original && deleteByHand(stage, original));
    });
  },
  'move, and delete the copy as it takes over'(stage) {
    if (REQUESTS.move(stage) === false) return false;
    return at(stage, 'CreateTags', () =>
      stage.after(stage.dice.spanMs(1, 10 * SECOND), () => deleteByHand(stage, newestOfOurs(stage))),
    );
  },
  'restore a snapshot, and regret it'(stage) {
    if (REQUESTS['restore a snapshot'](stage) === false) return false;
    const regret = () => stage.isBusy && (REQUESTS.cancel(stage) !== false || REQUESTS['undo a restore'](stage));
    return stage.after(stage.dice.spanMs(5 * SECOND, 120 * SECOND), regret);
  },
  'force a volume off as we mount it'(stage) {
    atCommand(stage, 'mount', (_instanceId, VolumeId) => byHand(stage, 'DetachVolume', { VolumeId, Force: true }));
    return create(stage, 1);
  },
  'name a key as we create'(stage) {
    const name = someFreeName(stage);
    if (name === undefined) return false;
    const spec = { ...drawSpec(stage, name), kmsKeyId: undefined };
    at(stage, 'CreateVolume', () => apply(stage, 'Volume', name, { ...spec, kmsKeyId: KEY }));
    return apply(stage, 'Volume', name, spec);
  },
  'use up the attachment slots as we create'(stage) {
    HOSTS['use up the attachment slots'](stage);
    return create(stage, 1);
  },
  'copy the tags of a volume as we create it'(stage) {
    at(stage, 'CreateVolume', () => {
      stage.certain.add('function killed after a call');
      stage.after(8 * SECOND, () => stage.isBusy && unlessRefused(() => CONSOLE['copy tags to another volume'](stage)));
    });
    return create(stage, 0.3);
  },
  'restore the table to before a switch'(stage) {
    const restore = backUp(stage);
    at(stage, 'CreateTags', () => stage.after(stage.dice.spanMs(1, 30 * SECOND), restore));
    return REQUESTS.shrink(stage) === false ? REQUESTS.move(stage) : true;
  },
  /** If we saw the volume disappear, the restored volume is the person's to keep. Otherwise we delete it again. */
  'restore a volume from the Recycle Bin as we delete it'(stage) {
    if (stage.weather.recycleBinMs === 0) return false;
    const restore = () => stage.isBusy && CONSOLE['restore from the Recycle Bin'](stage);
    return at(stage, 'DeleteVolume', () => stage.after(stage.dice.spanMs(2 * SECOND, 60 * SECOND), restore));
  },
} satisfies Record<string, Deed>;

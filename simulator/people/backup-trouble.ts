import { TAG } from '../../functions/core/ebs/tags.js';
import { HOUR, MINUTE, SECOND } from '../../functions/core/util/time.js';
import type { Cloud, Snapshot } from '../../sandbox/model/cloud.js';
import { regionsOf } from '../check/backups/facts.js';
import { isOfBackup } from '../check/backups/memory.js';
import { SECOND_REGION, type Stage } from '../stage.js';
import { UNITS } from '../workload/backup-specs.js';
import { BACKUPS, backUpByHand } from './backups.js';
import { unlessRefused } from './console.js';
import { power } from './hosts.js';
import { type Deed, forAWhile } from './props.js';
import { at } from './races.js';
import { stopFunctions } from './table.js';

// What goes wrong with backups behind our back: in the console, on the hosts, and in the second region.

const onSnapshot =
  (act: (stage: Stage, snapshot: Snapshot, cloud: Cloud) => unknown): Deed =>
  (stage) => {
    const all = regionsOf(stage).flatMap((cloud) =>
      cloud.ec2
        .snapshots()
        .filter((each) => isOfBackup(each) && each.deletedAt === undefined)
        .map((snapshot) => ({ snapshot, cloud })),
    );
    const found = stage.dice.pick(all);
    return found !== undefined && act(stage, found.snapshot, found.cloud);
  };

function spoilFreeze(stage: Stage): unknown {
  const { dice } = stage;
  const { hosts } = stage.cloud;
  const frozen = dice.pick(hosts.mounts().filter(({ frozenBy }) => frozenBy));
  if (!frozen) return undefined;
  const { instanceId, volumeId } = frozen;
  const hang = () => {
    hosts.setHung(instanceId, true);
    forAWhile(stage, () => hosts.setHung(instanceId, false));
  };
  return dice.pick<() => unknown>([
    () => hosts.thaw(volumeId),
    hang,
    () => power(stage, 'Reboot', instanceId),
    () => stage.certain.add('call lands late'),
    () => stopFunctions(stage, 2 * MINUTE),
  ])();
}

/** Starts a run of the policy, and does `act` just before we next copy a snapshot. */
const asWeCopy =
  (act: (stage: Stage, originalId: string) => unknown): Deed =>
  (stage) => {
    at(stage, 'CopySnapshot', ({ SourceSnapshotId = '' }) => act(stage, SourceSnapshotId));
    return BACKUPS['apply a backup policy'](stage);
  };

export const BACKUP_TROUBLE = {
  /** CreateSnapshots selects by exclusion, so it matters which volumes the host has when the call arrives. */
  'back up, and change the volumes of the host'(stage) {
    const { ec2, hosts } = stage.cloud;
    const host = ec2.instance(stage.dice.pick(hosts.mounts())?.instanceId ?? '');
    if (!host || backUpByHand(stage) === false) return false;
    const visitor = ec2.seedVolume({ zone: host.zone });
    const arrive = () => ec2.attach(visitor, host.id, { device: '/dev/sdv' });
    const pullAll = () => {
      for (const { volumeId } of hosts.mounts(host.id)) ec2.detach(volumeId, { force: true });
    };
    const change = stage.dice.pick<() => unknown>([arrive, () => ec2.detach(visitor), pullAll]);
    if (change !== arrive) arrive();
    return at(stage, 'CreateSnapshots', () => unlessRefused(change));
  },
  'back up, and spoil the freeze'(stage) {
    for (const action of ['CreateSnapshot', 'CreateSnapshots'] as const) at(stage, action, () => spoilFreeze(stage));
    return backUpByHand(stage, 'Filesystem');
  },
  'break a hook'(stage) {
    const { ec2, hosts } = stage.cloud;
    const unit = stage.dice.pick(Object.values(UNITS)) ?? '';
    for (const { id } of ec2.instances()) {
      hosts.failUnit(id, unit);
      // A drill often begins after the faults have stopped, so its check stays broken.
      if (unit !== UNITS.check) forAWhile(stage, () => hosts.failUnit(id, unit, false));
    }
  },
  "delete a backup's snapshot": onSnapshot((_stage, { id }, { ec2 }) => ec2.deleteSnapshot(id)),
  "hold a backup's snapshot": onSnapshot((stage, { id, tags, state }, { ec2 }) => {
    const { dice } = stage;
    if (state !== 'completed') return false;
    ec2.holdSnapshot(id, dice.pick(['ami', 'lock'] as const));
    const release = () => {
      if (ec2.snapshot(id)) ec2.releaseSnapshot(id);
      stage.ledger.backups.releasedAt.set(id, stage.now);
    };
    if (dice.chance(0.6)) forAWhile(stage, release);
    return dice.chance(0.3) || stage.ask('delete', { kind: 'Backup', name: tags[TAG.backup] ?? '' });
  }),
  "copy the tags of a backup's snapshot": onSnapshot((_stage, { tags }, { ec2 }) =>
    ec2.takeSnapshot(ec2.seedVolume(), tags),
  ),
  "corrupt a backup's snapshot": onSnapshot((_stage, { id }, { ec2 }) => ec2.corruptSnapshot(id)),
  'delete a snapshot as we copy it': asWeCopy((stage, id) =>
    stage.after(stage.dice.spanMs(1, 2 * SECOND), () => unlessRefused(() => stage.cloud.ec2.deleteSnapshot(id))),
  ),
  'make every copy fail': asWeCopy((stage) => {
    for (let copies = 0; copies < 4; copies++) stage.cloudIn(SECOND_REGION).injectOnce('failedSnapshot');
  }),
  'cut off the second region as we copy': asWeCopy((stage) => {
    const second = stage.cloudIn(SECOND_REGION);
    second.isLost = true;
    stage.repairs.push(() => Object.assign(second, { isLost: false }));
    if (stage.dice.chance(0.4)) return;
    // A copy is late after 12 hours, and the audit must come upon it before the region is back.
    stopFunctions(stage, 13 * HOUR);
    stage.after(13 * HOUR, () => stage.deployment.sweep('audit'));
  }),
} satisfies Record<string, Deed>;

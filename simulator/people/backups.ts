import { hostTag } from '../../functions/core/ebs/tags.js';
import { MINUTE, SECOND } from '../../functions/core/util/time.js';
import { DEPLOYMENT, type Stage } from '../stage.js';
import type { Backup } from '../stored.js';
import { DATABASE, DRILL_HOST, drawBackupPolicy, LABELS } from '../workload/backup-specs.js';
import { drawServices, drawSpec } from '../workload/specs.js';
import {
  apply,
  type Deed,
  forAWhile,
  GROUP,
  isPeoples,
  launch,
  manifest,
  someFreeName,
  someHost,
  someRecord,
  ZONES,
} from './props.js';
import { REQUESTS } from './requests.js';

// The requests that people send about backups, restores from them, and clones.

const POLICY = 'p';

const someBackup = (stage: Stage, suits: (backup: Backup) => unknown = () => true) =>
  stage.dice.pick(stage.records('Backup').filter((each) => each.lifecycle.state === 'kept' && suits(each)));

const isRestorable = ({ stage, place }: Backup): boolean => 'takenAt' in stage && place.type === 'here';

export function backUpByHand(stage: Stage, consistency?: 'Filesystem'): unknown {
  const { dice } = stage;
  const usable = stage
    .records('Volume')
    .filter((each) => isPeoples(stage, each) && each.disk && !each.leaving && !each.lost);
  const names = usable.filter(() => dice.chance(0.9)).map(({ name }) => name);
  if (names.length === 0) return false;
  return stage.ask('backup', {
    names,
    keepFor: dice.pick([undefined, '5m', '2d', 'forever']),
    consistency: consistency ?? (stage.has('freezes') ? dice.maybe(0.7, 'Filesystem') : undefined),
    requestId: `backup-${dice.between(0, 1e9)}`,
  });
}

function restoreBackup(stage: Stage): unknown {
  const { dice } = stage;
  const backup = someBackup(stage, isRestorable);
  if (!backup) return false;
  const names = backup.members.map(({ name }) => name);
  const source = dice.chance(0.6)
    ? { backup: backup.name, names: dice.maybe(0.15, names.slice(0, 1)) }
    : { names, at: dice.pick(['now', 'now', '2m']) };
  return stage.ask('restoreBackup', {
    ...source,
    as: dice.maybe(0.2, someFreeName(stage)),
    zone: dice.maybe(0.15, ZONES[1]),
    confirm: dice.maybe(0.8, true),
  });
}

function regretSoon(stage: Stage): void {
  const regret = () => stage.isBusy && (REQUESTS.cancel(stage) !== false || REQUESTS['undo a restore'](stage));
  stage.after(stage.dice.spanMs(SECOND, 2 * MINUTE), regret);
}

export const BACKUPS = {
  'create a database of two volumes'(stage) {
    const target = stage.dice.chance(0.5)
      ? { autoScalingGroup: GROUP }
      : { instance: someHost(stage, ({ zone }) => zone === ZONES[0])?.id };
    const services = drawServices(stage);
    const documents = DATABASE.map((name) => {
      const drawn = drawSpec(stage, name);
      const mount = { ...drawn.mount, path: `/data/${name}`, services };
      const spec = { ...drawn, zone: undefined, attach: target, mount };
      return { ...manifest('Volume', name, spec), metadata: { name, labels: LABELS } };
    });
    stage.ask('apply', { documents });
  },
  'back up': (stage) => backUpByHand(stage),
  'delete a backup'(stage) {
    const name = someBackup(stage)?.name;
    return name !== undefined && stage.ask('delete', { kind: 'Backup', name });
  },
  /** Each version of the policy has a run in the next minute. */
  'apply a backup policy': (stage) => apply(stage, 'BackupPolicy', POLICY, drawBackupPolicy(stage)),
  'delete a backup policy': (stage) =>
    stage.record('BackupPolicy', POLICY) !== undefined && stage.ask('delete', { kind: 'BackupPolicy', name: POLICY }),
  'set a host aside for drills': (stage) =>
    launch(stage, { group: undefined, tags: { [hostTag(DEPLOYMENT)]: 'true', ...DRILL_HOST } }),
  'restore a backup': restoreBackup,
  'restore a backup, and regret it': (stage) => restoreBackup(stage) !== false && regretSoon(stage),
  /** One old volume then stays mounted while the other's replacement is ready, which invites a mix of the two. */
  'restore a backup, and keep an old volume busy'(stage) {
    const { hosts } = stage.cloud;
    const backup = someBackup(stage, (each) => isRestorable(each) && each.members.length > 1);
    const volumeId = stage.record('Volume', stage.dice.pick(backup?.members ?? [])?.name ?? '')?.disk?.volumeId ?? '';
    if (!backup || !hosts.mountOf(volumeId)) return false;
    hosts.holdOpen(volumeId, 'tail');
    forAWhile(stage, () => hosts.mountOf(volumeId) && hosts.letGo(volumeId));
    return stage.ask('restoreBackup', { backup: backup.name, confirm: true });
  },
  /** One volume of the restore then gets a new record, while the other switches in place. */
  'restore a backup of a database that has lost a record'(stage) {
    const backup = someBackup(stage, (each) => isRestorable(each) && each.members.length > 1);
    const name = backup?.members[0]?.name;
    if (!backup || name === undefined) return false;
    stage.ask('delete', { kind: 'Volume', name });
    const restoreOnceGone = () => {
      if (!stage.isBusy) return;
      if (stage.record('Volume', name)) return stage.after(20 * SECOND, restoreOnceGone);
      stage.ask('restoreBackup', { backup: backup.name, confirm: true }, () => {
        if (stage.dice.chance(0.6))
          stage.after(stage.dice.spanMs(100, 5 * SECOND), () => stage.isBusy && REQUESTS.cancel(stage));
      });
    };
    return restoreOnceGone();
  },
  clone(stage) {
    const [name, as] = [someRecord(stage, ({ disk }) => disk)?.name, someFreeName(stage)];
    return (
      name !== undefined && as !== undefined && stage.ask('clone', { name, as, zone: stage.dice.maybe(0.25, ZONES[1]) })
    );
  },
  'create from a backup or a volume'(stage) {
    const [name, original, backup] = [someFreeName(stage), someRecord(stage), someBackup(stage)];
    if (name === undefined || !original) return false;
    const member = backup?.spec.volumes?.[0];
    const source =
      member && stage.dice.chance(0.6) ? { fromBackup: `${backup.name}/${member}` } : { fromVolume: original.name };
    return apply(stage, 'Volume', name, { ...drawSpec(stage, name), size: undefined, ...source });
  },
} satisfies Record<string, Deed>;

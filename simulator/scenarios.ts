import type { Migration } from '../functions/core/records/volume.js';
import type { AttachSpec } from '../functions/core/spec.js';
import { MINUTE, SECOND } from '../functions/core/time.js';
import type { FaultName } from './faults/weather.js';
import { CONSOLE, seedForeign } from './people/console.js';
import { HOSTS } from './people/hosts.js';
import { apply, drawServices, drawSpec, GROUP, launch, manifest, NAMES, ZONES } from './people/props.js';
import { RACES } from './people/races.js';
import { applyPolicy, drawSet, REQUESTS } from './people/requests.js';
import { TABLE } from './people/table.js';
import type { Stage } from './stage.js';

export const DEEDS = { ...REQUESTS, ...CONSOLE, ...HOSTS, ...TABLE, ...RACES };
export type DeedName = keyof typeof DEEDS;

export type LeadIn = [DeedName, Migration['stage']];

export interface Scenario {
  name: string;
  setUp(stage: Stage): void;
  /** Each of these is as bad as it gets in about a third of the runs. */
  faults?: FaultName[];
  /** In half of the runs one of these comes before the opening, or before the set-up if there is none. */
  prelude?: DeedName[];
  /** One of these is done in fair weather, and the faults begin once its migration is at that stage. */
  leadIn?: [LeadIn, ...LeadIn[]];
  /** The longest pause between two deeds, if not three minutes. */
  pauseMs?: number;
  /** One of these comes first. */
  opening?: DeedName[];
  /** Most of what people then do. The rest is drawn from all deeds. */
  deeds: DeedName[];
}

function declare(stage: Stage, count: number, attach: number, mount: number): void {
  for (const name of NAMES.slice(0, count)) apply(stage, 'Volume', name, drawSpec(stage, name, { attach, mount }));
}

const HOST_TROUBLE = Object.keys(HOSTS) as DeedName[];
const DOUBT: FaultName[] = [
  'call lands late',
  'call lands and its reply is lost',
  'function killed after a call',
  'function killed before a call',
  'staleRead',
];
const LATE_COMMANDS: FaultName[] = ['lateCommand', 'doubledCommand'];
const BACKUP = 'back the table up, and restore it later';
const MEDDLING = Object.keys(CONSOLE) as DeedName[];

export const SCENARIOS: Scenario[] = [
  {
    name: 'creation',
    setUp: () => {},
    faults: [...DOUBT, 'create lands after the settling time', 'createEndsInError'],
    prelude: ['disable the key', 'run out of quota', 'use up the attachment slots'],
    opening: [
      'create',
      'create',
      'create',
      'create',
      'outlast the token of a create',
      'use up the quota just after a create',
      'use up the quota just after a create',
      'outlast the token of a create',
      'stop a host as we attach to it',
      'disable the key as we attach',
    ],
    deeds: [
      'delete',
      'delete',
      'edit',
      'reuse a name',
      'retry',
      'release',
      'copy tags to another volume',
      'copy tags to another volume',
      'stop the functions for hours',
      'lose the table',
    ],
  },
  {
    name: 'lifecycle',
    faults: DOUBT,
    setUp: (stage) => declare(stage, stage.dice.between(1, 2), 0.6, 0.2),
    deeds: [
      'create',
      'edit',
      'edit',
      'delete',
      'delete',
      'reuse a name',
      'attach',
      'detach',
      'retry',
      'pause',
      'restore',
      'release',
      ...MEDDLING,
    ],
  },
  {
    name: 'deletion',
    faults: [...DOUBT, 'failedSnapshot'],
    setUp: (stage) => declare(stage, 1, 0.5, 0.6),
    prelude: [
      'restore a volume from the Recycle Bin as we delete it',
      'restore a volume from the Recycle Bin as we delete it',
      'delete a volume as we snapshot it',
    ],
    opening: ['delete', 'reuse a name'],
    deeds: [
      'attach by hand',
      'attach by hand',
      'detach by hand',
      'tag keep',
      'restore',
      'restore',
      'delete',
      'copy tags to another volume',
      'copy tags to another snapshot',
      'delete by hand',
      'restore from the Recycle Bin',
      'restore from the Recycle Bin',
      'stop a host',
      'stop the functions for hours',
    ],
  },
  {
    name: 'mounts',
    faults: [...DOUBT, ...LATE_COMMANDS],
    prelude: ['break a script', 'break a script', 'break a service', 'leave files at a mount point', 'stop a host'],
    setUp: (stage) => declare(stage, stage.dice.between(1, 2), 1, 1),
    deeds: [
      'edit',
      'edit',
      'attach',
      'attach',
      'detach',
      'grow',
      'grow',
      'delete',
      'detach by hand',
      'resize by hand',
      'detach by hand without unmounting',
      ...HOST_TROUBLE,
    ],
  },
  {
    name: 'services',
    faults: [...DOUBT, ...LATE_COMMANDS],
    pauseMs: MINUTE,
    setUp(stage) {
      const { dice } = stage;
      // The hosts are of one age, so the selectors choose the first by id too.
      const [instance] = stage.cloud.ec2
        .instances()
        .map(({ id }) => id)
        .sort();
      const documents = NAMES.slice(0, 2).map((name) =>
        manifest('Volume', name, {
          size: '6Gi',
          attach: dice.pick<AttachSpec>([{ instance }, { autoScalingGroup: GROUP }, { tags: { role: GROUP } }]),
          mount: { path: `/data/${name}`, services: drawServices(stage) },
        }),
      );
      stage.ask('apply', { documents });
    },
    opening: [
      'edit every volume at once',
      'edit every volume at once',
      'wake every volume as a shrink switches',
      'create',
    ],
    deeds: [
      'edit every volume at once',
      'edit',
      'create',
      'delete',
      'detach',
      'shrink',
      'retry',
      'pause',
      'reboot a host',
      'stop a host',
      'replace a host',
      'detach by hand',
      'detach by hand without unmounting',
    ],
  },
  {
    name: 'pools',
    faults: [
      'table write is sent twice',
      'table write lands and its reply is lost',
      'call refused for good',
      'failedModification',
    ],
    setUp(stage) {
      const pools = ['main', 'spare'].map((name) =>
        manifest('Pool', name, { capacity: `${stage.dice.between(8, 24)}Gi` }),
      );
      const volumes = NAMES.map((name) =>
        manifest('Volume', name, { ...drawSpec(stage, name, { attach: 0.3, mount: 0.3 }), pool: 'main' }),
      );
      stage.ask('apply', { documents: [...pools, ...volumes] });
    },
    deeds: [
      'create',
      'grow',
      'grow',
      'grow again and again',
      'edit',
      'delete',
      'release',
      'retry',
      'restore',
      'resize a pool',
      'delete a pool',
      'delete the pool of a waiting growth',
      'spend the modifications',
      'delete or grow a volume as we modify it',
      'delete or grow a volume as we modify it',
      'resize by hand',
      'disable the key',
      'run out of quota',
      'shrink',
    ],
  },
  {
    name: 'leftovers',
    faults: DOUBT,
    setUp(stage) {
      seedForeign(stage);
      seedForeign(stage);
      declare(stage, stage.dice.between(0, 1), 0.3, 0.5);
    },
    deeds: [
      'import',
      'import',
      'destroy',
      'destroy',
      'import and destroy at once',
      'import a root volume',
      'release',
      'release an unclaimed volume',
      'restore',
      'delete',
      'grow',
      'attach by hand',
      'tag keep',
      'remove our tag',
    ],
  },
  {
    name: 'sweeps',
    pauseMs: 30 * MINUTE,
    setUp(stage) {
      for (let count = 0; count < 5; count++) seedForeign(stage);
      applyPolicy(stage);
    },
    deeds: [
      'change a policy',
      'delete a policy',
      'attach by hand',
      'tag keep',
      'import',
      'restore',
      'deploy a second deployment',
    ],
  },
  {
    name: 'sets',
    faults: DOUBT,
    prelude: ['warm a host', 'launch a host', "take a member's name"],
    setUp(stage) {
      launch(stage, { zone: ZONES[1] });
      apply(stage, 'VolumeSet', 's', drawSet(stage));
    },
    deeds: [
      'replace a host',
      'replace a host',
      'replace a host',
      'terminate a host',
      'launch a host',
      'warm a host',
      'stop a host',
      'reboot a host',
      'hang a host',
      'stop an agent',
      'scale a set',
      'scale a set',
      'change a set',
      'delete a set',
      'detach by hand',
    ],
  },
  {
    name: 'shrink',
    faults: [...DOUBT, ...LATE_COMMANDS, 'corruptCopy'],
    prelude: [BACKUP, 'hold a file open', 'break a script'],
    pauseMs: 40 * SECOND,
    setUp: (stage) => declare(stage, 1, 1, 1),
    opening: ['shrink'],
    deeds: [
      'shrink',
      'cancel',
      'reboot a host',
      'reboot a host at a cutover',
      'terminate a host',
      'stop a host',
      'hang a host',
      'stop an agent',
      'hold a file open',
      'break a script',
      'delete',
      'grow',
      'restore',
      'detach by hand',
      BACKUP,
    ],
  },
  {
    name: 'switch',
    faults: [...DOUBT, ...LATE_COMMANDS, 'corruptCopy'],
    prelude: ['corrupt a copy', 'launch a host'],
    pauseMs: 10 * SECOND,
    setUp(stage) {
      launch(stage, { zone: ZONES[1] });
      declare(stage, 1, 1, 1);
    },
    leadIn: [
      ['shrink', 'copying'],
      ['shrink', 'cutover'],
      ['shrink', 'cutover'],
      ['shrink', 'switching'],
      ['move', 'finalSnapshot'],
      ['move', 'creating'],
    ],
    deeds: [
      'cancel',
      'reboot a host',
      'stop a host',
      'terminate a host',
      'hang a host',
      'hold a file open',
      'hold a file open',
      'fill a disk',
      'break a script',
      'delete',
      'attach by hand',
      'detach by hand',
      BACKUP,
    ],
  },
  {
    name: 'growth',
    faults: [...DOUBT, 'failedModification'],
    setUp(stage) {
      const spec = drawSpec(stage, 'a', { attach: 1, mount: 1 });
      const max = stage.dice.pick([spec.size ?? '', '13Gi', '30Gi']);
      apply(stage, 'Volume', 'a', { ...spec, autoGrow: stage.dice.maybe(0.6, { max }) });
    },
    opening: ['fill a disk', 'fill a disk', 'break a resize', 'grow again and again'],
    deeds: [
      'fill a disk',
      'grow',
      'grow',
      'break a resize',
      'resize by hand',
      'spend the modifications',
      'delete or grow a volume as we modify it',
      'stop an agent',
      'reboot a host',
      'detach by hand without unmounting',
      'edit',
      'stop the functions for hours',
    ],
  },
  {
    name: 'move',
    faults: DOUBT,
    prelude: [BACKUP, 'hold a file open', 'stop a host'],
    setUp(stage) {
      launch(stage, { zone: ZONES[1] });
      declare(stage, 1, 0.9, 0.7);
    },
    opening: ['move', 'move', 'restore a snapshot'],
    deeds: [
      'move',
      'cancel',
      'reboot a host',
      'terminate a host',
      'stop a host',
      'hold a file open',
      'attach by hand',
      'delete',
      'edit',
      'restore',
      BACKUP,
    ],
  },
  {
    name: 'recovery',
    setUp: (stage) => declare(stage, stage.dice.between(1, 2), 0.7, 0.7),
    opening: ['lose the table', BACKUP, BACKUP, 'restore the table to before a switch'],
    deeds: [
      'delete',
      'delete',
      'restore',
      'create',
      'edit',
      'attach',
      'shrink',
      'move',
      'grow',
      'import',
      'destroy',
      BACKUP,
    ],
  },
];

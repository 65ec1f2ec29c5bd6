import type { Volume as VolumeRecord } from '../../functions/core/records/volume.js';
import { API_VERSION, type AttachSpec, type Kind, type Specs, type VolumeSpec } from '../../functions/core/spec.js';
import { hostTag } from '../../functions/core/tags.js';
import { MINUTE, SECOND } from '../../functions/core/time.js';
import type { Instance, Volume } from '../../sandbox/model/cloud.js';
import type { Launch } from '../../sandbox/model/ec2-controls.js';
import { DEPLOYMENT, NEIGHBOUR, type Stage } from '../stage.js';

/** Something that a person does. It answers false if there was nothing to do it to. */
export type Deed = (stage: Stage) => unknown;

export const NAMES = ['a', 'b', 'c'] as const;
export const ZONES = ['us-east-1a', 'us-east-1b'] as const;
export const UNKNOWN_HOST = 'i-0123456789abcdef0';
export const GROUP = 'db';
export const KEY = 'arn:aws:kms:us-east-1:111122223333:key/11111111-2222-4333-8444-555555555555';

export const manifest = <K extends Kind>(kind: K, name: string, spec: Specs[K]) => ({
  apiVersion: API_VERSION,
  kind,
  metadata: { name },
  spec,
});

export const apply = <K extends Kind>(stage: Stage, kind: K, name: string, spec: Specs[K]): void =>
  stage.ask('apply', { documents: [manifest(kind, name, spec)] });

export function launch(stage: Stage, more: Launch = {}): string {
  const tags = { [hostTag(DEPLOYMENT)]: 'true', [hostTag(NEIGHBOUR)]: 'true', role: GROUP };
  return stage.cloud.ec2.launch({ zone: ZONES[0], group: GROUP, tags, ...more });
}

export const someRecord = (stage: Stage, suits: (record: VolumeRecord) => unknown = () => true) =>
  stage.dice.pick(stage.records('Volume').filter((record) => !record.successorOf && suits(record)));

export const someFreeName = (stage: Stage) => stage.dice.pick(NAMES.filter((name) => !stage.record('Volume', name)));

export const someVolume = (stage: Stage, suits: (volume: Volume) => unknown = () => true) =>
  stage.dice.pick(
    stage.cloud.ec2
      .volumes()
      .filter((volume) => !volume.createdBy?.includes(NEIGHBOUR) && volume.deletedAt === undefined && suits(volume)),
  );

/** More often than not, one that has a data volume. */
export function someHost(stage: Stage, suits: (host: Instance) => unknown = () => true): Instance | undefined {
  const hosts = stage.cloud.ec2.instances().filter(suits);
  const busy = hosts.filter(({ attachments }) => attachments.length > 1);
  return stage.dice.pick(busy.length > 0 && stage.dice.chance(0.7) ? busy : hosts);
}

/** Ends a trouble after a while, and when the faults stop at the latest. */
export function forAWhile(stage: Stage, repair: () => void): void {
  let isRepaired = false;
  const once = () => {
    if (!isRepaired) repair();
    isRepaired = true;
  };
  stage.repairs.push(once);
  stage.after(stage.dice.spanMs(5 * SECOND, 20 * MINUTE), once);
}

export function drawAttach(stage: Stage): AttachSpec {
  const { dice } = stage;
  const instance = dice.maybe(0.97, dice.pick(stage.cloud.ec2.instances())?.id) ?? UNKNOWN_HOST;
  const target = dice.pick<AttachSpec>([
    { instance },
    { instance, onHostGone: dice.maybe(0.4, 'Delete') },
    { autoScalingGroup: GROUP },
    { tags: { role: GROUP } },
  ]);
  return { ...target, forceDetachAfter: dice.maybe(0.15, '2m') };
}

export const drawServices = ({ dice }: Stage): string[] => dice.pick([['db'], ['db'], ['db', 'web'], ['web']]);

export function drawSpec(stage: Stage, name: string, odds: { attach: number; mount: number }): VolumeSpec {
  const { dice } = stage;
  const attach = dice.chance(odds.attach) ? drawAttach(stage) : undefined;
  const sizeGiB = dice.between(4, 12);
  const fsType = dice.pick([undefined, 'ext4', 'xfs'] as const);
  const mount =
    attach && dice.maybe(odds.mount, { path: `/data/${name}`, fsType, services: dice.maybe(0.5, drawServices(stage)) });
  return {
    size: `${sizeGiB}Gi`,
    pool: stage.record('Pool', 'main') && dice.maybe(0.9, 'main'),
    zone: attach ? undefined : dice.maybe(0.8, ZONES[0]),
    kmsKeyId: dice.maybe(0.15, KEY),
    tags: dice.maybe(0.3, { team: 'x' }),
    attach,
    mount,
    autoGrow: mount && dice.maybe(0.2, { max: dice.pick([`${sizeGiB}Gi`, '13Gi', '30Gi']) }),
    reclaimPolicy: dice.maybe(0.15, 'Retain'),
    keepSnapshotFor: dice.pick([undefined, undefined, '2d', '0s']),
    protected: dice.maybe(0.04, true),
    ttl: dice.maybe(0.06, '4m'),
    giveUpAfter: dice.maybe(0.3, '1m'),
  };
}

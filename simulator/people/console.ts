import { TAG } from '../../functions/core/ebs/tags.js';
import { MINUTE, SECOND } from '../../functions/core/util/time.js';
import { AwsError, type Volume } from '../../sandbox/model/cloud.js';
import type { Seed } from '../../sandbox/model/ec2-controls.js';
import { connect } from '../faults/triggers.js';
import { NEIGHBOUR, type Stage, TAKE_OVER } from '../stage.js';
import { writeEverywhere } from './programs.js';
import { type Deed, forAWhile, KEY, manifest, someHost, someVolume, ZONES } from './props.js';

// What people do directly in EC2, without going through our API.

/** Runs `act`, and returns false if EC2 refused it. */
export function unlessRefused(act: () => unknown): boolean {
  try {
    act();
    return true;
  } catch (error) {
    if (error instanceof AwsError) return false;
    throw error;
  }
}

/** Calls the EC2 API as a person, so the change takes time and reads can lag. Returns false if EC2 refuses. */
export const byHand = (stage: Stage, action: string, input: object): boolean =>
  unlessRefused(() => stage.cloud.call('ec2', action, input, { actor: 'person' }));

export const tag = (stage: Stage, id: string, Key: string, Value = 'true'): boolean =>
  byHand(stage, 'CreateTags', { Resources: [id], Tags: [{ Key, Value }] });

export const untag = (stage: Stage, id: string, Key: string): boolean =>
  byHand(stage, 'DeleteTags', { Resources: [id], Tags: [{ Key }] });

const onVolume =
  (act: (stage: Stage, volume: Volume) => unknown, suits?: (volume: Volume) => unknown): Deed =>
  (stage) => {
    const volume = someVolume(stage, suits);
    return volume !== undefined && act(stage, volume);
  };

const isFree = ({ state }: Volume): boolean => state === 'available';

function attach(stage: Stage, { id: VolumeId, zone }: Volume): boolean {
  const { dice } = stage;
  const InstanceId = someHost(stage, (host) => host.zone === zone)?.id;
  // We pick a device name that the product never uses. With the same host and device name, nobody could tell the
  // person's attachment from ours.
  const Device = `/dev/sd${dice.pick([...'wxyz'])}`;
  if (!byHand(stage, 'AttachVolume', { VolumeId, InstanceId, Device })) return false;
  stage.after(4 * SECOND, () => writeEverywhere(stage));
  if (dice.chance(0.6)) {
    const stillMine = () => stage.cloud.ec2.volume(VolumeId)?.attachments[0]?.device === Device;
    stage.after(dice.spanMs(5 * SECOND, 8 * MINUTE), () => {
      if (!stage.isBusy || !stillMine()) return;
      writeEverywhere(stage);
      byHand(stage, 'DetachVolume', { VolumeId, InstanceId });
    });
  }
  return true;
}

export function seedForeign(stage: Stage): void {
  const { dice } = stage;
  const performance = dice.pick<Seed>([{}, { throughput: 300 }, { type: 'io2', iops: 500, multiAttach: true }]);
  stage.cloud.ec2.seedVolume({
    ...(stage.has('performance') && performance),
    sizeGiB: dice.between(4, 8),
    zone: ZONES[0],
    tags: dice.pick([{}, TAKE_OVER, TAKE_OVER, { team: 'x' }]),
    writes: [`old-${dice.between(0, 1e9)}`],
    layout: dice.maybe(0.1, 'lvm'),
    // We do not know whether EC2 marks the volumes of EKS Auto Mode as managed, or shows them like any other volume.
    managedBy: dice.maybe(0.08, 'eks.amazonaws.com'),
    filesystem: dice.maybe(0.85, {
      condition: dice.chance(0.85) ? 'clean' : dice.pick(['damaged', 'unsigned'] as const),
    }),
  });
}

function deployNeighbour(stage: Stage): boolean {
  if (stage.neighbour) return false;
  stage.neighbour = stage.deploy(NEIGHBOUR);
  connect(stage, stage.neighbour);
  const documents = [
    manifest('Volume', 'a', { size: '4Gi', zone: ZONES[0], tags: TAKE_OVER }),
    manifest('SweepPolicy', 'tidy', {
      selector: { unclaimed: true },
      action: 'Destroy',
      unattachedFor: '1m',
      grace: '2m',
    }),
  ];
  void stage.neighbour.request({ op: 'apply', documents });
  return true;
}

export const CONSOLE = {
  'attach by hand': onVolume(attach, isFree),
  'detach by hand': onVolume(
    (stage, { id }) =>
      byHand(stage, 'DetachVolume', { VolumeId: id, Force: stage.cloud.hosts.mountOf(id) !== undefined }),
    ({ attachments }) => attachments.length > 0,
  ),
  'detach by hand without unmounting'(stage) {
    const VolumeId = stage.dice.pick(stage.cloud.hosts.mounts())?.volumeId;
    return VolumeId !== undefined && byHand(stage, 'DetachVolume', { VolumeId });
  },
  'resize by hand': onVolume((stage, { id, sizeGiB }) =>
    byHand(stage, 'ModifyVolume', { VolumeId: id, Size: sizeGiB + stage.dice.between(1, 3) }),
  ),
  'spend the modifications': onVolume((stage, { id, sizeGiB }) => {
    for (let more = 1; more <= 4; more++) stage.cloud.ec2.modify(id, { sizeGiB: sizeGiB + more });
    const name = stage.ledger.of(id).holder?.name;
    if (name) stage.ask('grow', { name, by: '5Gi' });
  }),
  'delete by hand': onVolume((stage, { id }) => {
    if (stage.dice.chance(0.5)) stage.cloud.ec2.takeSnapshot(id);
    return byHand(stage, 'DeleteVolume', { VolumeId: id });
  }, isFree),
  'restore from the Recycle Bin'(stage) {
    const binned = stage.cloud.ec2.volumes({ deleted: true }).filter(({ inRecycleBin }) => inRecycleBin);
    const { id, tags } = stage.dice.pick(binned) ?? {};
    if (!id || !byHand(stage, 'RestoreVolumeFromRecycleBin', { VolumeId: id })) return false;
    stage.ledger.of(id).keptBecause = 'it came back from the Recycle Bin';
    return stage.ledger.keptUids.add(tags?.[TAG.uid] ?? '');
  },
  'retag by hand': onVolume((stage, { id }) =>
    stage.dice.chance(0.5) ? tag(stage, id, 'tier', 'other') : untag(stage, id, stage.dice.pick(['tier', TAG.name])),
  ),
  /** EC2 allows 50 tags on a volume, including our own tags. */
  'use up the tags of a volume': onVolume((stage, { id, tags }) => {
    const length = 50 - Object.keys(tags).length - stage.dice.pick([0, 0, 1, 3]);
    const Tags = Array.from({ length }, (_, index) => ({ Key: `cost-${index}`, Value: 'x' }));
    const filled = length > 0 && byHand(stage, 'CreateTags', { Resources: [id], Tags });
    if (filled) stage.repairs.push(() => byHand(stage, 'DeleteTags', { Resources: [id], Tags }));
    return filled;
  }),
  'remove our tag': onVolume(
    (stage, { id, tags }) => {
      untag(stage, id, TAG.deployment);
      stage.ledger.of(id).keptBecause = 'it was untagged';
      if (stage.dice.chance(0.5)) forAWhile(stage, () => tag(stage, id, TAG.deployment, tags[TAG.deployment]));
    },
    ({ tags }) => tags[TAG.deployment],
  ),
  'tag keep': onVolume((stage, { id }) => {
    tag(stage, id, TAG.keep);
    if (stage.dice.chance(0.5)) forAWhile(stage, () => untag(stage, id, TAG.keep));
  }),
  /** Imitates a backup tool, which copies a volume's tags to a snapshot and then to a volume created from it. */
  'copy tags to another volume': onVolume(
    (stage, { id, tags, zone }) => {
      const snapshotId = stage.cloud.ec2.takeSnapshot(id, tags);
      stage.cloud.ec2.seedVolume({ snapshotId, tags, zone });
      stage.ledger.keptUids.add(tags[TAG.uid] ?? '');
    },
    ({ state, tags, kmsKeyId }) => (state === 'available' || state === 'in-use') && tags[TAG.uid] && kmsKeyId !== KEY,
  ),
  'copy tags to another snapshot'(stage) {
    const model = stage.dice.pick(stage.cloud.ec2.snapshots().filter(({ tags }) => tags[TAG.disposal]));
    return model !== undefined && stage.cloud.ec2.takeSnapshot(stage.cloud.ec2.seedVolume(), model.tags);
  },
  'make a volume by hand': seedForeign,
  'disable the key'(stage) {
    stage.cloud.ec2.setKeyState(KEY, 'disabled');
    forAWhile(stage, () => stage.cloud.ec2.setKeyState(KEY, 'enabled'));
  },
  'run out of quota'(stage) {
    const { quotaGiB } = stage.cloud.config;
    quotaGiB.gp3 = 1;
    forAWhile(stage, () => Object.assign(quotaGiB, { gp3: quotaGiB.gp2 }));
  },
  'deploy a second deployment': deployNeighbour,
} satisfies Record<string, Deed>;

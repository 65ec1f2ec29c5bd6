import {
  AttachVolumeCommand,
  DescribeSnapshotsCommand,
  DescribeVolumesCommand,
  DetachVolumeCommand,
  EC2Client,
  type Filter,
  TerminateInstancesCommand,
  type Volume,
} from '@aws-sdk/client-ec2';
import { hostTag, TAG } from '../../functions/core/ebs/tags.js';
import type { Sandbox } from '../commands/sandbox.js';
import { CliError } from '../errors.js';

export interface Disk {
  id: string;
  sizeGiB?: number;
  state?: string;
  instanceId?: string;
}

/** EC2 as a person at the console sees and changes it. */
export class Ec2 {
  private readonly sdk: EC2Client;

  constructor(private readonly sandbox: Sandbox) {
    this.sdk = new EC2Client({ ...sandbox.aws });
  }

  /** The volumes that were made for a record. */
  named(name: string): Promise<Disk[]> {
    return this.describe({ Name: `tag:${TAG.name}`, Values: [name] });
  }

  async only(name: string): Promise<Disk> {
    const [disk, ...others] = await this.named(name);
    if (!disk || others.length > 0) throw new CliError(`EC2 should have exactly one volume for ${name}, and does not.`);
    return disk;
  }

  async find(volumeId: string): Promise<Disk | undefined> {
    return (await this.describe({ Name: 'volume-id', Values: [volumeId] }))[0];
  }

  async hasSnapshotOf(volumeId: string): Promise<boolean> {
    const Filters = [{ Name: 'volume-id', Values: [volumeId] }];
    const { Snapshots = [] } = await this.sdk.send(new DescribeSnapshotsCommand({ OwnerIds: ['self'], Filters }));
    return Snapshots.some(({ State }) => State === 'completed');
  }

  /** Launches an instance that has the host tag, which lets the deployment attach volumes to it. */
  launch(group?: string): string {
    return this.sandbox.cloud.ec2.launch({ zone: 'us-east-1a', group, tags: { [hostTag('default')]: 'true' } });
  }

  async terminate(instanceId: string): Promise<void> {
    await this.sdk.send(new TerminateInstancesCommand({ InstanceIds: [instanceId] }));
  }

  async attach(VolumeId: string, InstanceId: string): Promise<void> {
    await this.sdk.send(new AttachVolumeCommand({ VolumeId, InstanceId, Device: '/dev/sdf' }));
  }

  async detach(VolumeId: string): Promise<void> {
    await this.sdk.send(new DetachVolumeCommand({ VolumeId }));
  }

  private async describe(filter: Filter): Promise<Disk[]> {
    // The sandbox's reads are eventually consistent, as EC2's are, so we first skip past the longest lag.
    await this.sandbox.advance(this.sandbox.cloud.config.maxLagMs);
    const { Volumes = [] } = await this.sdk.send(new DescribeVolumesCommand({ Filters: [filter] }));
    return Volumes.filter(({ State }) => State !== 'deleted').map(toDisk);
  }
}

const toDisk = ({ VolumeId = '', Size, State, Attachments }: Volume): Disk => ({
  id: VolumeId,
  sizeGiB: Size,
  state: State,
  instanceId: Attachments?.find((attachment) => attachment.State === 'attached')?.InstanceId,
});

import type { Cloud } from '../model/cloud.js';
import { AWS_MANAGED_KEY_ID } from '../model/ec2/default-key.js';
import type { Input } from './checks.js';

/** A key that a call needs, with the region whose EC2 uses the key. */
export interface KeyUse {
  cloud: Cloud;
  keyArn: string;
}

/** Leaves out the AWS-managed key. The model has no aliases, so an alias never resolves to a key. */
function customerKeys(cloud: Cloud, ...keys: (string | undefined)[]): KeyUse[] {
  const { account, region } = cloud.config;
  const toArn = (key: string): string =>
    key.startsWith('arn:') ? key : `arn:aws:kms:${region}:${account}:${key.startsWith('alias/') ? '' : 'key/'}${key}`;
  return keys
    .flatMap((key) => (key ? toArn(key) : []))
    .filter((keyArn) => keyArn !== toArn(AWS_MANAGED_KEY_ID) && keyArn !== toArn('alias/aws/ebs'))
    .map((keyArn) => ({ cloud, keyArn }));
}

/** Lists the customer-managed keys that a call needs. `cloud` is the region that is called. */
export function keysNeeded(cloud: Cloud, action: string, input: Input): KeyUse[] {
  const { ec2 } = cloud;
  const { KmsKeyId, Encrypted, SnapshotId = '', VolumeId = '', SourceVolumeId = '', SourceSnapshotId = '' } = input;
  if (action === 'AttachVolume') return customerKeys(cloud, ec2.volume(VolumeId)?.kmsKeyId);
  if (action === 'CreateVolume' || action === 'CopyVolumes') {
    const inherited = (action === 'CopyVolumes' ? ec2.volume(SourceVolumeId) : ec2.snapshot(SnapshotId))?.kmsKeyId;
    return customerKeys(cloud, inherited, KmsKeyId ?? (Encrypted && !inherited ? ec2.defaultKey() : undefined));
  }
  if (action !== 'CopySnapshot') return [];
  const origin = cloud.existingRegion(input.SourceRegion ?? '') ?? cloud;
  const sourceKey = origin.ec2.snapshot(SourceSnapshotId)?.kmsKeyId;
  const isEncrypted = Encrypted || sourceKey !== undefined;
  return [
    ...customerKeys(origin, sourceKey),
    ...customerKeys(cloud, KmsKeyId ?? (isEncrypted ? ec2.defaultKey() : undefined)),
  ];
}

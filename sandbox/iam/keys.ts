import type { Cloud } from '../model/cloud.js';
import { AWS_MANAGED_KEY_ID } from '../model/ec2/default-key.js';
import type { Input } from './checks.js';

/**
 * Returns a function that lists the ARNs of the customer-managed keys that a call needs. The model has no aliases, so
 * an alias never resolves to a key.
 */
export function customerKeysOf(cloud: Cloud): (action: string, input: Input) => string[] {
  const { account, region } = cloud.config;
  const toArn = (key: string): string =>
    key.startsWith('arn:') ? key : `arn:aws:kms:${region}:${account}:${key.startsWith('alias/') ? '' : 'key/'}${key}`;
  const awsManaged = [toArn(AWS_MANAGED_KEY_ID), toArn('alias/aws/ebs')];

  const named = (action: string, input: Input): (string | undefined)[] => {
    const { KmsKeyId, Encrypted, SnapshotId = '', VolumeId = '' } = input;
    if (action === 'AttachVolume') return [cloud.ec2.volume(VolumeId)?.kmsKeyId];
    if (action !== 'CreateVolume') return [];
    const inherited = cloud.ec2.snapshot(SnapshotId)?.kmsKeyId;
    return [inherited, KmsKeyId ?? (Encrypted && !inherited ? cloud.ec2.defaultKey() : undefined)];
  };
  return (action, input) =>
    named(action, input)
      .flatMap((key) => (key ? toArn(key) : []))
      .filter((key) => !awsManaged.includes(key));
}

import {
  EC2Client,
  GetEbsDefaultKmsKeyIdCommand,
  paginateDescribeSnapshots,
  paginateDescribeVolumes,
} from '@aws-sdk/client-ec2';
import { DescribeKeyCommand, KMSClient } from '@aws-sdk/client-kms';
import pMap from 'p-map';
import { checkingReplies } from '../../functions/aws/sdk/replies.js';
import { callerConfig, MAX_FILTER_VALUES } from '../caller.js';
import { batches } from '../client/batches.js';
import type { Context } from '../context.js';
import type { KeyNeed } from './needs.js';

// The deployment may use a customer-managed KMS key only if its stack lists the key in `kmsKeys`. EC2 never says that
// the permission is missing: a new volume vanishes, and an attached one works until it next has to be attached, which
// may be months later. So we compare the keys beforehand, with the caller's credentials.

export interface MissingKey {
  /** The key's ARN, or the id or alias that we were given if DescribeKey failed. */
  key: string;
  /** The names of the records that need the key. */
  names: string[];
  isDefault: boolean;
  /** False if KMS would not tell us whether this is the AWS-managed key, or which key an alias names. */
  isCertain: boolean;
  /** The keys that the stack lists now. */
  allowed: string[];
}

export interface KeyLookup {
  /**
   * Returns the keys in the stack's `kmsKeys`, or undefined if the deployment does not report them. We call this only
   * when some key needs to be in that list.
   */
  allowedKeys(): Promise<string[] | undefined>;
  /** Checks the account's default key even if no record needs it. */
  includeDefault?: boolean;
  abortSignal?: AbortSignal;
}

const AWS_MANAGED_ALIAS = /(^|:)alias\/aws\/ebs$/;
const MAX_NAMED = 3;

/** The key of each existing volume and each source snapshot that has one, by id. */
async function keysOfSources(client: EC2Client, needs: KeyNeed[], abortSignal?: AbortSignal) {
  const keys = new Map<string | undefined, string | undefined>();
  const volumeIds = new Set(needs.flatMap(({ volumeId }) => volumeId ?? []));
  const snapshotIds = new Set(needs.flatMap(({ volumeId, fromSnapshot }) => (!volumeId && fromSnapshot) || []));
  for (const Values of batches([...volumeIds], MAX_FILTER_VALUES)) {
    const request = { Filters: [{ Name: 'volume-id', Values }] };
    for await (const { Volumes = [] } of paginateDescribeVolumes({ client }, request, { abortSignal }))
      for (const volume of Volumes) keys.set(volume.VolumeId, volume.KmsKeyId);
  }
  for (const Values of batches([...snapshotIds], MAX_FILTER_VALUES)) {
    const request = { Filters: [{ Name: 'snapshot-id', Values }] };
    for await (const { Snapshots = [] } of paginateDescribeSnapshots({ client }, request, { abortSignal }))
      for (const snapshot of Snapshots) keys.set(snapshot.SnapshotId, snapshot.KmsKeyId);
  }
  return keys;
}

/** The keys that the records need, as EC2 or their manifests name them. */
async function neededKeys(ec2: EC2Client, needs: KeyNeed[], { includeDefault, abortSignal }: KeyLookup) {
  const sources = await keysOfSources(ec2, needs, abortSignal);
  const takesDefault = ({ volumeId, kmsKeyId, fromSnapshot, encrypted }: KeyNeed): boolean =>
    !volumeId && !kmsKeyId && !sources.get(fromSnapshot) && encrypted !== false;
  const defaultKey =
    includeDefault || needs.some(takesDefault)
      ? (await ec2.send(new GetEbsDefaultKmsKeyIdCommand({}), { abortSignal })).KmsKeyId
      : undefined;

  const users = new Map<string, string[]>(defaultKey ? [[defaultKey, []]] : []);
  for (const need of needs) {
    const keys = need.volumeId
      ? [sources.get(need.volumeId)]
      : [sources.get(need.fromSnapshot), takesDefault(need) ? defaultKey : need.kmsKeyId];
    for (const key of keys)
      if (key)
        users
          .set(key, users.get(key) ?? [])
          .get(key)
          ?.push(need.name);
  }
  return { users, defaultKey, sourceKeys: new Set(sources.values()) };
}

/** Returns undefined if the deployment does not report its keys. Throws if EC2 cannot be read. */
export async function findMissingKeys(
  needs: KeyNeed[],
  context: Context,
  lookup: KeyLookup,
): Promise<MissingKey[] | undefined> {
  const [ec2, kms] = [checkingReplies(new EC2Client(callerConfig(context))), new KMSClient(callerConfig(context))];
  try {
    const { users, defaultKey, sourceKeys } = await neededKeys(ec2, needs, lookup);
    const describe = async (KeyId: string) => {
      const reply = await kms
        .send(new DescribeKeyCommand({ KeyId }), { abortSignal: lookup.abortSignal })
        .catch(() => undefined);
      return { given: KeyId, found: reply?.KeyMetadata };
    };
    const described = await pMap(
      [...users.keys()].filter((key) => !AWS_MANAGED_ALIAS.test(key)),
      describe,
      { concurrency: 5 },
    );
    const customers = described.filter(({ found }) => found?.KeyManager !== 'AWS');
    if (customers.length === 0) return [];

    const allowed = await lookup.allowedKeys();
    if (!allowed) return undefined;
    const missing = new Map<string, MissingKey>();
    for (const { given, found } of customers) {
      const key = found?.Arn ?? given;
      if (allowed.some((arn) => arn === key || arn.endsWith(`:key/${key}`))) continue;
      const earlier = missing.get(key);
      missing.set(key, {
        key,
        names: [...new Set([...(earlier?.names ?? []), ...(users.get(given) ?? [])])],
        isDefault: given === defaultKey || earlier?.isDefault === true,
        isCertain: found !== undefined || !(given.includes('alias/') || sourceKeys.has(given)),
        allowed,
      });
    }
    return [...missing.values()];
  } finally {
    ec2.destroy();
    kms.destroy();
  }
}

export function explainMissingKey({ key, names, isDefault, isCertain, allowed }: MissingKey) {
  const others = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '';
  const users = `${names.slice(0, MAX_NAMED).join(', ')}${others} ${names.length === 1 ? 'needs' : 'need'}`;
  const opening =
    names.length === 0
      ? `The account's default key for EBS is the KMS key ${key}`
      : `${users} the KMS key ${key}${isDefault ? " (the account's default for EBS)" : ''}`;
  const doubt = isCertain
    ? ''
    : ' KMS would not describe the key (kms:DescribeKey), so ignore this if it is aws/ebs or an alias of a listed key.';
  // A deploy forgets the earlier value of an option, so the command must repeat the keys that are already listed.
  const option = [...allowed, /^arn:.*:key\//.test(key) ? key : 'KEY_ARN'].join(',');
  return {
    cause: `${opening}, which is not in the stack's kmsKeys. Without the key, a new volume vanishes and an existing one cannot be attached again.${doubt}`,
    fix: `Add the key to kmsKeys and deploy again. From a checkout, with your other options: npx cdk deploy -c kmsKeys=${option}`,
  };
}

import { Aws } from 'aws-cdk-lib';
import { Effect, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { hostTag, TAG } from '../functions/core/ebs/tags.js';
import type { Tags } from '../functions/core/ebs/types.js';
import { ACTION_TYPES, ACTIONS, type Scope } from '../functions/core/reconcile/actions.js';

// IAM authorizes each resource of a call apart, so a call on two resources needs two statements.

const ec2Arn = (account: string, type: string): string => `arn:${Aws.PARTITION}:ec2:${Aws.REGION}:${account}:${type}/*`;
const VOLUMES = ec2Arn(Aws.ACCOUNT_ID, 'volume');
const INSTANCES = ec2Arn(Aws.ACCOUNT_ID, 'instance');
// A snapshot's ARN has no account.
const SNAPSHOTS = ec2Arn('', 'snapshot');

type Conditions = Record<string, Record<string, string | string[]>>;

const allow = (actions: string[], resources: string[], conditions?: Conditions): PolicyStatement =>
  new PolicyStatement({ actions, resources, conditions });

const ours = (deployment: string): Conditions => ({
  StringEquals: { [`aws:ResourceTag/${TAG.deployment}`]: deployment },
});

const optedIn = (deployment: string, conditionKey = 'aws:ResourceTag'): Conditions => ({
  Null: { [`${conditionKey}/${hostTag(deployment)}`]: 'false' },
});

/**
 * ForAllValues holds for no keys at all, and DeleteTags with no keys removes every tag: hence the Null.
 * Case is ignored because IAM ignores it when it looks a resource's tag up.
 */
const namedKeysExcept = (key: string): Conditions => ({
  'ForAllValues:StringNotEqualsIgnoreCase': { 'aws:TagKeys': [key] },
  Null: { 'aws:TagKeys': 'false' },
});

/** Describe calls cannot be confined to resources. */
export const readEc2 = (): PolicyStatement[] => [
  allow(
    [
      'ec2:DescribeAvailabilityZones',
      'ec2:DescribeInstances',
      'ec2:DescribeSnapshots',
      'ec2:DescribeVolumes',
      'ec2:DescribeVolumesModifications',
    ],
    ['*'],
  ),
];

/** Enough to name the account's default key, and to tell the AWS-managed key from a customer's. */
export const readKeys = (): PolicyStatement[] => [
  allow(['ec2:GetEbsDefaultKmsKeyId'], ['*']),
  allow(['kms:DescribeKey'], [`arn:${Aws.PARTITION}:kms:${Aws.REGION}:${Aws.ACCOUNT_ID}:key/*`], {
    'ForAnyValue:StringEquals': { 'kms:ResourceAliases': 'alias/aws/ebs' },
  }),
];

export const readGroups = (): PolicyStatement[] => [allow(['autoscaling:DescribeAutoScalingInstances'], ['*'])];

/** What the worker may do in EC2: each action of the registry, on the scopes that its entry names. */
export function manageVolumes(deployment: string): PolicyStatement[] {
  const taggedAsOurs = { StringEquals: { [`aws:RequestTag/${TAG.deployment}`]: deployment } };
  const scopes: Record<Scope, [resources: string[], conditions?: Conditions]> = {
    newVolume: [[VOLUMES], taggedAsOurs],
    ourVolume: [[VOLUMES], ours(deployment)],
    newSnapshot: [[SNAPSHOTS], taggedAsOurs],
    ourSnapshot: [[SNAPSHOTS], ours(deployment)],
    anySnapshot: [[ec2Arn('*', 'snapshot')]],
    optedInInstance: [[INSTANCES], optedIn(deployment)],
    anyInstance: [[INSTANCES]],
    tagsAtCreation: [
      [VOLUMES, SNAPSHOTS],
      { StringEquals: { 'ec2:CreateAction': ['CreateVolume', 'CreateSnapshot'] } },
    ],
    tagsExceptOwner: [[VOLUMES, SNAPSHOTS], { ...ours(deployment), ...namedKeysExcept(TAG.deployment) }],
    // The deployment's own tag may be removed, because `ebsctl release` does that.
    tagsExceptKeep: [[VOLUMES], { ...ours(deployment), ...namedKeysExcept(TAG.keep) }],
  };
  return Object.entries(scopes).map(([scope, [resources, conditions]]) => {
    const types = ACTION_TYPES.filter((type) => ACTIONS[type].scopes.some((each) => each === scope));
    return allow(
      types.map((type) => `ec2:${type}`),
      resources,
      conditions,
    );
  });
}

export const expireSnapshots = (deployment: string): PolicyStatement[] => [
  allow(['ec2:DeleteSnapshot'], [SNAPSHOTS], ours(deployment)),
  // R18: the expiry of a snapshot that something still needs is moved forward.
  allow(['ec2:CreateTags'], [SNAPSHOTS], {
    ...ours(deployment),
    'ForAllValues:StringEquals': { 'aws:TagKeys': [TAG.expiresAt] },
    Null: { 'aws:TagKeys': 'false' },
  }),
];

/** R16. An explicit deny also holds against whatever someone adds to the role. */
export const neverDeleteKept = (): PolicyStatement[] => [
  new PolicyStatement({
    effect: Effect.DENY,
    actions: ['ec2:DeleteSnapshot', 'ec2:DeleteVolume'],
    resources: ['*'],
    conditions: { Null: { [`aws:ResourceTag/${TAG.keep}`]: 'false' } },
  }),
];

export const runDocument = (deployment: string, documentName: string): PolicyStatement[] => [
  allow(['ssm:SendCommand'], [`arn:${Aws.PARTITION}:ssm:${Aws.REGION}:${Aws.ACCOUNT_ID}:document/${documentName}`]),
  allow(['ssm:SendCommand'], [INSTANCES], optedIn(deployment, 'ssm:resourceTag')),
  allow(['ssm:GetCommandInvocation'], ['*']),
];

/** Adding the deployment's tag, and no other, to a volume that has all of `tags` and belongs to no deployment. */
export function claimVolumes(deployment: string, tags: Tags): PolicyStatement {
  const carried = Object.entries(tags).map(([key, value]) => [`aws:ResourceTag/${key}`, value]);
  return allow(['ec2:CreateTags'], [VOLUMES], {
    StringEquals: { [`aws:RequestTag/${TAG.deployment}`]: deployment, ...Object.fromEntries(carried) },
    'ForAllValues:StringEquals': { 'aws:TagKeys': [TAG.deployment] },
    Null: { [`aws:ResourceTag/${TAG.deployment}`]: 'true' },
  });
}

/** For clearing DeleteOnTermination (R16). Unconfined, this action could rewrite user data, which runs as root. */
export const editBlockDevices = (deployment: string): PolicyStatement =>
  allow(['ec2:ModifyInstanceAttribute'], [INSTANCES], {
    ...optedIn(deployment),
    StringEqualsIgnoreCase: { 'ec2:Attribute': 'blockDeviceMapping' },
  });

/** The key serves only through EC2, so the role cannot decrypt anything with it by itself. */
export const useKey = (keyArn: string): PolicyStatement[] => [
  allow(
    ['kms:Decrypt', 'kms:DescribeKey', 'kms:GenerateDataKeyWithoutPlaintext', 'kms:ReEncryptFrom', 'kms:ReEncryptTo'],
    [keyArn],
    { StringEquals: { 'kms:ViaService': `ec2.${Aws.REGION}.amazonaws.com` } },
  ),
  allow(['kms:CreateGrant'], [keyArn], { Bool: { 'kms:GrantIsForAWSResource': 'true' } }),
];

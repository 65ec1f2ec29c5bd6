import type { Tags } from './types.js';

export const TAG_PREFIX = 'ebs-reconciler:';

export const TAG = {
  /** Ownership: the roles can change only what carries their deployment's name here. */
  deployment: 'ebs-reconciler:deployment',
  uid: 'ebs-reconciler:uid',
  name: 'ebs-reconciler:name',
  /** Which try at a create, or at a snapshot, made this. */
  attempt: 'ebs-reconciler:attempt',
  /** On a volume that a shrink, move or restore took out of service: its successor's id. */
  replacedBy: 'ebs-reconciler:replaced-by',
  /** On a snapshot: `VOLUME_ID/DISPOSAL_ID`. A copy has another source volume, so it never fits (R7). */
  disposal: 'ebs-reconciler:disposal',
  /** On a snapshot, so that it still expires when the table is lost. */
  expiresAt: 'ebs-reconciler:expires-at',
  /** A person's tag. With any value, it stops the deletion of a volume or a snapshot. */
  keep: 'ebs-reconciler:keep',
} as const;

/** The tags that `release` removes. */
export const OUR_VOLUME_TAGS = [TAG.deployment, TAG.uid, TAG.name, TAG.attempt, TAG.replacedBy];

export const AUTO_SCALING_GROUP_TAG = 'aws:autoscaling:groupName';

/** A person's tag. With any value, it lets the deployment attach to an instance and run its document there. */
export const hostTag = (deployment: string): string => `${TAG_PREFIX}host:${deployment}`;

/** Neither ours nor reserved by AWS, so it can be carried over to another volume. */
export const isPlainTag = (key: string): boolean => !key.startsWith(TAG_PREFIX) && !key.startsWith('aws:');

export const hasTag = (tags: Tags, key: string): boolean => Object.hasOwn(tags, key);

export const hasAllTags = (tags: Tags, wanted: Tags): boolean =>
  Object.entries(wanted).every(([key, value]) => hasTag(tags, key) && tags[key] === value);

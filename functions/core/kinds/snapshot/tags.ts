import type { SeenSnapshot } from '../../ebs/seen.js';
import { hasRoomFor } from '../../ebs/tag-limits.js';
import { hasTag, isPlainTag, TAG } from '../../ebs/tags.js';
import type { Tags } from '../../ebs/types.js';
import type { SnapshotSeries } from './series-record.js';

export const seriesTag = (volumeId: string, series: Pick<SnapshotSeries, 'id'>): string => `${volumeId}/${series.id}`;

/** The id of the series that took the snapshot. */
export const seriesIdOf = ({ tags }: SeenSnapshot): string | undefined => tags[TAG.disposal]?.split('/')[1];

/**
 * Whether we took the snapshot, and may delete it once its time is up. A copy of our snapshot has the same tags, but
 * another source volume.
 */
export function isOursToExpire(snapshot: SeenSnapshot, deployment: string): boolean {
  const { tags, volumeId } = snapshot;
  return (
    tags[TAG.deployment] === deployment &&
    hasTag(tags, TAG.disposal) &&
    // R7: expiry goes by the source volume. Mutation: drop.
    tags[TAG.disposal]?.split('/')[0] === volumeId &&
    !isKeptSnapshot(snapshot)
  );
}

/** If a snapshot has no room for the `keep` tag, this value in its `expires-at` tag has the same effect. */
const NEVER = 'never';

export const isKeptSnapshot = ({ tags }: SeenSnapshot): boolean =>
  hasTag(tags, TAG.keep) || tags[TAG.expiresAt] === NEVER;

export const keepingTags = ({ tags }: SeenSnapshot): Tags =>
  hasRoomFor(tags, TAG.keep) ? { [TAG.keep]: 'true' } : { [TAG.expiresAt]: NEVER };

/**
 * Kubernetes, ECS, Velero, Data Lifecycle Manager, AWS Backup and Datafy use tags to recognise what they may delete. So
 * we do not copy such tags to our snapshots.
 */
const CLAIMING_TAG =
  /^(kubernetes\.io\/|ebs\.csi\.(eks\.)?(amazon)?aws\.com\/|CSIVolume|KubernetesCluster$|eks:|AmazonECS|velero\.io\/|dlm:|awsbackup-)/;

export const isCarriedOver = ([key, value]: [string, string]): boolean =>
  isPlainTag(key) && !CLAIMING_TAG.test(key) && !(key === 'Managed-By' && value === 'Datafy.io');

/** A snapshot's description is not inherited by a copy, so it tells our snapshots from copies that have their tags. */
export const backupDescription = (backupName: string): string => `Backup ${backupName}, by ebs-reconciler`;

/** Whether this deployment, in this region or another, took or copied the snapshot for a backup. */
export const isOfBackup = ({ tags, description }: SeenSnapshot, deployment: string): boolean =>
  tags[TAG.deployment] === deployment &&
  hasTag(tags, TAG.backupId) &&
  // R7: a copy of a backup's snapshot is not ours. Mutation: drop.
  description === backupDescription(tags[TAG.backup] ?? '');

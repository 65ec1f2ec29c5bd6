import type { SeenVolume } from './seen.js';
import { hasTag } from './tags.js';
import type { Tags } from './types.js';

/**
 * ECS reserves these tags for the volumes that it creates for tasks. While such a volume is detached, the tags are the
 * only sign that ECS manages it.
 */
const ECS_TAGS = ['AmazonECSManaged', 'AmazonECSCreated'];

/** The AWS service that manages the volume, if one does. Such a volume is never ours to import, detach or delete. */
export function managingService(volume: SeenVolume): string | undefined {
  if (volume.managedBy) return volume.managedBy;
  if (ECS_TAGS.some((key) => hasTag(volume.tags, key))) return 'ecs.amazonaws.com';
  const isHeld = volume.managedBy !== undefined || volume.attachments.some(({ instanceId }) => !instanceId);
  return isHeld ? 'an AWS service' : undefined;
}

/** Kubernetes tools set a cluster's tag to `shared` on a resource that must outlive the cluster. */
export const isSharedWithCluster = (tags: Tags): boolean => clusterKeys(tags).some((key) => tags[key] === 'shared');

// EC2 returns tags in no fixed order. We sort the keys, so that the answer does not change from one scan to the next.
export const clusterKeys = (tags: Tags): string[] =>
  Object.keys(tags)
    .filter((key) => key.startsWith(CLUSTER_PREFIX))
    .sort();

export const CLUSTER_PREFIX = 'kubernetes.io/cluster/';

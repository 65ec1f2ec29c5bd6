import type { SeenVolume } from './seen.js';
import { hasTag } from './tags.js';
import type { Tags } from './types.js';

/** ECS reserves these for the volumes that it makes for tasks. Between two attachments they are the only sign. */
const ECS_TAGS = ['AmazonECSManaged', 'AmazonECSCreated'];

/** The AWS service that manages the volume, if one does. Such a volume is never ours to import, detach or delete. */
export function managingService(volume: SeenVolume): string | undefined {
  if (volume.managedBy) return volume.managedBy;
  if (ECS_TAGS.some((key) => hasTag(volume.tags, key))) return 'ecs.amazonaws.com';
  const isHeld = volume.managedBy !== undefined || volume.attachments.some(({ instanceId }) => !instanceId);
  return isHeld ? 'an AWS service' : undefined;
}

/** `shared` is how Kubernetes tools mark what must outlive the cluster. */
export const isSharedWithCluster = (tags: Tags): boolean => clusterKeys(tags).some((key) => tags[key] === 'shared');

// EC2 keeps no order of tags, and the answer must not change from one scan to the next.
export const clusterKeys = (tags: Tags): string[] =>
  Object.keys(tags)
    .filter((key) => key.startsWith(CLUSTER_PREFIX))
    .sort();

export const CLUSTER_PREFIX = 'kubernetes.io/cluster/';

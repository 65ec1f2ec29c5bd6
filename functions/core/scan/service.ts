import type { SeenVolume } from '../observed.js';
import { hasTag } from '../tags.js';

/** ECS reserves these for the volumes that it makes for tasks. Between two attachments they are the only sign. */
const ECS_TAGS = ['AmazonECSManaged', 'AmazonECSCreated'];

/** The AWS service that manages the volume, if one does. Such a volume is never ours to import, detach or delete. */
export function managingService(volume: SeenVolume): string | undefined {
  if (volume.managedBy) return volume.managedBy;
  if (ECS_TAGS.some((key) => hasTag(volume.tags, key))) return 'ecs.amazonaws.com';
  const isHeld = volume.managedBy !== undefined || volume.attachments.some(({ instanceId }) => !instanceId);
  return isHeld ? 'an AWS service' : undefined;
}

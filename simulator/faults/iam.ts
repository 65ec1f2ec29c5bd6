import type { Tags } from '../../functions/core/spec.js';
import { hasAllTags, hasTag, hostTag, TAG } from '../../functions/core/tags.js';
import type { Cloud } from '../../sandbox/model/cloud.js';
import { type Stage, TAKE_OVER } from '../stage.js';

/** The fields of a mutating call that say what it touches. */
export interface CallInput {
  VolumeId?: string;
  SnapshotId?: string;
  InstanceId?: string;
  InstanceIds?: string[];
  Resources?: string[];
  Tags?: { Key: string; Value?: string }[];
  TagSpecifications?: { Tags: { Key: string; Value: string }[] }[];
  Parameters?: Record<string, string[]>;
  ClientToken?: string;
  Force?: boolean;
  Size?: number;
  VolumeType?: string;
  Iops?: number;
  Throughput?: number;
}

export const tagsOf = ({ ec2 }: Cloud, id: string): Tags | undefined =>
  (id.startsWith('vol-') ? ec2.volume(id) : id.startsWith('snap-') ? ec2.snapshot(id) : ec2.instance(id))?.tags;

/** The existing volume or snapshot that a call changes. */
export const subjectOf = (action: string, input: CallInput): string | undefined =>
  action === 'CreateVolume' ? undefined : (input.VolumeId ?? input.SnapshotId ?? input.Resources?.[0]);

/** The instances that must have opted in. */
export const hostsOf = (action: string, { InstanceId, InstanceIds = [] }: CallInput): string[] =>
  action === 'AttachVolume' && InstanceId ? [InstanceId] : InstanceIds;

/**
 * The conditions of infra/ec2-policies.ts that the engine leans on. The synthesized policy itself is evaluated in the
 * sandbox, which needs a build and is too slow for this many calls.
 */
export function isAllowed({ cloud, weather }: Stage, deployment: string, action: string, input: CallInput): boolean {
  if (hostsOf(action, input).some((id) => !hasTag(tagsOf(cloud, id) ?? {}, hostTag(deployment)))) return false;
  const id = subjectOf(action, input);
  if (!id) return true;
  const tags = tagsOf(cloud, id);
  if (!tags) return weather.missingResource === 'notFound';
  if (action === 'CreateTags' && input.Tags?.some(({ Key }) => Key === TAG.deployment))
    return !hasTag(tags, TAG.deployment) && hasAllTags(tags, TAKE_OVER);
  if ((action === 'DeleteVolume' || action === 'DeleteSnapshot') && hasTag(tags, TAG.keep)) return false;
  return tags[TAG.deployment] === deployment;
}

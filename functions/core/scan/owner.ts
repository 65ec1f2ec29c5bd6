import { CLUSTER_PREFIX, clusterKeys, managingService } from '../ebs/managing-service.js';
import type { SeenVolume } from '../ebs/seen.js';
import { hasTag, TAG } from '../ebs/tags.js';
import type { Tags } from '../ebs/types.js';

/** What a volume's tags say about who made it. Tags get copied and outlive their owners, so this is never proof. */
export type Evidence =
  | { kind: 'ebs-reconciler'; deployment: string; name?: string }
  | { kind: 'kubernetes'; cluster?: string; namespace?: string; claim?: string; persistentVolume?: string }
  | { kind: 'ecs'; cluster?: string; service?: string }
  | { kind: 'aws-service'; service: string }
  | { kind: 'cloudformation'; stack: string; resource?: string }
  | { kind: 'backup'; tool: 'AWS Backup' | 'Velero'; source?: string };

const NO_OWNER = 'no known owner';
/**
 * The in-tree plugin writes tags with this prefix. So does the CSI driver, if it runs with `--extra-create-metadata`.
 */
const CREATED_FOR = 'kubernetes.io/created-for/';
/** The only tags that the CSI driver writes with its default settings. */
const CSI_TAGS = ['ebs.csi.aws.com/cluster', 'CSIVolumeName'];
const CLUSTER_NAME_TAGS = ['ebs.csi.aws.com/cluster-name', 'KubernetesCluster', 'eks:cluster-name'];

const firstOf = (tags: Tags, ...keys: string[]): string | undefined => keys.map((key) => tags[key]).find(Boolean);

function ours({ tags }: SeenVolume): Evidence | undefined {
  const deployment = tags[TAG.deployment];
  return deployment === undefined ? undefined : { kind: 'ebs-reconciler', deployment, name: firstOf(tags, TAG.name) };
}

function kubernetes({ tags }: SeenVolume): Evidence | undefined {
  const keys = clusterKeys(tags);
  const key = keys.find((each) => tags[each] === 'owned') ?? keys[0];
  const found = {
    cluster: key?.slice(CLUSTER_PREFIX.length) || firstOf(tags, ...CLUSTER_NAME_TAGS),
    namespace: firstOf(tags, `${CREATED_FOR}pvc/namespace`),
    claim: firstOf(tags, `${CREATED_FOR}pvc/name`),
    persistentVolume: firstOf(tags, `${CREATED_FOR}pv/name`, 'CSIVolumeName'),
  };
  const isTagged = Object.values(found).some(Boolean) || CSI_TAGS.some((each) => hasTag(tags, each));
  return isTagged ? { kind: 'kubernetes', ...found } : undefined;
}

function service(volume: SeenVolume): Evidence | undefined {
  const principal = managingService(volume);
  const cluster = firstOf(volume.tags, 'aws:ecs:clusterName');
  if (cluster || principal === 'ecs.amazonaws.com') {
    return { kind: 'ecs', cluster, service: firstOf(volume.tags, 'aws:ecs:serviceName') };
  }
  return principal === undefined ? undefined : { kind: 'aws-service', service: principal };
}

function cloudFormation({ tags }: SeenVolume): Evidence | undefined {
  const stack = firstOf(tags, 'aws:cloudformation:stack-name');
  return stack
    ? { kind: 'cloudformation', stack, resource: firstOf(tags, 'aws:cloudformation:logical-id') }
    : undefined;
}

function backup({ tags }: SeenVolume): Evidence | undefined {
  if (Object.keys(tags).some((key) => key.startsWith('aws:backup:') || key === 'awsbackup-restore-test')) {
    return { kind: 'backup', tool: 'AWS Backup', source: firstOf(tags, 'aws:backup:source-resource') };
  }
  const source = firstOf(tags, 'velero.io/backup');
  return source ? { kind: 'backup', tool: 'Velero', source } : undefined;
}

/** Returns all the evidence in the volume's tags, with the likeliest owner first. */
export const evidenceOf = (volume: SeenVolume): Evidence[] =>
  [ours, kubernetes, service, cloudFormation, backup].flatMap((read) => read(volume) ?? []);

const path = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join('/');

/**
 * Names the group in which a volume's cost is counted. A group is about the size of one team, such as a namespace or a
 * stack.
 */
export function ownerLabel(evidence: Evidence | undefined): string {
  switch (evidence?.kind) {
    case undefined:
      return NO_OWNER;
    case 'ebs-reconciler':
      return `ebs-reconciler ${evidence.deployment}`;
    case 'kubernetes':
      return `Kubernetes ${path(evidence.cluster ?? (evidence.namespace && '?'), evidence.namespace)}`.trimEnd();
    case 'ecs':
      return `ECS ${path(evidence.cluster, evidence.service)}`.trimEnd();
    case 'aws-service':
      return evidence.service;
    case 'cloudformation':
      return `CloudFormation ${evidence.stack}`;
    case 'backup':
      return evidence.tool;
  }
}

/** What people call the volume: our name for it, or else its Kubernetes claim, its Name tag or its logical id. */
export const nameOf = ({ tags }: SeenVolume): string | undefined =>
  firstOf(tags, TAG.name, `${CREATED_FOR}pvc/name`, 'Name', 'aws:cloudformation:logical-id');

import type { Instant } from '../../functions/core/util/time.js';
import type { Cloud } from '../model/cloud.js';

/** A call that a function's role did not allow. */
export interface Denial {
  at: Instant;
  functionName: string;
  /** As in a policy, such as `ec2:CreateTags`. It need not be the call's own name. */
  action: string;
  /** An ARN, or `*`. */
  resource: string;
  /** The resource did not exist, and so had no tags for a policy to match. A race can do that to a complete policy. */
  isResourceGone: boolean;
}

function isGone({ ec2 }: Cloud, resource: string): boolean {
  const [, id] = /:(?:volume|snapshot|instance)\/(\w+-\w+)$/.exec(resource) ?? [];
  return id !== undefined && !(ec2.volume(id) ?? ec2.snapshot(id) ?? ec2.instance(id));
}

/** Reads what IAM threw, which names the action and resource in AWS's words. Undefined for any other error. */
export function toDenial(error: unknown, functionName: string, at: Instant, cloud: Cloud): Denial | undefined {
  const [, action, resource] = /not authorized to perform: (\S+) on resource: (\S+)/.exec(String(error)) ?? [];
  if (!action || !resource) return undefined;
  return { at, functionName, action, resource, isResourceGone: isGone(cloud, resource) };
}

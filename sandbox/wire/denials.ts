import type { Instant } from '../../functions/core/util/time.js';
import type { Cloud } from '../model/cloud.js';

/** A call that a function's role did not allow. */
export interface Denial {
  at: Instant;
  functionName: string;
  /** The action as a policy names it, such as `ec2:CreateTags`. This may differ from the name of the call. */
  action: string;
  /** An ARN, or `*`. */
  resource: string;
  /**
   * The resource did not exist, so it had no tags to match. A race can cause such a denial even with a correct policy.
   */
  isResourceGone: boolean;
}

function isGone({ ec2 }: Cloud, resource: string): boolean {
  const [, id] = /:(?:volume|snapshot|instance)\/(\w+-\w+)$/.exec(resource) ?? [];
  return id !== undefined && !(ec2.volume(id) ?? ec2.snapshot(id) ?? ec2.instance(id));
}

/** Parses the action and resource from the message of an IAM denial. Returns undefined for any other error. */
export function toDenial(error: unknown, functionName: string, at: Instant, cloud: Cloud): Denial | undefined {
  const [, action, resource] = /not authorized to perform: (\S+) on resource: (\S+)/.exec(String(error)) ?? [];
  if (!action || !resource) return undefined;
  return { at, functionName, action, resource, isResourceGone: isGone(cloud, resource) };
}

import { functionNameOf } from '../../functions/core/api/operations.js';
import { createAuthorizer, type ResolvedTemplate, type Roles, readRoles } from '../../sandbox/iam/index.js';
import { AwsError, type Cloud } from '../../sandbox/model/cloud.js';
import type { ExternalCall } from '../../sandbox/rig/index.js';
import type { Weather } from './weather.js';

export const rolesOf = (templates: ResolvedTemplate[]): Roles =>
  new Map(templates.flatMap((template) => [...readRoles(template)]));

/** Evaluates a call against the synthesized policy of the calling function. Returns the error if IAM denies it. */
export type Iam = (deployment: string, call: ExternalCall) => AwsError | undefined;

export function createIam(cloud: Cloud, weather: Weather, roles: Roles): Iam {
  const authorizer = createAuthorizer(roles, cloud, { missingResource: weather.missingResource });
  return (deployment, { invocation, service, action, input, region }) => {
    try {
      authorizer.authorize(functionNameOf(deployment, invocation.name), service, action, input, region);
      return undefined;
    } catch (error) {
      if (error instanceof AwsError) return error;
      throw error;
    }
  };
}

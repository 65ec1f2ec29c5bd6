import { Policy, type Statement } from './policy.js';

/** A template whose references are resolved. The `Ref` of a role is its name, which is also the end of its ARN. */
export interface ResolvedTemplate {
  Resources: Record<string, { Type: string; Properties?: object }>;
}

export interface Role {
  name: string;
  policy: Policy;
}

interface PolicyProperties {
  Roles?: string[];
  PolicyDocument: { Statement: Statement[] };
}

const POLICY_TYPES = ['AWS::IAM::Policy', 'AWS::IAM::ManagedPolicy'];

/** The role of each function, by the function's name. */
export type Roles = ReadonlyMap<string, Role>;

/** Reads the role of each Lambda function that the template gives a name. */
export function readRoles(template: ResolvedTemplate): Roles {
  const propertiesOf = <T>(types: string[]): T[] =>
    Object.values(template.Resources)
      .filter((resource) => types.includes(resource.Type))
      .map((resource) => resource.Properties as T);
  const policies = propertiesOf<PolicyProperties>(POLICY_TYPES);

  const roles = new Map<string, Role>();
  for (const { FunctionName, Role } of propertiesOf<{ FunctionName?: string; Role: string }>([
    'AWS::Lambda::Function',
  ])) {
    if (!FunctionName) continue;
    const name = Role.slice(Role.lastIndexOf('/') + 1);
    const statements = policies
      .filter((policy) => policy.Roles?.includes(name))
      .flatMap((policy) => policy.PolicyDocument.Statement);
    if (statements.length === 0)
      throw new Error(`The template has no policy for ${Role}, the role of ${FunctionName}.`);
    roles.set(FunctionName, { name, policy: new Policy(statements) });
  }
  return roles;
}

import { Aws, CfnCondition, Fn } from 'aws-cdk-lib';
import type { CfnFunction, Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';

/**
 * In September 2025, Lambda offered the RecursiveLoop setting in most regions, but not in GovCloud, mx-central-1 or
 * ap-southeast-6, where the setting may fail the deploy. New regions get the setting late, so we use it only in these
 * older regions.
 */
const REGIONS = `af-south-1 ap-east-1 ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 ap-south-2 ap-southeast-1
  ap-southeast-2 ap-southeast-3 ap-southeast-4 ca-central-1 ca-west-1 eu-central-1 eu-central-2 eu-north-1 eu-south-1
  eu-south-2 eu-west-1 eu-west-2 eu-west-3 il-central-1 me-central-1 me-south-1 sa-east-1 us-east-1 us-east-2 us-west-1
  us-west-2`.split(/\s+/);

/**
 * `reconcile` invokes itself at its deadline, and Lambda's loop detection drops the 17th invocation of such a chain. So
 * we allow recursion where we can. Elsewhere, a dropped invocation costs at most a minute, until the schedule starts a
 * new chain.
 */
export function allowRecursionWhereOffered(target: LambdaFunction): void {
  const offered = new CfnCondition(target, 'OffersRecursiveLoop', {
    expression: Fn.conditionOr(...REGIONS.map((region) => Fn.conditionEquals(Aws.REGION, region))),
  });
  const resource = target.node.defaultChild as CfnFunction;
  resource.recursiveLoop = Fn.conditionIf(offered.logicalId, 'Allow', Aws.NO_VALUE).toString();
}

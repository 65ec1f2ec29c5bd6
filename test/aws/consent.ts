export const COST = `This suite runs against the AWS account and region of your current credentials, and is billed to it.
It makes about 20 volumes of 1 to 8 GiB, one empty snapshot and one t3.micro in the default VPC, for about ten minutes:
under 0.05 USD at us-east-1's list prices. It tags all of them, and at the end deletes what carries its own run's tag.
Ctrl-C deletes nothing. The suite starts by printing its tag, and a command that deletes what carries it.`;

export function requireConsent(env) {
  if (env.EBS_RECONCILER_BILL_MY_ACCOUNT !== 'yes' || !env.AWS_REGION) {
    throw new Error(`${COST}\n\nNothing was run. To agree, set AWS_REGION and EBS_RECONCILER_BILL_MY_ACCOUNT=yes.`);
  }
}

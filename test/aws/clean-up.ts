// Deletes what one interrupted run of the contract suite left. It creates nothing.
import { openRealAccount } from './account.js';

const USAGE = `Usage: AWS_REGION=REGION npx tsx test/aws/clean-up.ts RUN
RUN is the value of the tag ebs-reconciler-contract-run, which the suite printed when it started.`;

try {
  const [run, ...rest] = process.argv.slice(2);
  if (!run || rest.length > 0 || !process.env.AWS_REGION) throw new Error(USAGE);
  const account = openRealAccount(run);
  console.log(`Deleting what is tagged ${account.label}. This takes at least a minute.`);
  await account.cleanUp();
  console.log(`Nothing with that tag is left in ${process.env.AWS_REGION}.`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}

// An entry that store.test.ts bundles as the build does the functions.
export { connectDynamo } from '../../functions/aws/sdk/dynamodb.js';
export { connectLambda } from '../../functions/aws/sdk/lambda.js';
export { connectSsm } from '../../functions/aws/sdk/ssm.js';

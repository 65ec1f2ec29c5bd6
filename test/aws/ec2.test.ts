import { ec2Contract } from '../contract/ec2-suite.js';
import { openRealAccount } from './account.js';
import { COST, requireConsent } from './consent.js';

requireConsent(process.env);

const account = openRealAccount();
console.log(`${COST}\n\nIf this run is interrupted, ${account.howToCleanUp}.`);

ec2Contract(process.env.AWS_ENDPOINT_URL ?? `AWS in ${process.env.AWS_REGION}`, account);

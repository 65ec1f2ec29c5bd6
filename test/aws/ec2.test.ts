import { setTimeout } from 'node:timers/promises';
import { EC2 } from '@aws-sdk/client-ec2';
import { openAccount } from '../contract/ec2-account.js';
import { ec2Contract } from '../contract/ec2-suite.js';
import { COST, requireConsent } from './consent.js';

requireConsent(process.env);

const account = openAccount({
  // A retry that we cannot see would use up one of a volume's four modifications, or make a second snapshot.
  ec2: new EC2({ maxAttempts: 1 }),
  pause: setTimeout,
  imageId: 'resolve:ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64',
});
console.log(`${COST}\nThis run's tag is ${account.label}.`);

ec2Contract(process.env.AWS_ENDPOINT_URL ?? `AWS in ${process.env.AWS_REGION}`, account);

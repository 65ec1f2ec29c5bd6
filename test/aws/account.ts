import { setTimeout } from 'node:timers/promises';
import { openAccount } from '../contract/ec2-account.js';

/** The account of the current credentials, in real time. */
export const openRealAccount = (run?) =>
  openAccount({
    connection: { region: process.env.AWS_REGION },
    pause: setTimeout,
    now: Date.now,
    imageId: 'resolve:ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64',
    run,
  });

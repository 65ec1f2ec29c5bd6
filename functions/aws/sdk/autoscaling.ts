import { AutoScalingClient, DescribeAutoScalingInstancesCommand } from '@aws-sdk/client-auto-scaling';
import type { AutoScalingApi, AutoScalingCall } from '../groups.js';
import { type Connection, connect, SAFE_TO_REPEAT } from './connection.js';

export function connectAutoScaling(connection: Connection): AutoScalingCall {
  return connect<AutoScalingApi>((config) => new AutoScalingClient(config), connection, {
    DescribeAutoScalingInstances: [DescribeAutoScalingInstancesCommand, SAFE_TO_REPEAT],
  });
}

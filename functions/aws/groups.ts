import type { AutoScalingInstancesType, DescribeAutoScalingInstancesType } from '@aws-sdk/client-auto-scaling';
import type { Groups } from '../engine/ports.js';
import { type Call, chunks } from './call.js';
import { read } from './errors.js';

export interface AutoScalingApi {
  DescribeAutoScalingInstances: [DescribeAutoScalingInstancesType, AutoScalingInstancesType];
}
export type AutoScalingCall = Call<AutoScalingApi>;

const MAX_IDS = 50;

export function createGroups(call: AutoScalingCall): Groups {
  return {
    async lifecycleStates(instanceIds) {
      const states = new Map<string, string>();
      // Unlike EC2, Auto Scaling ignores an id that it does not know.
      for (const InstanceIds of chunks([...new Set(instanceIds)], MAX_IDS)) {
        let NextToken: string | undefined;
        do {
          const reply = await read('DescribeAutoScalingInstances', () =>
            call('DescribeAutoScalingInstances', { InstanceIds, MaxRecords: MAX_IDS, NextToken }),
          );
          for (const { InstanceId, LifecycleState } of reply.AutoScalingInstances ?? []) {
            if (InstanceId && LifecycleState) states.set(InstanceId, LifecycleState);
          }
          NextToken = reply.NextToken;
        } while (NextToken);
      }
      return states;
    },
  };
}

import type { AutoScalingInstancesType, DescribeAutoScalingInstancesType } from '@aws-sdk/client-auto-scaling';
import type { Groups } from '../engine/ports.js';
import { type Call, chunks } from './call.js';
import { listed, MalformedReply, read } from './errors.js';

export interface AutoScalingApi {
  DescribeAutoScalingInstances: [DescribeAutoScalingInstancesType, AutoScalingInstancesType];
}
export type AutoScalingCall = Call<AutoScalingApi>;

const MAX_IDS = 50;

export function createGroups(call: AutoScalingCall): Groups {
  return {
    async lifecycleStates(instanceIds) {
      const states = new Map<string, string>();
      // Unlike EC2, Auto Scaling ignores an id that it does not know, so we can ask by a list of ids.
      for (const InstanceIds of chunks([...new Set(instanceIds)], MAX_IDS)) {
        let NextToken: string | undefined;
        do {
          NextToken = await read('DescribeAutoScalingInstances', async () => {
            const reply = await call('DescribeAutoScalingInstances', { InstanceIds, MaxRecords: MAX_IDS, NextToken });
            for (const { InstanceId, LifecycleState } of listed(reply.AutoScalingInstances, 'instances')) {
              if (!InstanceId || !LifecycleState) throw new MalformedReply('An instance has no id or no state.');
              states.set(InstanceId, LifecycleState);
            }
            return reply.NextToken;
          });
        } while (NextToken);
      }
      return states;
    },
  };
}

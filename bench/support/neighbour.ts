import { ACTIONS, type Bucket } from '../../functions/core/reconcile/actions.js';
import { SECOND } from '../../functions/core/util/time.js';
import { AwsError } from '../../sandbox/model/cloud.js';
import type { Fleet } from './fleet.js';

const DESCRIBE: Bucket = { size: 100, refillPerSecond: 20 };

const SHARED = {
  CreateVolume: ACTIONS.CreateVolume.bucket,
  AttachVolume: ACTIONS.AttachVolume.bucket,
  DetachVolume: ACTIONS.DetachVolume.bucket,
  DeleteVolume: ACTIONS.DeleteVolume.bucket,
  DescribeVolumes: DESCRIBE,
  DescribeInstances: DESCRIBE,
};
const STEP_MS = 200;

/**
 * Simulates another tool in the account, which uses half of each EC2 token bucket and half of its refill. The tool has
 * no backoff: it repeats a throttled call until the call succeeds. Returns a function that stops the tool.
 */
export function startNeighbour({ rig: { clock, cloud }, foreign }: Fleet): () => void {
  let isRunning = true;
  const isAdmitted = (action: string): boolean => {
    foreign.calls[action] = (foreign.calls[action] ?? 0) + 1;
    try {
      cloud.call('ec2', action, { DryRun: true, MaxResults: 5 }, { actor: 'neighbour' });
    } catch (error) {
      if (!(error instanceof AwsError)) throw error;
      if (error.name !== 'RequestLimitExceeded') return true;
      foreign.throttled[action] = (foreign.throttled[action] ?? 0) + 1;
      return false;
    }
    return true;
  };
  for (const [action, { size, refillPerSecond }] of Object.entries(SHARED)) {
    let owed = size / 2;
    const step = () => {
      if (!isRunning) return;
      while (owed >= 1 && isAdmitted(action)) owed--;
      owed += (refillPerSecond / 2) * (STEP_MS / SECOND);
      clock.at(clock.now() + STEP_MS, step);
    };
    step();
  }
  return () => {
    isRunning = false;
  };
}

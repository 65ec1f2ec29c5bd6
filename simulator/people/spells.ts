import { MINUTE } from '../../functions/core/util/time.js';
import type { Deed } from './props.js';

// A spell is a fault that hits every call of one kind for some time. Faults that are drawn call by call never last that
// long.

const READS = [
  'DescribeVolumes',
  'DescribeInstances',
  'DescribeSnapshots',
  'DescribeVolumesModifications',
  'DescribeAutoScalingInstances',
] as const;

export const SPELLS = {
  /** Imitates a proxy that answers HTTP 200 with its own page. */
  'garble one kind of read'(stage) {
    const action = stage.dice.pick([...READS, READS[0], READS[1]] as const);
    const minutes = stage.dice.between(1, 20);
    stage.spell = { fault: 'malformed', action, until: stage.now + minutes * MINUTE };
    stage.say(() => `every reply to ${action} is malformed for ${minutes} minutes`);
  },
} satisfies Record<string, Deed>;

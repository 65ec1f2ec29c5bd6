import { MINUTE } from '../../functions/core/util/time.js';
import type { Deed } from './props.js';

// Faults that hold for every call of a kind for some time. Faults that strike by chance never last that long.

const READS = [
  'DescribeVolumes',
  'DescribeInstances',
  'DescribeSnapshots',
  'DescribeVolumesModifications',
  'DescribeAutoScalingInstances',
] as const;

export const SPELLS = {
  /** As a proxy does that answers 200 with a page of its own. */
  'garble one kind of read'(stage) {
    const action = stage.dice.pick([...READS, READS[0], READS[1]] as const);
    const minutes = stage.dice.between(1, 20);
    stage.spell = { fault: 'malformed', action, until: stage.now + minutes * MINUTE };
    stage.say(() => `every reply to ${action} is malformed for ${minutes} minutes`);
  },
} satisfies Record<string, Deed>;

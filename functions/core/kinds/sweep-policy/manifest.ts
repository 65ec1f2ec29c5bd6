import * as z from 'zod';
import { duration } from '../../api/schemas/amounts.js';
import { type ManifestRules, manifestSchema } from '../../api/schemas/manifest.js';
import { zones } from '../../api/schemas/names.js';
import { boolean, integer, mapping, oneOf, someOf } from '../../api/schemas/primitives.js';
import { tagsToMatch } from '../../api/schemas/tags.js';
import { volumeFields, volumeType } from '../../api/schemas/volume-fields.js';
import { DEFAULTS, type VolumeSelector } from '../../api/spec.js';
import { VOLUME_TYPES } from '../../ebs/types.js';
import type { SweepPolicySpec } from './spec.js';

const MAX_SWEPT_PER_DAY = 10_000;

const selector = mapping<VolumeSelector>({
  tags: tagsToMatch.optional().describe('Tags that the volume must have. A value of * matches any value.'),
  types: someOf(volumeType, VOLUME_TYPES.length).optional().describe('The volume must be of one of these types.'),
  zones: zones.optional().describe('The volume must be in one of these zones.'),
  unclaimed: boolean
    .pipe(z.literal(true, 'The only allowed value is true. Write true, or remove the field.'))
    .optional()
    .describe("The volume must carry this deployment's tags and have no record."),
})
  .refine(
    (parts) => Object.keys(parts).length > 0,
    'An empty selector would match every volume. Give tags, types, zones or unclaimed.',
  )
  .meta({ minProperties: 1 });

const { sweep } = DEFAULTS;

const sweepPolicy = mapping<SweepPolicySpec>({
  selector: selector.describe('Which unattached volumes it covers. A volume must match every part.'),
  unattachedFor: duration
    .optional()
    .describe(`How long a volume must have been seen unattached. Default: ${sweep.unattachedFor}.`),
  grace: duration.optional().describe(`The time from the notice to the deletion. Default: ${sweep.grace}.`),
  action: oneOf(['Report', 'Destroy']).optional().describe(`What to do with a match. Default: ${sweep.action}.`),
  keepSnapshotFor: volumeFields.keepSnapshotFor,
  maxPerDay: integer(1, MAX_SWEPT_PER_DAY, sweep.maxPerDay)
    .optional()
    .describe(`The most volumes to destroy in a day. Default: ${sweep.maxPerDay}.`),
});

export const SWEEP_POLICY_MANIFEST: ManifestRules<'SweepPolicy'> = {
  schema: manifestSchema('SweepPolicy', sweepPolicy, 'Reports or destroys volumes that stay unattached.'),
  judge: () => ({ problems: [], warnings: [] }),
};

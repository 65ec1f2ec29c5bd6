import { delay } from '../../api/schemas/amounts.js';
import { under } from '../../api/schemas/findings.js';
import { type ManifestRules, manifestSchema } from '../../api/schemas/manifest.js';
import { kmsKeyId, name, nameUpTo, region } from '../../api/schemas/names.js';
import { atMost, integer, mapping, orNone, type Shape, someOf, text } from '../../api/schemas/primitives.js';
import { labels } from '../../api/schemas/tags.js';
import { attachProblems, targetsOf, when } from '../../api/schemas/volume-checks.js';
import { attachFields } from '../../api/schemas/volume-fields.js';
import { toMs } from '../../util/duration.js';
import { HOUR } from '../../util/time.js';
import { termFields, termProblems, unit } from '../backup/manifest.js';
import { BACKUP_DEFAULTS, TIERS } from '../backup/spec.js';
import { scheduleProblem } from './schedule.js';
import type { BackupPolicySpec, CopyTarget, Keep } from './spec.js';

/** A backup's name holds its policy's name, a time, an id and a region. */
const MAX_POLICY_NAME_LENGTH = 100;
const MAX_KEPT = 500;
const MAX_NAMES = 500;
const MAX_COPIES = 4;

const PERIODS = { hourly: 'hours', daily: 'days', weekly: 'weeks', monthly: 'months', yearly: 'years' };

const keep = mapping<Keep>(
  Object.fromEntries(
    TIERS.map((tier) => [
      tier,
      integer(0, MAX_KEPT, 7)
        .optional()
        .describe(
          tier === 'last'
            ? 'Keep this many of the newest backups.'
            : `Keep one backup for each of this many ${PERIODS[tier]}.`,
        ),
    ]),
  ) as unknown as Shape<Keep>,
).refine(
  (tiers) => Object.values(tiers).some((count) => count > 0),
  'This would keep nothing. Give a count, as in { daily: 14 }.',
);

const selector = mapping<BackupPolicySpec['selector']>({
  labels: labels
    .refine((given) => Object.keys(given).length > 0, 'Give at least one label, as in { app: postgres }.')
    .optional()
    .describe('The Volumes that have all of these labels.'),
  names: someOf(name, MAX_NAMES).optional().describe('The Volumes with these names.'),
  set: name.optional().describe('The members of this VolumeSet.'),
}).refine((parts) => Object.keys(parts).length === 1, 'Give exactly one of labels, names and set.');

const timeZone = text({
  example: 'Europe/Paris',
  problem(value) {
    try {
      new Intl.DateTimeFormat('en', { timeZone: value });
      // Some versions of Node also take an offset, which would not follow daylight saving time.
      if (/^[A-Za-z]/.test(value)) return undefined;
    } catch {}
    return 'is not a time zone. Write an IANA name, such as Europe/Paris or UTC.';
  },
});

const copyTarget = mapping<CopyTarget>({
  region: region.describe("The region to copy to. The stack's copyRegions must list it."),
  keep: keep.optional().describe("Default: the policy's keep."),
  kmsKeyId: kmsKeyId.optional().describe("A KMS key in that region. Default: that region's key for EBS."),
});

const { instance, autoScalingGroup, tags } = attachFields;

const verify = mapping<NonNullable<BackupPolicySpec['verify']>>({
  every: delay.refine((given) => toMs(given) >= HOUR, 'Use 1h or more.').describe('How often to restore each volume.'),
  attach: mapping<NonNullable<BackupPolicySpec['verify']>['attach']>({ instance, autoScalingGroup, tags }).describe(
    'The host that is set aside for drills: one of instance, autoScalingGroup and tags.',
  ),
  check: unit.optional().describe('A systemd unit on that host, which must succeed once the volumes are mounted.'),
});

const policy = mapping<BackupPolicySpec>({
  selector: selector.describe('Which Volumes to back up.'),
  schedule: text({
    example: '"0 2 * * *"',
    tidy: (given) => given.replace(/\s+/g, ' '),
    problem: scheduleProblem,
  }).describe('A cron expression of five fields, with at least 15 minutes between runs.'),
  timeZone: timeZone.optional().describe('The time zone of the schedule, and of the tiers in keep. Default: UTC.'),
  keep: keep.describe('How many completed backups of each volume to keep.'),
  keepAfterDelete: delay
    .optional()
    .describe(
      `How long backups stay after their volume or this policy is deleted. Default: ${BACKUP_DEFAULTS.keepAfterDelete}.`,
    ),
  ...termFields,
  copyTo: orNone(atMost(copyTarget, MAX_COPIES)).describe('The other regions that get a copy of each backup.'),
  verify: verify.optional().describe('Restore drills.'),
});

export const BACKUP_POLICY_MANIFEST: ManifestRules<'BackupPolicy'> = {
  schema: manifestSchema('BackupPolicy', policy, 'Backs up Volumes on a schedule.', nameUpTo(MAX_POLICY_NAME_LENGTH)),
  judge: ({ copyTo = [], verify, ...spec }) => ({
    problems: [
      ...termProblems(spec),
      ...copyTo.flatMap(({ region }, index) =>
        when(
          copyTo.findIndex((each) => each.region === region) < index,
          ['copyTo', index, 'region'],
          `${region} is listed twice. Remove one.`,
        ),
      ),
      ...under(['verify'], attachProblems(verify?.attach)),
      ...when(
        verify && targetsOf(verify.attach).length === 0,
        ['verify', 'attach'],
        'A drill needs a host. Give instance, autoScalingGroup or tags.',
      ),
    ],
    warnings: [],
  }),
};

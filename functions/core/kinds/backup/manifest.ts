import { delay } from '../../api/schemas/amounts.js';
import { type ManifestRules, manifestSchema } from '../../api/schemas/manifest.js';
import { name, snapshotId } from '../../api/schemas/names.js';
import { asText, mapping, matching, oneOf, type Shape, scalar, someOf } from '../../api/schemas/primitives.js';
import { when } from '../../api/schemas/volume-checks.js';
import { SERVICE_PATTERN } from '../../host/parameters.js';
import { formatDuration, parseDuration, toMs } from '../../util/duration.js';
import { accept, refuse } from '../../util/parsed.js';
import { MINUTE, SECOND } from '../../util/time.js';
import { BACKUP_DEFAULTS, type BackupSpec, type ConsistencyTerms, MAX_BACKUP_VOLUMES } from './spec.js';

export const unit = matching(SERVICE_PATTERN, 'the name of a systemd unit', 'pg-checkpoint.service');

export const keepFor = scalar('30d', { type: 'string', examples: ['30d', 'forever'] }, (input) => {
  if (asText(input)?.trim().toLowerCase() === 'forever') return accept('forever');
  const parsed = parseDuration(input);
  if (!parsed.ok) return parsed;
  return parsed.value > 0
    ? accept(formatDuration(parsed.value))
    : refuse('0 would keep nothing. Write 30d, or forever.');
});

export const consistency = oneOf(['Crash', 'Filesystem']);

export const termFields: Shape<ConsistencyTerms> = {
  consistency: consistency
    .optional()
    .describe('Filesystem freezes the filesystems for the snapshot. Default: Crash, which needs no SSM agent.'),
  freezeTimeout: delay
    .refine((given) => toMs(given) >= 5 * SECOND && toMs(given) <= 2 * MINUTE, 'Use a time from 5s to 2m.')
    .optional()
    .describe(`The host thaws by itself after this long. Default: ${BACKUP_DEFAULTS.freezeTimeout}.`),
  hooks: mapping<NonNullable<ConsistencyTerms['hooks']>>({
    before: unit.optional().describe('A systemd unit to run before the freeze.'),
    after: unit.optional().describe('A systemd unit to run after the thaw.'),
  })
    .optional()
    .describe('The systemd units to run around the freeze.'),
};

export const termProblems = (terms: ConsistencyTerms) =>
  (['hooks', 'freezeTimeout'] as const).flatMap((field) =>
    when(
      terms[field] && terms.consistency !== 'Filesystem',
      [field],
      `${field} applies only to a freeze. Add "consistency: Filesystem", or remove the field.`,
    ),
  );

const backup = mapping<BackupSpec>({
  volumes: someOf(name, MAX_BACKUP_VOLUMES)
    .optional()
    .describe('The Volumes to back up. They share one instant if they are attached to one host.'),
  snapshotId: snapshotId
    .optional()
    .describe('In place of volumes: list this snapshot as a backup. It is never deleted.'),
  keepFor: keepFor.optional().describe(`How long to keep the backup, or forever. Default: ${BACKUP_DEFAULTS.keepFor}.`),
  ...termFields,
});

export const BACKUP_MANIFEST: ManifestRules<'Backup'> = {
  schema: manifestSchema('Backup', backup, 'One backup of the volumes of one host.'),
  judge: (spec) => ({
    problems: [
      ...when(!spec.volumes && !spec.snapshotId, ['volumes'], 'A backup needs volumes. Add a list such as [pg-data].'),
      ...(['volumes', 'keepFor', 'consistency'] as const).flatMap((field) =>
        when(spec.snapshotId && spec[field], [field], `snapshotId lists a snapshot as it is. Remove ${field}.`),
      ),
      ...termProblems(spec),
    ],
    warnings: [],
  }),
};

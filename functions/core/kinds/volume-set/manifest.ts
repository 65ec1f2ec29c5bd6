import { under } from '../../api/schemas/findings.js';
import { type ManifestRules, manifestSchema, without } from '../../api/schemas/manifest.js';
import {
  MAX_SET_NAME_LENGTH,
  MAX_TEMPLATE_NAME_LENGTH,
  nameProblem,
  nameUpTo,
  zones,
} from '../../api/schemas/names.js';
import { isBelow, nestedMountMessage } from '../../api/schemas/nested-mounts.js';
import { dictionary, integer, mapping } from '../../api/schemas/primitives.js';
import { attachProblems, judgeVolume, targetsOf, type Verdict, when } from '../../api/schemas/volume-checks.js';
import { attachFields, volumeFields } from '../../api/schemas/volume-fields.js';
import type { VolumeSetSpec } from './spec.js';

export function judgeSet({ attach, templates }: VolumeSetSpec): Verdict {
  const verdict: Verdict = { problems: attachProblems(attach), warnings: [] };
  const mountedBy = new Map<string, string>();
  for (const [name, template] of Object.entries(templates)) {
    const { problems, warnings } = judgeVolume(template, targetsOf(attach).length > 0);
    const path = template.mount?.path;
    if (path) {
      const other = mountedBy.get(path);
      problems.push(...when(other, ['mount', 'path'], `Template ${other} is mounted at ${path}. Choose another path.`));
      mountedBy.set(path, name);
    }
    verdict.problems.push(...under(['templates', name], problems));
    verdict.warnings.push(...under(['templates', name], warnings));
  }
  const mounts = [...mountedBy].map(([path, name]) => ({ name, path }));
  for (const inner of mounts) {
    const outer = mounts.find((each) => isBelow(inner, each));
    const path = ['templates', inner.name, 'mount', 'path'];
    if (outer) verdict.warnings.push({ path, message: nestedMountMessage(inner, outer) });
  }
  return verdict;
}

const MAX_REPLICAS = 100;

const MAX_TEMPLATES = 10;

const template = without(volumeFields, {
  zone: "Use the set's zones.",
  attach: "Use the set's attach.",
  volumeId: 'Every replica needs a volume of its own.',
  fromBackup: 'Use fromSnapshot, with the id of one of its snapshots.',
  fromVolume: 'Take a backup of that volume, and use fromSnapshot.',
  ttl: "A set's volumes do not expire.",
});

const volumeSet = mapping<VolumeSetSpec>({
  replicas: integer(0, MAX_REPLICAS, 3).describe('How many hosts get volumes. Scaling down keeps the data.'),
  zones: zones.optional().describe('The zones to spread the replicas over.'),
  attach: without(attachFields, {
    instance: 'Each replica needs a host of its own: use autoScalingGroup or tags.',
    onHostGone: "A set's volumes wait for the next host.",
  })
    .optional()
    .describe('The hosts: autoScalingGroup or tags. Each gets at most one replica.'),
  templates: dictionary(template, {
    what: 'templates',
    min: 1,
    max: MAX_TEMPLATES,
    keyProblem: (key) => nameProblem(key, MAX_TEMPLATE_NAME_LENGTH),
  }).describe('The volumes of each replica, by name. Members are named SET-TEMPLATE-N.'),
});

export const VOLUME_SET_MANIFEST: ManifestRules<'VolumeSet'> = {
  schema: manifestSchema(
    'VolumeSet',
    volumeSet,
    'The same volumes for each of several hosts.',
    nameUpTo(MAX_SET_NAME_LENGTH),
  ),
  judge: judgeSet,
};

import { type Mapping, suggest } from '../api/schemas/findings.js';
import type { Verdict } from '../api/schemas/volume-checks.js';
import type { Origin } from './kubernetes-converted.js';
import { readTag, type TagSpecifications } from './kubernetes-parameters.js';

const PREFIX = 'ebs.csi.aws.com/';

/** The annotations by which the EBS CSI driver modifies a claim's volume, with our field for each. */
const FIELDS = new Map([
  ['volumeType', 'type'],
  ['type', 'type'],
  ['iops', 'iops'],
  ['throughput', 'throughput'],
]);

/** The fields of a Volume that a claim's annotations set. */
export function readAnnotations(annotations: Mapping = {}): Verdict & { spec: Mapping; origins: Origin[] } {
  const found: TagSpecifications = { tags: new Map(), origins: [], problems: [], warnings: [] };
  const spec: Mapping = {};
  for (const [key, value] of Object.entries(annotations)) {
    const name = key.slice(PREFIX.length);
    // The driver records what it has done in annotations such as `iops-status`. Helm charts write '' for an unset
    // value.
    if (!key.startsWith(PREFIX) || name.endsWith('-status') || value === '') continue;
    const path = ['metadata', 'annotations', key];
    const field = [...FIELDS].find(([known]) => known.toLowerCase() === name.toLowerCase())?.[1];
    if (field) {
      if ((spec[field] ?? value) !== value)
        found.problems.push({ path, message: `${field} is set twice. Remove one.` });
      spec[field] = value;
      found.origins.push([['spec', field], path]);
    } else if (name.toLowerCase().startsWith('tagspecification')) {
      readTag(found, ['spec', 'tags'], path, value);
    } else {
      found.warnings.push({
        path,
        message: `Ignored: a Volume has no such setting. ${suggest(name, [...FIELDS.keys()])}`,
      });
    }
  }
  const { tags, ...verdict } = found;
  return { ...verdict, spec: { ...spec, ...(tags.size > 0 && { tags: Object.fromEntries(tags) }) } };
}

import * as z from 'zod';
import { type Checked, check, isMapping, type Mapping, under } from '../api/schemas/findings.js';
import type { VolumeSpec } from '../api/spec.js';
import { show } from '../util/parsed.js';
import { anyText, type Origin, optionalText, recordName } from './kubernetes-converted.js';
import { SNAPSHOT_GROUP } from './kubernetes-snapshot.js';

type Source = Pick<VolumeSpec, 'fromBackup' | 'fromVolume'>;

const FIELDS = ['dataSource', 'dataSourceRef'] as const;

const reference = z.strictObject({ apiGroup: optionalText, kind: anyText, name: anyText, namespace: optionalText });

/** The kinds that a claim can be made from. People often leave `apiGroup` out, or add the version to it. */
const SOURCES = [
  { kind: 'VolumeSnapshot', groups: ['', SNAPSHOT_GROUP], field: 'fromBackup' },
  { kind: 'PersistentVolumeClaim', groups: ['', 'v1', 'core'], field: 'fromVolume' },
] as const;

/** Helm charts write `dataSource: {}` for a claim that has no source. */
const fieldsSet = (spec: Mapping) =>
  FIELDS.filter((field) => spec[field] && !(isMapping(spec[field]) && Object.keys(spec[field]).length === 0));

export function sourceOrigins(spec: unknown): Origin[] {
  const [written] = isMapping(spec) ? fieldsSet(spec) : [];
  return written
    ? SOURCES.map(({ field }) => [
        ['spec', field],
        ['spec', written, 'name'],
      ])
    : [];
}

function readReference(written: unknown, claimNamespace?: string): Checked<Source> {
  const { value, problems } = check(reference, written);
  if (!value) return { problems };
  const { kind, apiGroup = '', name, namespace = claimNamespace } = value;
  const source = SOURCES.find(
    (each) =>
      each.kind.toLowerCase() === kind.toLowerCase() && each.groups.some((group) => group === apiGroup.split('/')[0]),
  );
  if (source) return { value: { [source.field]: recordName(name, namespace) }, problems: [] };
  const message =
    `A source of kind ${show(kind)}${apiGroup && ` in ${show(apiGroup)}`} is known only inside the cluster, and the ` +
    'volume would come up empty. Name a VolumeSnapshot or a PersistentVolumeClaim, or write a Volume with ' +
    "fromSnapshot and the EBS snapshot's id.";
  return { problems: [{ path: ['kind'], message }] };
}

/** Reads a claim's `dataSource` and `dataSourceRef`. A cluster copies each into the other, so an export has both. */
export function readDataSource(spec: Mapping, claimNamespace?: string): Checked<Source> {
  const readings = fieldsSet(spec).map((field) => ({ field, ...readReference(spec[field], claimNamespace) }));
  const problems = readings.flatMap((each) => under(['spec', each.field], each.problems));
  if (problems.length > 0) return { problems };
  const [first, second] = readings.map(({ value }) => value);
  if (second && (first?.fromBackup !== second.fromBackup || first?.fromVolume !== second.fromVolume)) {
    const message = 'This names another source than dataSource does. Remove one of the two.';
    return { problems: [{ path: ['spec', 'dataSourceRef'], message }] };
  }
  return { value: first, problems: [] };
}

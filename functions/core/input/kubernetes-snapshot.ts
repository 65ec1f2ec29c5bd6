// Converts the snapshot objects of Kubernetes to backups. A VolumeSnapshot is the request for a snapshot, and a
// VolumeSnapshotContent is the snapshot that exists. Only the content has the EBS snapshot's id, so whenever a snapshot
// exists already, the content becomes the Backup and the VolumeSnapshot adds nothing.
import * as z from 'zod';
import { check, isMapping, type Mapping } from '../api/schemas/findings.js';
import { orNone } from '../api/schemas/primitives.js';
import { show } from '../util/parsed.js';
import {
  anyText,
  anything,
  EBS_DRIVERS,
  type Origin,
  objectMeta,
  optionalText,
  readConverted,
  recordName,
} from './kubernetes-converted.js';
import { type Reading, refused, skipped } from './reading.js';

export const SNAPSHOT_GROUP = 'snapshot.storage.k8s.io';

/** What one of the two objects says about its partner. `backup` is the record name of the VolumeSnapshot. */
export type Binding =
  | { is: 'snapshot'; backup: string; content?: string; hasNamespace: boolean }
  | { is: 'content'; backup: string; content: string; isDynamic: boolean; snapshot: string };

export type SnapshotReading = Reading & { binding?: Binding };

const snapshotSchema = z.strictObject({
  apiVersion: anything,
  kind: anything,
  metadata: objectMeta,
  spec: z.strictObject({
    source: z.strictObject({ persistentVolumeClaimName: optionalText, volumeSnapshotContentName: optionalText }),
    volumeSnapshotClassName: anything,
  }),
  status: orNone(z.object({ boundVolumeSnapshotContentName: optionalText })),
});

const contentSchema = z.strictObject({
  apiVersion: anything,
  kind: anything,
  metadata: objectMeta,
  spec: z.strictObject({
    driver: anyText,
    deletionPolicy: optionalText,
    source: z.strictObject({ snapshotHandle: optionalText, volumeHandle: optionalText }),
    volumeSnapshotRef: z.object({ name: anyText, namespace: optionalText }),
    volumeSnapshotClassName: anything,
    sourceVolumeMode: anything,
  }),
  status: orNone(z.object({ snapshotHandle: optionalText })),
});

export const SNAPSHOT_ORIGINS: Origin[] = [
  [
    ['spec', 'volumes'],
    ['spec', 'source', 'persistentVolumeClaimName'],
  ],
];

export function contentOrigins({ spec }: Mapping): Origin[] {
  const isPreProvisioned = isMapping(spec) && isMapping(spec.source) && spec.source.snapshotHandle;
  return [
    [
      ['metadata', 'name'],
      ['spec', 'volumeSnapshotRef', 'name'],
    ],
    [['spec', 'snapshotId'], isPreProvisioned ? ['spec', 'source', 'snapshotHandle'] : ['status', 'snapshotHandle']],
  ];
}

/** The alpha API had other fields. Kubernetes replaced it in 1.17. */
function skipAlpha({ apiVersion, kind }: Mapping): Reading | undefined {
  if (apiVersion !== `${SNAPSHOT_GROUP}/v1alpha1`) return undefined;
  return skipped(['apiVersion'], `Skipped this ${kind}: we do not read v1alpha1. Rewrite it for ${SNAPSHOT_GROUP}/v1.`);
}

export function readSnapshot(document: Mapping): SnapshotReading {
  const alpha = skipAlpha(document);
  if (alpha) return alpha;
  const { value: snapshot, problems } = check(snapshotSchema, document);
  if (!snapshot) return refused(...problems);
  const { name, namespace, labels } = snapshot.metadata;
  const { persistentVolumeClaimName: claim, volumeSnapshotContentName: named } = snapshot.spec.source;
  if (!claim === !named) {
    const message = 'Give exactly one of persistentVolumeClaimName and volumeSnapshotContentName.';
    return refused({ path: ['spec', 'source'], message });
  }

  const content = named ?? snapshot.status?.boundVolumeSnapshotContentName;
  const binding: Binding = {
    is: 'snapshot',
    backup: recordName(name, namespace),
    content,
    hasNamespace: namespace !== undefined,
  };
  if (claim && !content) {
    const spec = { volumes: [recordName(claim, namespace)], keepFor: 'forever' };
    return {
      ...readConverted('Backup', { metadata: { name: binding.backup, labels }, spec }, SNAPSHOT_ORIGINS),
      binding,
    };
  }
  // A new backup of the claim would put today's data under the name of an older snapshot.
  const path = named ? ['spec', 'source', 'volumeSnapshotContentName'] : ['status', 'boundVolumeSnapshotContentName'];
  const message =
    `Skipped VolumeSnapshot ${show(name)}: its snapshot exists already, and only the VolumeSnapshotContent ` +
    `${show(content)} has the snapshot's id. Apply that object too, unless you have done so already.`;
  return { ...skipped(path, message), binding };
}

export function readSnapshotContent(document: Mapping): SnapshotReading {
  const alpha = skipAlpha(document);
  if (alpha) return alpha;
  const driver = isMapping(document.spec) ? document.spec.driver : undefined;
  if (typeof driver === 'string' && !EBS_DRIVERS.includes(driver.trim())) {
    return skipped(
      ['spec', 'driver'],
      `Skipped this VolumeSnapshotContent: ${show(driver)} does not make EBS snapshots.`,
    );
  }
  const { value: content, problems } = check(contentSchema, document);
  if (!content) return refused(...problems);
  const { metadata, spec, status } = content;
  if (!spec.source.snapshotHandle === !spec.source.volumeHandle) {
    const message = "Give exactly one of snapshotHandle and volumeHandle. snapshotHandle is the EBS snapshot's id.";
    return refused({ path: ['spec', 'source'], message });
  }
  const snapshotId = spec.source.snapshotHandle ?? status?.snapshotHandle;
  if (!snapshotId) {
    const message =
      `Skipped VolumeSnapshotContent ${show(metadata.name)}, which has no status.snapshotHandle. ` +
      'Export it with its status once the cluster has taken the snapshot.';
    return skipped(['spec', 'source', 'volumeHandle'], message);
  }

  const backup = recordName(spec.volumeSnapshotRef.name, spec.volumeSnapshotRef.namespace);
  const converted = { metadata: { name: backup, labels: metadata.labels }, spec: { snapshotId } };
  const reading = readConverted('Backup', converted, contentOrigins(document));
  if (reading.manifest && spec.deletionPolicy?.toLowerCase() === 'delete') {
    const message =
      `Ignored: we never delete ${snapshotId}, because we did not take it. A cluster that still has this object ` +
      'can delete the snapshot, so set deletionPolicy to Retain there.';
    reading.warnings.push({ path: ['spec', 'deletionPolicy'], message });
  }
  const isDynamic = spec.source.volumeHandle !== undefined;
  return {
    ...reading,
    binding: { is: 'content', backup, content: metadata.name, isDynamic, snapshot: spec.volumeSnapshotRef.name },
  };
}

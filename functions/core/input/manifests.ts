// This folder parses what people send: manifests, Kubernetes objects and API requests. Start at `documents.ts` for the
// first two, and at `request.ts` for requests.
//
// The manifests have their own registry here, apart from `registry/kinds.ts`, so that the CLI and the constructs can
// check a manifest without loading a planner.

import type { ManifestRules } from '../api/schemas/manifest.js';
import type { Kind } from '../api/spec.js';
import { BACKUP_MANIFEST } from '../kinds/backup/manifest.js';
import { BACKUP_POLICY_MANIFEST } from '../kinds/backup-policy/manifest.js';
import { POOL_MANIFEST } from '../kinds/pool/manifest.js';
import { SWEEP_POLICY_MANIFEST } from '../kinds/sweep-policy/manifest.js';
import { VOLUME_MANIFEST } from '../kinds/volume/manifest.js';
import { VOLUME_SET_MANIFEST } from '../kinds/volume-set/manifest.js';

export const MANIFESTS: { [K in Kind]: ManifestRules<K> } = {
  Volume: VOLUME_MANIFEST,
  Pool: POOL_MANIFEST,
  VolumeSet: VOLUME_SET_MANIFEST,
  SweepPolicy: SWEEP_POLICY_MANIFEST,
  BackupPolicy: BACKUP_POLICY_MANIFEST,
  Backup: BACKUP_MANIFEST,
};

export const DECLARED_KINDS = Object.keys(MANIFESTS) as [Kind, ...Kind[]];

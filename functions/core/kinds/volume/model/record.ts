import type { Reason } from '../../../api/reasons.js';
import type { Protection, VolumeDefaults, VolumeSpec } from '../../../api/spec.js';
import type { VolumeStatusView } from '../../../api/views.js';
import type { Consent, Disk } from '../../../disk/record.js';
import type { Features } from '../../../ebs/seen.js';
import type { Performance } from '../../../ebs/types.js';
import type { CreateRequest } from '../../../reconcile/actions.js';
import type { BaseRecord } from '../../../reconcile/record.js';
import type { Charge } from '../../../reconcile/records.js';
import type { Instant } from '../../../util/time.js';
import type { Counterpart } from '../../deletion/record.js';
import type { Migration } from './migration.js';

export interface Create {
  request: CreateRequest;
  /** The KMS key of the request's snapshot. EC2 needs that key too, even if the request names another. */
  snapshotKeyId?: string;
  generation: number;
  firstSentAt: Instant;
  /** Set once a call may have made a volume. If it did, reads show it by then. */
  visibleBy?: Instant;
  answer?: { volumeId: string; at: Instant };
}

export interface HostChoice {
  instanceId: string;
  /** The attach target that it was chosen for. */
  target: string;
  since: Instant;
  missingSince?: Instant;
}

export interface Leaving {
  /** `release` removes our tags, and neither detaches nor deletes. */
  mode: 'delete' | 'release';
  at: Instant;
  untagged?: true;
  untagDoubtUntil?: Instant;
  /** When we last asked EC2 to tag the last snapshot of a lost, retained volume `keep`. */
  taggedKeepAt?: Instant;
}

/** How fast the filesystem fills, in GiB of volume that its bytes or its inodes take up. */
export interface Fill {
  at: Instant;
  usedGiB: number;
  recentGiBPerHour: number;
  steadyGiBPerHour: number;
  warnedAt?: Instant;
}

export interface Volume extends BaseRecord<'Volume'> {
  spec: VolumeSpec;
  /** The pool's defaults and zones, as they were when the record was made. */
  defaults?: VolumeDefaults;
  zones?: string[];
  /** A restore: what to create, whatever the spec names as its source. */
  restoreFrom?: { snapshotId: string; zone: string; performance: Performance; kmsKeyId?: string };
  paused?: true;

  attempts: number;
  create?: Create;
  /** EC2's own words, from an event, on why a create or an attach failed. */
  failureCause?: string;
  disk?: Disk;
  lost?: true;
  host?: HostChoice;
  consent?: Consent;

  charges: Charge[];
  /** What does not fit in a pool yet. */
  wanted?: { pool: string; sizeGiB: number };
  /** From `grow` and `autoGrow`: sizes that hold whatever the spec says, in rising order. */
  growths?: { toGiB: number; pool?: string }[];
  /** The latest requests by a delta, so that a repeat counts once. */
  requests?: { id: string; sizeGiB: number }[];
  /** EC2 refused this generation's modification for good. */
  refusal?: { generation: number; message: string };
  /** The declared size that a shrink went below. It is ignored until it changes. */
  shrunkFrom?: string;
  fill?: Fill;
  fillWarning?: string;

  /** It has been `Ready` or mounted, so it may hold data and is never rolled back. */
  served?: true;
  /** We have mounted this volume, or one that it replaced, so its services must not run without it (R23). */
  everMounted?: true;
  /** Time spent backing off after errors, which is all that counts toward `giveUpAfter` (R17). */
  erroredMs?: number;
  failure?: { reason: Reason; message: string; restart?: true };
  leaving?: Leaving;
  /** The volume that we handed to a disposal. The name stays taken until it is gone. */
  disposing?: string;

  migration?: Migration;
  lastMigration?: VolumeStatusView['lastMigration'];
  /** This record only builds a successor for the named volume's migration. The API does not list it. */
  successorOf?: string;
  /** On the successor of a migration that did not switch: the original, which must exist before the copy goes. */
  counterpart?: Counterpart;
  /** The last move that did not switch. Its snapshots stay for a while, since its messages advised them. */
  unswitchedMove?: { snapshotsId: string; endedAt: Instant };
  /** On a successor or a restore: the features of the volume that it stands in for. */
  features?: Features;
  /** The set writes `spec` and `host`. A parked member is beyond `replicas`, or its template is gone. */
  member?: { set: string; ordinal: number; parked?: true; adoption?: Adoption };
}

/** What a volume brought with it into a set, and keeps in spite of the set's template (R19). */
export interface Adoption {
  own: Protection & Pick<VolumeSpec, 'fromSnapshot'>;
  /** The template's protection when the set last looked, so that a person's edit of it can be recognised. */
  template: Protection;
}

declare module '../../../reconcile/records.js' {
  interface Records {
    Volume: Volume;
  }
}

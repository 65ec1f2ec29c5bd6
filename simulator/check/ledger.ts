import type { ApiRequest } from '../../functions/core/api/operations.js';
import type { VolumeSpec } from '../../functions/core/api/spec.js';
import type { SweepPolicySpec } from '../../functions/core/kinds/sweep-policy/spec.js';
import type { Instant } from '../../functions/core/util/time.js';
import type { Attachment } from '../../sandbox/model/records.js';
import type { Volume } from '../stored.js';

export interface Protection {
  isProtected: boolean;
  isRetained: boolean;
  /** The `keepSnapshotFor` that someone gave, or 0. */
  keepMs: number;
}

/** What people have said about the fate of one record's data. */
export interface Wish extends Protection {
  /** When its `ttl` ends. */
  expiresAt?: Instant;
  endsWithHost?: boolean;
  isImported?: boolean;
  /** Its pool's, when the record was made. */
  defaults?: VolumeSpec;
}

/** What a record's spec and host were when we first saw its mount in place there. */
export interface Served {
  instanceId: string;
  terms: Pick<VolumeSpec, 'attach' | 'mount'>;
}

/** What the checker remembers of one EC2 volume. */
export interface History {
  /** The record that held it last, as it then stood. Only its name, uid and declared spec count as evidence. */
  holder?: Volume;
  /** What people wished for its data while a record last held it. */
  wish?: Wish;
  /** Of the records that have held it. */
  names: Set<string>;
  /** A person, or a policy of theirs, has given it to us. */
  isEntrusted?: boolean;
  isReleased?: boolean;
  /** Its record failed, or was a successor. */
  wasGivenUp?: boolean;
  /** The most that anyone has asked for, or given it. */
  ceilingGiB: number;
  /** A person was told that it was `Ready`. */
  wasReady?: boolean;
  /** We mounted it for its record, so programs may have used it. */
  wasMounted?: boolean;
  wasTrashed?: boolean;
  /** What the record that made it said of snapshots as it went to the trash. A later edit is about another volume. */
  makersKeepMs?: number;
  /** We have deleted it from the state `error`. */
  wasStillborn?: boolean;
  /** From the Recycle Bin. */
  isBack?: boolean;
  /** Its create took longer than the settling time to land. */
  cameLate?: boolean;
  /** Why it may stay with our tags and no record. */
  keptBecause?: string;
  changedHandsAt?: Instant;
  destroy?: { notBefore: Instant; keepMs: number };
  /** The terms of a delete that was under way when a person named others, and by when it was sent. */
  overtaken?: { sentBy: Instant; keepMs: number };
  replaced?: { at: Instant; by: string; keepMs: number };
  /** Once we have deleted it: what a snapshot has to hold, and for how long. */
  promised?: { writes: readonly string[]; until: Instant };
  /** A person's leave to undo the attachments that existed by then. */
  mayDetachUpTo?: Instant;
  mayForce?: boolean;
  /** A person has agreed to a format, and it has not happened yet. */
  mayFormat?: boolean;
  /** We have stored that we know of someone else's attachments up to this time. */
  noticedUpTo?: Instant;
  modifiedByOthersAt?: Instant;
}

/** What people asked for, and what their programs wrote. */
export class Ledger {
  readonly histories = new Map<string, History>();
  /** By snapshot: when we last moved its expiry while a record needed it. */
  readonly snapshotHeldAt = new Map<string, Instant>();
  /** By record uid. */
  wishes = new Map<string, Wish>();
  /** By pool: every version of its defaults that a person has applied. */
  readonly poolDefaults = new Map<string, VolumeSpec[]>();
  /** By `UID GENERATION`: since when a record has had that spec. */
  readonly askedAt = new Map<string, Instant>();
  /** By record uid: the services that have run on its data. */
  readonly servicesFed = new Map<string, Set<string>>();
  /** The uids of records that a person has asked to delete. */
  readonly doomed = new Set<string>();
  readonly released = new Set<string>();
  /** The uids of records whose delete or release was a request, and not the end of a `ttl` or a host. */
  readonly toldToGo = new Set<string>();
  /** By name: when a record last went. */
  readonly removedAt = new Map<string, Instant>();
  /** By record uid: when a set took the record in. */
  readonly adoptedAt = new Map<string, Instant>();
  /** By record uid: the operation that asked for its migration. */
  readonly migrations = new Map<string, string>();
  /** The uids of records for which a `restore --undo` is being stored. */
  readonly undone = new Set<string>();
  /** By record uid: the writes that its restore has to bring back. */
  readonly restores = new Map<string, { snapshotId: string; writes: readonly string[]; at: Instant }>();
  /** By record uid: the most that it may grow its volume to. */
  readonly ceilingsGiB = new Map<string, number>();
  /** By uid, each record as it last stood. */
  readonly records = new Map<string, Volume>();
  readonly setDeletes = new Map<string, ApiRequest & { op: 'delete' }>();
  /** By policy: when it moved a volume to the trash. */
  readonly swept = new Map<string, Instant[]>();
  /** The ids of the volumes that someone else has taken our tag off. */
  readonly untagged = new Set<string>();
  /** The uids of records that went without their volume, even one that had yet to appear. */
  readonly keptUids = new Set<string>();
  /** By name. Consent to force a volume off its host covers the successor that its shrink has there. */
  readonly forcedSuccessors = new Set<string>();
  /** By record uid, for the volume that it has or comes to have. */
  readonly consents = new Map<string, { detachUpTo?: Instant; force?: boolean }>();
  readonly policies = new Map<string, { spec: SweepPolicySpec; since: Instant; until: Instant }[]>();
  /** By record uid: the size that an acknowledged `grow` promised. */
  readonly promisedGiB = new Map<string, number>();
  readonly countedRequests = new Set<string>();
  /** As `INSTANCE SERVICE`: the services that have crashed. */
  readonly killed = new Set<string>();
  readonly damagedPools = new Set<string>();
  /** By write id. */
  readonly writtenThrough = new Map<string, Attachment>();
  /** By `ID KEY`: when a tag was last set or removed. */
  readonly retaggedAt = new Map<string, Instant>();
  /** By record uid. */
  readonly served = new Map<string, Served>();
  /** By instance id. */
  readonly startedAt = new Map<string, Instant>();
  readonly stoppedAt = new Map<string, Instant>();
  /** By record uid, the volumes that its creates made. */
  readonly made = new Map<string, string[]>();
  tableChangedAt = -Infinity;
  /** How much of the model's journal has been checked. */
  journalRead = 0;
  /** Set while nothing may change. */
  convergedAt?: Instant;

  of(volumeId: string): History {
    let history = this.histories.get(volumeId);
    if (!history) {
      history = { names: new Set(), ceilingGiB: 0 };
      this.histories.set(volumeId, history);
    }
    return history;
  }

  policyChanged(name: string, spec: SweepPolicySpec | undefined, now: Instant): void {
    const versions = this.policies.get(name) ?? [];
    for (const version of versions) version.until = Math.min(version.until, now);
    if (!spec) this.swept.delete(name);
    this.policies.set(name, spec ? [...versions, { spec, since: now, until: Infinity }] : versions);
  }
}

import type { ApiRequest } from '../../functions/core/api.js';
import { toMs } from '../../functions/core/duration.js';
import { successorName } from '../../functions/core/migration/successor.js';
import type { Volume } from '../../functions/core/records/volume.js';
import { DEFAULTS, type SweepPolicySpec } from '../../functions/core/spec.js';
import type { Instant } from '../../functions/core/time.js';
import type { Attachment } from '../../sandbox/model/records.js';
import type { Stored } from '../faults/landing.js';
import type { Stage } from '../stage.js';

/** What the checker remembers of one EC2 volume. */
export interface History {
  /** The record that held it last, as it then stood. Only its name, uid and declared spec count as evidence. */
  holder?: Volume;
  /** A person was told that it was `Ready`. */
  wasReady?: boolean;
  wasTrashed?: boolean;
  /** Its create took longer than the settling time to land. */
  cameLate?: boolean;
  /** Why it may stay with our tags and no record. */
  keptBecause?: string;
  changedHandsAt?: Instant;
  destroy?: { notBefore: Instant; keepMs: number };
  replaced?: { at: Instant; by: string; keepMs: number };
  /** Once we have deleted it: what a snapshot has to hold, and for how long. */
  promised?: { writes: readonly string[]; until: Instant };
  /** A person's leave to undo the attachments that existed by then. */
  mayDetachUpTo?: Instant;
  mayForce?: boolean;
  /** We have stored that we know of someone else's attachments up to this time. */
  noticedUpTo?: Instant;
  modifiedByOthersAt?: Instant;
}

/**
 * What people asked for, and what their programs wrote. A request counts from the moment that its function stores
 * anything for it, since the answer may never arrive. What it permits is taken from the request, not from the record.
 */
export class Ledger {
  private readonly histories = new Map<string, History>();
  /** The uids of records that a person has asked to delete. */
  readonly doomed = new Set<string>();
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
  /** By write id. */
  readonly writtenThrough = new Map<string, Attachment>();
  /** By `ID KEY`: when a tag was last set or removed. */
  readonly retaggedAt = new Map<string, Instant>();
  /** By instance id. */
  readonly startedAt = new Map<string, Instant>();
  /** By record uid, the volumes that its creates made. */
  readonly made = new Map<string, string[]>();
  tableChangedAt = -Infinity;
  /** How much of the model's journal has been checked. */
  journalRead = 0;
  /** Set while nothing may change. */
  isConverged = false;

  constructor(private readonly stage: Stage) {}

  of(volumeId: string): History {
    let history = this.histories.get(volumeId);
    if (!history) {
      history = {};
      this.histories.set(volumeId, history);
    }
    return history;
  }

  /** R15: whatever was asked of the old table has to be asked again. */
  tableChanged(): void {
    const { stage } = this;
    this.tableChangedAt = stage.now;
    this.doomed.clear();
    this.promisedGiB.clear();
    this.countedRequests.clear();
    for (const { id } of stage.cloud.ec2.volumes()) this.of(id).keptBecause = 'the table changed';
    for (const history of this.histories.values()) history.destroy = undefined;
    for (const record of stage.records('Volume')) if (record.disk) this.of(record.disk.volumeId).holder = record;
    for (const name of this.policies.keys()) this.policyChanged(name, undefined);
    for (const { name, spec } of stage.records('SweepPolicy')) this.policyChanged(name, spec);
  }

  requestStored(request: ApiRequest, { before, after }: Stored): void {
    const record = after ?? before;
    if (record?.kind === 'SweepPolicy') this.policyChanged(record.name, after && record.spec);
    if (record?.kind === 'Disposal')
      this.disposalAsked(request, record.name, before === undefined, after !== undefined);
    if (record?.kind === 'Volume') this.volumeAsked(request, record);
    if (record?.kind === 'VolumeSet' && request.op === 'delete') this.setDeletes.set(record.name, request);
  }

  private readonly setDeletes = new Map<string, ApiRequest & { op: 'delete' }>();

  /** A member takes on the terms of its set's delete as it leaves the set. */
  leftSet(volume: Volume, set: string): void {
    const request = this.setDeletes.get(set);
    if (!request) return;
    this.consent(volume, request.detach, request.force);
    if (request.volumes) this.doomed.add(volume.uid);
  }

  private volumeAsked(request: ApiRequest, volume: Volume): void {
    const { uid, spec } = volume;
    if (request.op === 'delete') {
      if (!spec.protected) this.doomed.add(uid);
      this.consent(volume, request.detach, request.force);
    }
    if (request.op === 'detach') this.consent(volume, true, request.force);
    if (request.op === 'restore' || request.op === 'release') this.doomed.delete(uid);
    if (request.op === 'shrink') this.promisedGiB.delete(uid);
  }

  private disposalAsked(request: ApiRequest, volumeId: string, isNew: boolean, stays: boolean): void {
    const history = this.of(volumeId);
    if (request.op === 'restore' && !stays) {
      Object.assign(history, { destroy: undefined, replaced: undefined, keptBecause: 'it was restored' });
    }
    if (request.op !== 'destroy') return;
    const { now } = this.stage;
    const stored = this.stage.record('Disposal', volumeId);
    // Asking again for what is in the trash keeps the terms that it has, but for a new grace period.
    const keepMs = isNew ? toMs(request.keepSnapshotFor ?? DEFAULTS.keepSnapshotFor) : (stored?.keepSnapshotMs ?? 0);
    const notBefore = request.grace ? now + toMs(request.grace) : isNew ? now : (history.destroy?.notBefore ?? now);
    history.destroy = { notBefore, keepMs };
    if (request.detach) history.mayDetachUpTo = now;
  }

  private consent(volume: Volume, detach?: boolean, force?: boolean): void {
    const { uid, migration } = volume;
    if (force && migration) this.forcedSuccessors.add(successorName(volume, migration));
    const old = this.consents.get(uid);
    this.consents.set(uid, { detachUpTo: detach ? this.stage.now : old?.detachUpTo, force: force || old?.force });
  }

  private policyChanged(name: string, spec: SweepPolicySpec | undefined): void {
    const { now } = this.stage;
    const versions = this.policies.get(name) ?? [];
    for (const version of versions) version.until = Math.min(version.until, now);
    this.policies.set(name, spec ? [...versions, { spec, since: now, until: Infinity }] : versions);
  }
}

import type { Tags } from '../ebs/types.js';
import type { Problem } from './errors.js';
import type { Kind, Manifest } from './spec.js';
import type { TrashView, View } from './views.js';

export const functionNameOf = (deployment: string, role: string): string => `ebs-reconciler-${deployment}-${role}`;
export const apiFunctionName = (deployment: string): string => functionNameOf(deployment, 'api');

/** Names, ids or documents in one request. The client splits longer lists. */
export const MAX_BATCH = 1000;
export const MAX_DOCUMENTS = 10_000;

export interface Applied {
  kind: Kind;
  name: string;
  change: 'created' | 'configured' | 'unchanged';
  uid?: string;
  generation?: number;
  /** The declared size, in whole GiB. */
  sizeGiB?: number;
  /** On a dry run: what is stored, and what would be. */
  before?: Manifest;
  after?: Manifest;
}

export interface Deleted {
  kind: Kind;
  name: string;
  change: 'deleting' | 'deleted' | 'absent' | 'refused';
  message?: string;
}

export interface Destroyed {
  volumeId: string;
  /** `accepted` on a dry run means that it would be, once handed over. */
  change: 'accepted' | 'absent' | 'refused';
  message: string;
  sizeGiB?: number;
  monthlyUsd?: number;
}

export interface InventoryEntry {
  volumeId: string;
  owner?: { kind: 'Volume' | 'Trash'; name: string };
  unattachedSince?: string;
}

export interface DeploymentStatus {
  deployment: string;
  version: string;
  formatVersion: number;
  /** The ARNs of the customer-managed KMS keys that the stack allows. Left out if there are too many to list. */
  kmsKeys?: string[];
  paused?: { since: string; cause: 'Requested' | 'TableChanged' };
  lastAudit?: {
    at: string;
    volumes: number;
    stuck: number;
    lost: number;
    unclaimed: number;
    unclaimedIds: string[];
    /** The first hundred stuck records as `KIND/NAME`, if there are any. Damaged rows are among them. */
    stuckRecords?: string[];
    /** The first hundred volumes that EC2 listed without a field that we need, if there are any. */
    skippedVolumeIds?: string[];
  };
}

export interface Page<T> {
  items: T[];
  /** Pass it back for the next page. A page can be empty and still have one. */
  nextToken?: string;
}

interface Migrating {
  volume: View<'Volume'>;
  message: string;
}

type Op<Request, Result> = { request: Request; result: Result };

/** Each operation's request, less its `op`, and its result. */
export interface Operations {
  /** `zone` is for new volumes that name none. Documents may be Kubernetes claims and classes. */
  apply: Op<{ documents: unknown[]; zone?: string; dryRun?: boolean }, { items: Applied[]; warnings: Problem[] }>;
  /** With no `name`, it is `list`. */
  get: Op<{ kind: Kind | 'Trash'; name: string }, View | TrashView>;
  /** With `names`, those of them that exist. */
  list: Op<
    { kind: Kind | 'Trash'; names?: string[]; labels?: Tags; limit?: number; nextToken?: string },
    Page<View | TrashView>
  >;
  /** `volumes` makes a set take its volumes with it. Repeating a delete adds consents, and confirms it (R15). */
  delete: Op<{ kind: Kind; name: string; uid?: string; detach?: boolean; force?: boolean; volumes?: boolean }, Deleted>;
  /** One name's refusal does not stop the others. */
  deleteMany: Op<
    { kind: Kind; names: string[]; detach?: boolean; force?: boolean; volumes?: boolean },
    { items: Deleted[] }
  >;
  /** Removes a damaged row, and changes nothing in EC2. Unlike `delete`, it takes trash entries and hidden records. */
  forget: Op<{ kind: Kind | 'Trash'; name: string }, { message: string }>;
  attach: Op<{ name: string; instance: string }, View<'Volume'>>;
  detach: Op<{ name: string; force?: boolean }, View<'Volume'>>;
  grow: Op<
    { name: string; by?: string; to?: string; from?: string; requestId?: string },
    { volume: View<'Volume'>; sizeGiB: number; appliesAt?: string; message: string }
  >;
  shrink: Op<
    { name: string; by?: string; to?: string; requestId?: string; dryRun?: boolean },
    Migrating & { fromGiB: number; sizeGiB: number; freedGiB: number; monthlySavingUsd: number; services: string[] }
  >;
  move: Op<{ name: string; zone: string; dryRun?: boolean }, Migrating>;
  /** Cancels a shrink, move or restore that has not switched yet. */
  cancel: Op<{ name: string }, Migrating>;
  retry: Op<{ name: string }, View<'Volume'>>;
  /** Consents, once, to formatting a volume that reads `NoFilesystem`. `volumeId` must be the record's volume. */
  format: Op<{ name: string; volumeId: string }, View<'Volume'>>;
  /** `name` may be a volume id: one that a record holds, or an unclaimed one. */
  release: Op<{ name: string }, { name?: string; volumeId?: string; message: string }>;
  /** The caller hands foreign volumes over first, by tagging those that a dry run accepts. */
  destroy: Op<
    { volumeIds: string[]; grace?: string; keepSnapshotFor?: string; detach?: boolean; dryRun?: boolean },
    { items: Destroyed[] }
  >;
  /** `name` may be a volume id. `volume` is absent when a cancelled disposal leaves its volume unclaimed. */
  restore: Op<
    {
      name: string;
      snapshot?: string;
      zone?: string;
      as?: string;
      /** Switches back to the volume that a restore replaced. */
      undo?: boolean;
      /** Consent to put another volume's snapshot in the place of a protected volume. */
      confirm?: boolean;
      dryRun?: boolean;
    },
    {
      volume?: View<'Volume'>;
      message: string;
      /** The id of the live volume that goes out of service. */
      replaces?: string;
      warnings?: string[];
      /** On a dry run: the request would be refused without `confirm`. */
      needsConfirm?: boolean;
    }
  >;
  /** One volume, or the whole deployment. */
  pause: Op<{ name?: string }, { message: string }>;
  resume: Op<{ name?: string }, { message: string }>;
  /** Who owns volumes, and since when we have seen unowned ones unattached: all that we know of, or `volumeIds`. */
  inventory: Op<{ volumeIds?: string[]; nextToken?: string }, Page<InventoryEntry>>;
  status: Op<Record<never, never>, DeploymentStatus>;
}

export type OperationName = keyof Operations;
export type RequestOf<Name extends OperationName> = Operations[Name]['request'];
export type ResultOf<Name extends OperationName> = Operations[Name]['result'];
export type ApiRequest = { [Name in OperationName]: { op: Name } & RequestOf<Name> }[OperationName];

import type { EventDetail } from '../api/events.js';
import type { Features, SeenVolume } from '../ebs/seen.js';
import { type Performance, performanceOf } from '../ebs/types.js';
import type { FilesystemUse, HostRequest } from '../host/protocol.js';
import type { Instant } from '../util/time.js';

/** An attach that we attempted, or someone else's that a person let us undo (R10). */
export interface Attach {
  instanceId: string;
  device: string;
  /** When we last asked for it, or when EC2 says that someone else's was made. */
  at: Instant;
  /** An attach call had no answer and may land until then (R9). */
  doubtUntil?: Instant;
  /** Reads stopped showing it, though we had not detached it. */
  absentSince?: Instant;
  /** When we set out to undo it. `forceDetachAfter` counts from here. */
  releasingSince?: Instant;
  /** `acceptedAt` is when EC2 was first known to have taken a DetachVolume. Until then, every call went unanswered. */
  detach?: { firstAt: Instant; at: Instant; force: boolean; doubtUntil?: Instant; acceptedAt?: Instant };
  /** When we first took it to be undone. It stays on record, so that a stale read does not make it look foreign. */
  goneAt?: Instant;
  /** Its absence is more than a read that might predate the attach. */
  certain?: true;
  /** It never finished attaching, so it is being undone and its device name avoided. */
  stuck?: true;
}

/** From the moment that a mount may have happened, until an unmount is known to have. */
export interface Mount {
  instanceId: string;
  device: string;
  path: string;
  /** Where the host last confirmed it, while a change of `path` is unconfirmed. A refused change leaves it there. */
  earlierPath?: string;
  /** All that the host may have been told of, since an unmount stops them. */
  services?: string[];
  /** The request that the host last confirmed. It ran no earlier than `askedAt`. */
  confirmed?: {
    request: string;
    at: Instant;
    askedAt?: Instant;
    /** The services that the latest check of this mount found not running. */
    deadServices?: string[];
  };
}

export interface Command {
  id: string;
  instanceId: string;
  request: HostRequest;
  sentAt: Instant;
  deadline: Instant;
}

export interface Modify {
  change: Partial<Performance>;
  at: Instant;
  /** Reads may show the volume as it was until then. */
  visibleBy: Instant;
  state: 'inDoubt' | 'accepted' | 'applied';
}

/** All that we know of one EC2 volume. It passes whole between a record and a disposal. */
export interface Disk {
  volumeId: string;
  /** `found` carries the record's uid, but no create that we remember made it. It may hold anything. */
  origin: 'created' | 'found' | 'imported';
  boundAt: Instant;
  zone: string;
  encrypted: boolean;
  kmsKeyId?: string;
  performance: Performance;
  features?: Features;
  missingSince?: Instant;

  attaches: Attach[];
  /** Device names that a host refused or hung on, as `INSTANCE:DEVICE`. */
  badDevices?: string[];
  /** Where it was last seen attached, by anyone. */
  attachedTo?: { instanceId?: string; device?: string };
  /** When the newest attachment that was not ours began. */
  foreignAttachAt?: Instant;

  /**
   * We made it empty, and have never heard that it was mounted. `maybeMounted`: it left a host that never said how a
   * mount command ended. `exposed`: someone could have written to the raw device.
   */
  blank?: 'untouched' | 'maybeMounted' | 'exposed';
  /** When a person agreed that we format it, though we cannot tell that it is empty. The first mount uses that up. */
  formatConsentAt?: Instant;
  mount?: Mount;
  /** The change of table after which we last allowed for a mount that the table had forgotten. */
  mountDoubtedFor?: Instant;
  /** It no longer serves these, and may have stopped them. The other volumes that list them have yet to be told. */
  stopped?: { instanceId: string; services: string[] };
  /** Another volume may have stopped one of its services since its last mount command was sent. */
  servicesStopped?: true;
  /** It was mounted, though a service did not start. Or a host that refused the mount keeps the services stopped for it. */
  mayHaveServed?: true;
  /** How many mount commands were sent and not heard to be refused. Any of them may have put it in service. */
  possibleMounts?: number;
  command?: Command;
  lastSequence?: number;
  /** It was detached by force, so its filesystem must be checked. */
  needsCheck?: true;
  /** The volume size that the filesystem has been grown to, or that we leave it alone at. */
  filesystemGiB?: number;
  filesystem?: FilesystemUse & { sampledAt: Instant };
  /** Why we cannot grow the filesystem. */
  unsupportedLayout?: string;

  modify?: Modify;
  /** When the modifications of the last day began (R11). EC2 shows only the latest. */
  modifications: Instant[];
  budgetBackAt?: Instant;

  /** The tags that we set, so that we remove only our own. */
  tagKeys: string[];
  tagged?: { tags: string; at: Instant };
  /** Until then, a CreateTags that got no answer may land. */
  tagDoubtUntil?: Instant;
}

export function newDisk(volume: SeenVolume, origin: Disk['origin'], now: Instant): Disk {
  return {
    volumeId: volume.id,
    origin,
    boundAt: now,
    zone: volume.zone,
    encrypted: volume.encrypted,
    kmsKeyId: volume.kmsKeyId,
    performance: performanceOf(volume),
    features: volume.features,
    attaches: [],
    modifications: [],
    tagKeys: [],
  };
}

/** A person's leave to undo the attachments that exist at `at`, whoever made them. */
export interface Consent {
  at: Instant;
  foreign?: true;
  force?: true;
}

/** Asking again without a flag keeps what was agreed before, but does not stretch it to newer attachments. */
export function withConsent(
  old: Consent | undefined,
  asked: { foreign?: boolean; force?: boolean },
  now: Instant,
): Consent | undefined {
  if (!asked.foreign && !asked.force) return old;
  return { at: now, foreign: asked.foreign || undefined, force: asked.force || undefined };
}

/** What our events say about a volume. */
export const eventPlace = (disk: Disk | undefined): EventDetail => ({
  volumeId: disk?.volumeId,
  sizeGiB: disk?.performance.sizeGiB,
  instanceId: disk?.attachedTo?.instanceId,
});

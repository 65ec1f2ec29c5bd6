import { act, type Decision, done, remove, runSteps, type Step, update, wait, within } from '../decision.js';
import { isGoing, isHandedOver, liveVolume, planLook, presentVolume } from '../disk/look.js';
import { planRelease } from '../disk/release.js';
import { planQuiet, planSnapshot, voided } from '../disk/snapshot.js';
import { equal } from '../equal.js';
import { isKept, selects } from '../fleet/sweep-state.js';
import { hasRoomFor, MAX_TAGS } from '../migration/tags.js';
import { announced } from '../records/base.js';
import { completedSnapshotId, type Disposal } from '../records/disposal.js';
import { hasTag, isPlainTag, TAG } from '../tags.js';
import { DAY, type Instant, MINUTE, SETTLING_MS, toIso } from '../time.js';
import { handOverMessage } from '../volume/presence.js';
import type { Observed } from '../world.js';
import { asFlag, beforeDestroy, keepAdvice } from './advice.js';
import { planExpiry, trashMs } from './expiry.js';
import { planLastCopy } from './last-copy.js';

/** After a pause this long, an attachment could have come and gone unseen since the snapshot. */
const BLIND_MS = 30 * MINUTE;

const commandFor = ({ cause, former, name }: Disposal): string =>
  cause === 'delete' && former ? `ebsctl delete ${former.name}` : `ebsctl destroy ${name}`;

function gone(disposal: Disposal, now: Instant): Decision<Disposal> {
  if (disposal.retain) return remove();
  const { name: volumeId, former, snapshots } = disposal;
  const snapshotId = completedSnapshotId(snapshots);
  const next = { ...disposal, deletedAt: now, expiresAt: now + trashMs(disposal), charges: [] };
  const detail = { name: former?.name, uid: former?.uid, volumeId, snapshotId, reason: disposal.cause };
  const message = disposal.deleteIntendedAt
    ? `Deleted ${volumeId}.`
    : `${volumeId} is gone, though we did not delete it.`;
  return update(announced(next, { type: 'Volume Deleted', at: now, detail }), { note: { reason: 'Deleted', message } });
}

const planGone: Step<Disposal> = (disposal, seen, now) => {
  const { deleteAcceptedAt, deleteIntendedAt, disk } = disposal;
  const volume = seen.volume(disk.volumeId);
  // One miss is enough once EC2 has taken our delete, or if no read can be older than the volume.
  const expected =
    deleteAcceptedAt !== undefined || (deleteIntendedAt !== undefined && now >= disk.boundAt + SETTLING_MS);
  if (expected && (!volume || volume.state === 'deleted')) return gone(disposal, now);
  if (deleteAcceptedAt === undefined && deleteIntendedAt !== undefined && volume && isGoing(volume)) {
    return update({ ...disposal, deleteAcceptedAt: now });
  }
  if (deleteAcceptedAt !== undefined) {
    const back = volume && !isGoing(volume) && now >= deleteAcceptedAt + SETTLING_MS;
    if (!back) return wait('Deleting', `EC2 is deleting ${disk.volumeId}.`);
    return update({ ...disposal, deleteAcceptedAt: undefined, snapshots: voided(disposal.snapshots) });
  }
  const look = within(planLook(disk, seen, now), (next) => ({ ...disposal, disk: next }));
  return look.type === 'done' && !liveVolume(disk.volumeId, seen) ? gone(disposal, now) : look;
};

/** R6: the snapshot stands for the volume only while we have watched it stay detached. */
const planWatch: Step<Disposal> = (disposal, seen, now) => {
  const volume = presentVolume(disposal.disk, seen);
  const tags = Object.fromEntries(Object.entries(volume.tags).filter(([key]) => isPlainTag(key)));
  if (!equal(tags, disposal.tags)) return update({ ...disposal, tags });

  const { current } = disposal.snapshots;
  if (!current) return done();
  const lookedAt = Math.max(disposal.lookedAt ?? 0, current.requestedAt);
  // R6: an attachment in a read voids the snapshot. Mutation: use false.
  const isAttached = volume.attachments.length > 0 || volume.state === 'in-use';
  if (
    isAttached ||
    // R6: a long gap between looks voids the snapshot. Mutation: drop.
    now > lookedAt + BLIND_MS ||
    hasTag(volume.tags, TAG.keep)
  ) {
    const note = {
      reason: 'SnapshotVoided',
      message: 'The volume may have been written to, so the snapshot no longer counts.',
    };
    return update({ ...disposal, snapshots: voided(disposal.snapshots) }, { note });
  }
  return now > lookedAt + MINUTE ? update({ ...disposal, lookedAt: now }) : done();
};

/** A sweep has only a policy's word, so any sign that someone wants the volume ends it. */
const planSweepStands: Step<Disposal> = (disposal, seen) => {
  const { sweep, disk, deleteIntendedAt } = disposal;
  if (!sweep) return done();
  const policy = seen.record('SweepPolicy', sweep.policy);
  const volume = presentVolume(disk, seen);
  const wanted =
    volume.attachments.length > 0 ||
    disk.foreignAttachAt !== undefined ||
    isKept(volume) ||
    hasTag(volume.tags, TAG.replacedBy) ||
    policy?.uid !== sweep.uid ||
    policy.generation !== sweep.generation ||
    !selects(policy.spec.selector, volume, seen.settings.deployment);
  if (!wanted) return done();
  if (deleteIntendedAt === undefined) return remove();
  return wait(
    'NeedsConfirmation',
    `The sweep of ${volume.id} stopped after its delete was first tried. To go on, ${beforeDestroy(disposal, seen)}run: ebsctl destroy ${volume.id}`,
  );
};

const planAllowed: Step<Disposal> = (disposal, seen, now) => {
  const volume = presentVolume(disposal.disk, seen);
  // R15: an older disposal needs confirming. Mutation: never.
  if (disposal.confirmedAt < seen.tableChangedAt) {
    // What was asked for a retained volume is only a detach, so that command would do more than go on.
    const aim = disposal.retain ? 'To delete the volume, which was to be kept' : 'To go on';
    const remedy = `${aim}, ${beforeDestroy(disposal, seen)}run: ${commandFor(disposal)}. ${keepAdvice(disposal, seen)}`;
    return wait('NeedsConfirmation', `This was asked for before the table was restored or adopted. ${remedy}`, {
      until: now + DAY,
    });
  }
  if (isHandedOver(volume, seen)) return done();
  return wait(now < disposal.createdAt + MINUTE ? 'Settling' : 'NeedsHandOver', handOverMessage(volume.id, seen));
};

const planNotPaused: Step<Disposal> = ({ former }, seen) => {
  const record = former && seen.record('Volume', former.name);
  return record?.paused && record.uid === former?.uid
    ? wait('Paused', `To go on, run: ebsctl resume ${record.name}`)
    : done();
};

/** So that nobody mistakes it for the volume in service, should the table be lost. */
const planMarkReplaced: Step<Disposal> = ({ replacedBy, name, disk }, seen) =>
  replacedBy && !replacedBy.tagged && hasRoomFor(presentVolume(disk, seen).tags, TAG.replacedBy)
    ? act({ type: 'CreateTags', resourceId: name, tags: { [TAG.replacedBy]: replacedBy.volumeId } })
    : done();

const planDetached: Step<Disposal> = (disposal, seen, now) => {
  const command = commandFor(disposal);
  // That tag stops the delete, as a later step says, so whoever has attached the volume may keep it.
  const hasKeepTag = hasTag(presentVolume(disposal.disk, seen).tags, TAG.keep);
  const consent = hasKeepTag && disposal.consent ? { ...disposal.consent, foreign: undefined } : disposal.consent;
  const terms = {
    // Someone else's attachment is left alone until the grace period is over, since a restore could not bring it back.
    consent: now >= disposal.deleteAfter ? consent : undefined,
    tolerateForeign: now < disposal.deleteAfter || disposal.retain || hasKeepTag,
    needCertainty: disposal.keepSnapshotMs > 0,
    remedies: { foreign: `${command} --detach`, force: `aws ec2 detach-volume --force --volume-id ${disposal.name}` },
  };
  const release = within(planRelease(disposal.disk, terms, seen, now), (disk) => ({ ...disposal, disk }));
  if (release.type !== 'done' || !disposal.retain) return release;
  if (!disposal.replacedBy || disposal.replacedBy.tagged) return remove();
  // Left without that tag, it would pass for an idle volume.
  const cause = `${disposal.name} has ${MAX_TAGS} tags, so there is no room for ${TAG.replacedBy}.`;
  return wait('CallFailed', `${cause} Remove one of them.`);
};

const planNotKept: Step<Disposal> = (disposal, seen) => {
  const { disk, cause, deleteIntendedAt } = disposal;
  const volume = presentVolume(disk, seen);
  const hasKeep = hasTag(volume.tags, TAG.keep);
  // What would have refused a destroy also stops it later.
  if (!hasKeep && !(cause === 'destroy' && isKept(volume))) return done();
  const tag = hasKeep ? `the tag ${TAG.keep}` : 'a tag that shares it with a Kubernetes cluster';
  const copy = deleteIntendedAt === undefined ? asFlag(disposal, seen) : ' --snapshot ID --as NAME';
  const remedy = `Remove the tag to let it go, or run: ebsctl restore ${disk.volumeId}${copy}`;
  return wait('KeepTag', `${disk.volumeId} has ${tag}. ${remedy}`);
};

const planGrace: Step<Disposal> = (disposal, seen, now) => {
  const { deleteAfter, name } = disposal;
  if (now >= deleteAfter) return done();
  const message = `${name} is deleted after ${toIso(deleteAfter)}. ${keepAdvice(disposal, seen)}`;
  return wait('GracePeriod', message, { until: deleteAfter });
};

const planFinalSnapshot: Step<Disposal> = (disposal, seen, now) => {
  const { disk, snapshots, keepSnapshotMs: keepMs, former } = disposal;
  // R6: a snapshot precedes each delete. Mutation: always.
  // R6: keepSnapshotFor: 0 takes no snapshot. Mutation: never.
  if (keepMs === 0) return done();
  if (presentVolume(disk, seen).state === 'error' && !snapshots.current) {
    const remedy = `To delete it with none, run: ebsctl destroy ${disk.volumeId} --keep-snapshot-for 0`;
    return wait(
      'VolumeImpaired',
      `${disk.volumeId} is in the state "error", so EC2 cannot take its final snapshot. ${remedy}`,
    );
  }
  const quiet = planQuiet(disk, now);
  // R6: a final snapshot waits out stale reads after someone's attach. Mutation: never.
  if (quiet.type !== 'done') return quiet;
  const description = `Final snapshot of ${disk.volumeId}, by ebs-reconciler`;
  const terms = { name: former?.name, description, keepMs, declaredTags: disk.tagKeys };
  const snapshot = planSnapshot(snapshots, disk.volumeId, terms, seen, now);
  if (snapshot.type !== 'done') return within(snapshot, (next) => ({ ...disposal, snapshots: next }));

  // The tag is what expires it if the table is lost, so it must not fall short of what was promised.
  const { snapshotId, expiresAt = Infinity } = snapshots.current ?? {};
  if (!snapshotId || expiresAt >= now + keepMs) return done();
  return act({ type: 'CreateTags', resourceId: snapshotId, tags: { [TAG.expiresAt]: toIso(now + keepMs + DAY) } });
};

const planDelete: Step<Disposal> = (disposal, seen, now) => {
  const volume = presentVolume(disposal.disk, seen);
  if (volume.state === 'in-use') return wait('Detaching', `${volume.id} is still in use.`);
  return act(
    { type: 'DeleteVolume', volumeId: volume.id },
    {
      ...disposal,
      // R8: the delete intent is stored. Mutation: drop.
      deleteIntendedAt: disposal.deleteIntendedAt ?? now,
    },
  );
};

/** The only way to DeleteVolume is past every one of these, in one look. */
const STEPS = [
  planGone,
  planWatch,
  planSweepStands,
  planAllowed,
  planNotPaused,
  planMarkReplaced,
  planDetached,
  planNotKept,
  planGrace,
  // R18: a migration's leftover stays if the other volume is gone. Mutation: drop.
  planLastCopy,
  planFinalSnapshot,
  planDelete,
];

export function planDisposal(disposal: Disposal, seen: Observed, now: Instant): Decision<Disposal> {
  return runSteps(disposal.deletedAt === undefined ? STEPS : [planExpiry], disposal, seen, now);
}

import { newDisk } from '../../disk/record.js';
import { liveVolume } from '../../disk/refresh.js';
import { TAG } from '../../ebs/tags.js';
import type { Outcome } from '../../reconcile/call-outcome.js';
import { act, type Decision, done, remove } from '../../reconcile/decision.js';
import type { Observed } from '../../reconcile/observed.js';
import { heldBack } from '../../reconcile/steps.js';
import { CONSISTENCY_WINDOW_MS, DAY, HOUR, type Instant } from '../../util/time.js';
import { newDeletion } from '../deletion/new.js';
import { unowned } from '../deletion/unowned.js';
import { fitsCreate } from './fit.js';
import type { Tombstone } from './record.js';

const TOMBSTONE_MS = 7 * DAY;

/** A volume made later than this after we gave up is not taken for ours. */
const LATEST_EFFECT_MS = HOUR;

/** EC2 publishes no lifetime for a token. One that it has forgotten would make another volume. */
const TOKEN_TRUSTED_MS = 6 * HOUR;

/** What the repeated create says about the volume that its token made. */
export function tombstoneAfter(tombstone: Tombstone, outcome: Outcome, now: Instant): Tombstone {
  if (outcome.ok)
    return outcome.id === undefined
      ? tombstone
      : { ...tombstone, token: { state: 'answered', volumeId: outcome.id, at: now } };
  const isFinal = ['alreadyDeleted', 'tokenMismatch', 'permanent'].includes(outcome.failure.kind);
  return isFinal ? { ...tombstone, token: { state: 'spent' } } : tombstone;
}

function planReap(tombstone: Tombstone, answer: { volumeId: string; at: Instant }, seen: Observed, now: Instant) {
  const made = liveVolume(answer.volumeId, seen);
  if (made?.state === 'creating') return done(now + CONSISTENCY_WINDOW_MS);
  if (!made) return now < answer.at + CONSISTENCY_WINDOW_MS ? done(answer.at + CONSISTENCY_WINDOW_MS) : remove();
  const [leftover] = unowned([made], seen, now);
  if (!leftover || leftover.attachments.length > 0) return remove();
  const terms = { cause: 'leftover', keepSnapshotMs: tombstone.keepSnapshotMs } as const;
  return remove([newDeletion(newDisk(leftover, 'created', now), terms, seen, now)]);
}

/** The audit plans this like any record, which is how a volume that turns up after its record is gone gets reaped (R4). */
export function planTombstone(tombstone: Tombstone, seen: Observed, now: Instant): Decision<Tombstone> {
  const { request, firstSentAt, createdAt, token } = tombstone;
  const endsAt = createdAt + TOMBSTONE_MS;
  // A restored table cannot know whether the volume has since been given a use (R15).
  if (
    now >= endsAt ||
    // R15: an older tombstone reaps nothing. Mutation: drop.
    createdAt < seen.tableChangedAt
  )
    return remove();
  if (token.state === 'spent') return remove();
  if (token.state === 'answered') return planReap(tombstone, token, seen, now);

  const marked = seen
    .volumesNamed(request.tags[TAG.name] ?? '')
    .filter(({ tags }) => tags[TAG.uid] === request.tags[TAG.uid]);
  const fitting = marked.filter((each) => fitsCreate(each, request, firstSentAt, createdAt + LATEST_EFFECT_MS));
  const [leftover] = unowned(fitting, seen, now);
  if (!leftover || fitting.length > 1 || leftover.state === 'creating') return done(endsAt);
  // Someone has found a use for it, so it may hold data from now on. It stays, unclaimed.
  if (leftover.attachments.length > 0) return remove();
  // Our last search would have bound a volume this old, unless several had the uid. So it was in the Recycle Bin then,
  // or its create landed past the settling time. We cannot tell which, so it stays, unclaimed.
  if (leftover.createdAt + CONSISTENCY_WINDOW_MS <= createdAt && marked.length === 1) return remove();
  // A tombstone from release 0.1.0 is finished as that release would have.
  if (token.state === 'notToAsk') return planReap(tombstone, { volumeId: leftover.id, at: now }, seen, now);
  // The Recycle Bin may also give a volume back as a new one, which fits too. Only the token knows what it made. As a
  // volume with the request's tags exists, the token has been used, so sending the request again creates nothing.
  if (now >= firstSentAt + TOKEN_TRUSTED_MS) return remove();
  return heldBack<Tombstone>(act({ type: 'CreateVolume', request }), tombstone, now);
}

import { effectiveSpec, targetName } from '../../../api/effective-spec.js';
import { isEnding } from '../../../disk/instances.js';
import type { SpecProblem } from '../../../reconcile/draft.js';
import type { Observed } from '../../../reconcile/observed.js';
import { type Instant, toIso } from '../../../util/time.js';
import { restoreOf, type Volume } from '../model/record.js';
import { expiresAt } from '../steps/lifetime.js';

interface End {
  path: SpecProblem['path'];
  cause: string;
  fix: string;
}

function endByTtl(volume: Volume, now: Instant): End | undefined {
  if (now < (expiresAt(volume) ?? Infinity)) return undefined;
  const field = volume.spec.ttl === undefined ? "The pool's ttl" : 'spec.ttl';
  const cause = `${field} is ${effectiveSpec(volume).ttl} and counts from ${toIso(volume.createdAt)}`;
  return { path: ['spec', 'ttl'], cause, fix: 'Write a longer ttl' };
}

function endByHost(volume: Volume, seen: Observed): End | undefined {
  const { attach } = effectiveSpec(volume);
  if (attach?.onHostGone !== 'Delete') return undefined;
  const chosenId = volume.host?.target === targetName(attach) ? volume.host?.instanceId : undefined;
  const instanceId = attach.instance ?? chosenId;
  if (instanceId === undefined) return undefined;
  const host = seen.instance(instanceId);
  // An instance that EC2 does not show counts as gone only if the volume has been given to it.
  if (host ? !isEnding(host) : instanceId !== chosenId) return undefined;
  return {
    path: ['spec', 'attach', attach.instance ? 'instance' : 'onHostGone'],
    cause: `${instanceId} is ${host?.state ?? 'gone'} and onHostGone is Delete`,
    fix: 'Name another host or write "onHostGone: Wait"',
  };
}

/** The reasons why the planner would start to delete this volume on its next run. */
function endsOf(volume: Volume, seen: Observed, now: Instant): End[] {
  if (effectiveSpec(volume).protected) return [];
  return [endByTtl(volume, now), endByHost(volume, seen)].filter((end) => end !== undefined);
}

/** An edit asks for no confirmation. So if an edit would delete a volume's data at once, we refuse it as a mistake. */
export function suddenEndProblems(old: Volume, next: Volume, seen: Observed, now: Instant): SpecProblem[] {
  if (!old.disk && !restoreOf(old)) return [];
  const ends = endsOf(next, seen, now);
  if (ends.length === 0) return [];
  const alreadyDue = endsOf(old, seen, now).map(({ cause }) => cause);
  // A protected volume also refuses `ebsctl delete`, until an edit that lifts the protection has been stored.
  const deleting = effectiveSpec(old).protected ? 'To delete it, apply that, and then run' : 'To delete it, run';
  return ends
    .filter(({ cause }) => !alreadyDue.includes(cause))
    .map(({ path, cause, fix }) => ({
      path,
      message: `${cause}, so ${old.name} would be deleted at once. ${fix}. ${deleting}: ebsctl delete ${old.name}`,
    }));
}

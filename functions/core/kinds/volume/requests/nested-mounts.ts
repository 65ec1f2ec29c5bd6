import { effectiveSpec } from '../../../api/effective-spec.js';
import { isBelow, type NamedMount, nestedMountMessage } from '../../../api/schemas/nested-mounts.js';
import type { SpecProblem } from '../../../reconcile/draft.js';
import { LINK } from '../../../reconcile/links.js';
import { type Observed, recordsOf } from '../../../reconcile/observed.js';
import type { AnyRecord, Change } from '../../../reconcile/records.js';
import { type RequestResult, unchanged } from '../../../reconcile/request-result.js';
import { removalOf } from '../model/lifecycle.js';
import type { Volume } from '../model/record.js';
import { hostTarget } from '../model/spec.js';
import { selectorTags } from '../steps/hosts.js';

type Placed = NamedMount & { target: string; volume: Volume };

function placed(record: AnyRecord | undefined): Placed | undefined {
  if (record?.kind !== 'Volume' || removalOf(record)) return undefined;
  const [path, target] = [effectiveSpec(record).mount?.path, hostTarget(record)];
  return path && target ? { name: record.name, path, target, volume: record } : undefined;
}

/** Guesses the volume's host. If none has been chosen yet, a selector normally picks its oldest running instance. */
function likelyHost(volume: Volume, seen: Observed): string | undefined {
  const { attach = {} } = effectiveSpec(volume);
  if (attach.instance) return attach.instance;
  if (volume.host && volume.host.target === hostTarget(volume)) return volume.host.instanceId;
  const running = seen.instancesTagged(selectorTags(attach)).filter(({ state }) => state === 'running');
  return running.sort((a, b) => a.launchedAt - b.launchedAt)[0]?.id;
}

function storedBeside({ target, volume }: Placed, seen: Observed): Placed[] {
  const instanceId = likelyHost(volume, seen);
  const links = [...seen.links(LINK.target(target)), ...(instanceId ? seen.links(LINK.host(instanceId)) : [])];
  return recordsOf(links, seen).flatMap((other) => placed(other) ?? []);
}

const keyOf = (target: string, path: string): string => `${target} ${path}`;

/**
 * Takes the change that each document of an apply makes, and returns one check for each. The check warns if the
 * document's volume would be mounted above or below another volume on the same host. These checks run separately from
 * the apply, so that a failed read loses only the warning.
 */
export function nestedMountChecks(
  changes: (Change | undefined)[],
): ((seen: Observed) => RequestResult<SpecProblem[]>)[] {
  const names = new Set(changes.map((change) => change?.after?.kind === 'Volume' && change.after.name));
  const mounts = changes.map((change) => placed(change?.after));
  const applied = new Map(mounts.flatMap((each) => (each ? [[keyOf(each.target, each.path), each] as const] : [])));

  return mounts.map((own, index) => (seen) => {
    const old = placed(changes[index]?.before);
    if (!own || (old?.path === own.path && old.target === own.target)) return unchanged([]);
    const ancestors = [...own.path.matchAll(/(?<=.)\//g)].map((slash) => own.path.slice(0, slash.index));
    const stored = storedBeside(own, seen).filter(({ name }) => !names.has(name));
    const outer =
      ancestors.map((path) => applied.get(keyOf(own.target, path))).find(Boolean) ??
      stored.find((other) => isBelow(own, other));
    const inner = stored.find((other) => isBelow(other, own));
    const messages = [outer && nestedMountMessage(own, outer), inner && nestedMountMessage(inner, own)];
    return unchanged(messages.flatMap((message) => (message ? [{ path: ['spec', 'mount', 'path'], message }] : [])));
  });
}

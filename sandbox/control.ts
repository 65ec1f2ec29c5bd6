import * as z from 'zod';
import { hostTag, TAG } from '../functions/core/ebs/tags.js';
import type { FilesystemUse } from '../functions/core/host/protocol.js';
import { show } from '../functions/core/util/parsed.js';
import type { Cloud, Instance } from './model/cloud.js';
import type { HostMount } from './model/host-controls.js';

// What `ebsctl sandbox launch`, `replace`, `hang`, `fill`, `damage` and `corrupt` do to the simulated account. They play
// the parts of Auto Scaling, a failing host, a busy application and bad luck, so they act on the model directly and
// never through an AWS API.

const MAX_LAUNCHED = 100;

const deployment = z.string();
const group = z.string().regex(/^[\x20-\x7e]{1,255}$/, '--group takes a name of 1 to 255 ASCII characters.');
const countProblem = `--count takes a whole number from 1 to ${MAX_LAUNCHED}.`;

const order = z.discriminatedUnion('action', [
  z.object({
    action: z.literal('launch'),
    deployment,
    group: group.optional(),
    zone: z.string().optional(),
    count: z.int(countProblem).min(1, countProblem).max(MAX_LAUNCHED, countProblem),
  }),
  z.object({ action: z.literal('replace'), group }),
  z.object({ action: z.literal('hang'), instanceId: z.string() }),
  z.object({ action: z.literal('fill'), deployment, name: z.string(), percent: z.number().min(0).max(100) }),
  z.object({ action: z.literal('damage'), deployment, name: z.string() }),
  z.object({ action: z.literal('corrupt'), deployment, target: z.string() }),
]);
/** Without `region`, a request is for the first region. */
export const controlRequest = order.and(z.object({ region: z.string().optional() }));
export type ControlRequest = z.infer<typeof controlRequest>;
type RequestTo<Action> = Extract<ControlRequest, { action: Action }>;

export interface ControlResult {
  /** The instances that were launched. */
  instanceIds: string[];
  /** What happened, in words to show to the user. */
  messages: string[];
}

/** The request cannot be carried out, and has changed nothing. */
export class ControlRefusal extends Error {
  override readonly name = 'ControlRefusal';
}

export function control(cloud: Cloud, request: ControlRequest): ControlResult {
  switch (request.action) {
    case 'launch':
      return launch(cloud, request);
    case 'replace':
      return replace(cloud, request);
    case 'hang':
      return hang(cloud, request);
    case 'fill':
      return fill(cloud, request);
    case 'damage':
      return damage(cloud, request);
    case 'corrupt':
      return corrupt(cloud, request);
  }
}

const membersOf = (cloud: Cloud, name: string): Instance[] =>
  cloud.ec2.instances().filter((each) => each.group?.name === name && each.state !== 'shutting-down');

/** Auto Scaling puts each new instance in the zone where its group has the fewest. */
function emptiestZone(cloud: Cloud, name: string): string | undefined {
  const members = membersOf(cloud, name);
  const countIn = (zone: string): number => members.filter((each) => each.zone === zone).length;
  return [...cloud.config.zones].sort((a, b) => countIn(a) - countIn(b))[0];
}

function launch(cloud: Cloud, { deployment, group, zone, count }: RequestTo<'launch'>): ControlResult {
  const { zones } = cloud.config;
  if (zone !== undefined && !zones.includes(zone)) {
    throw new ControlRefusal(`--zone: the sandbox has no zone ${show(zone)}. Use one of ${zones.join(', ')}.`);
  }
  const tags = { [hostTag(deployment)]: 'true' };
  const instanceIds = Array.from({ length: count }, () =>
    cloud.ec2.launch({ zone: zone ?? (group && emptiestZone(cloud, group)), tags, group }),
  );
  const where = (id: string): string => `${cloud.ec2.instance(id)?.zone}${group ? `, in the group ${group}` : ''}`;
  return { instanceIds, messages: instanceIds.map((id) => `Launched ${id} in ${where(id)}.`) };
}

/** Each new host gets the zone and tags of the host that it replaces, since a volume cannot attach across zones. */
function replace(cloud: Cloud, { group }: RequestTo<'replace'>): ControlResult {
  const members = membersOf(cloud, group);
  if (members.length === 0) {
    throw new ControlRefusal(
      `The group ${show(group)} has no instance to replace. Start one with: ebsctl sandbox launch --group GROUP`,
    );
  }
  const result: ControlResult = { instanceIds: [], messages: [] };
  for (const old of members) {
    const tags = Object.fromEntries(Object.entries(old.tags).filter(([key]) => !key.startsWith('aws:')));
    cloud.ec2.terminate(old.id);
    const id = cloud.ec2.launch({ zone: old.zone, tags, group });
    result.instanceIds.push(id);
    result.messages.push(`Terminated ${old.id}, and launched ${id} in ${old.zone}.`);
  }
  return result;
}

function hang(cloud: Cloud, { instanceId }: RequestTo<'hang'>): ControlResult {
  const state = cloud.ec2.instance(instanceId)?.state;
  if (state !== 'running') {
    const problem = state ? `${instanceId} is ${state}` : `The sandbox has no instance ${show(instanceId)}`;
    throw new ControlRefusal(`${problem}. Give the id of a running one, as "ebsctl get volumes" shows it.`);
  }
  cloud.hosts.setHung(instanceId, true);
  const message = `${instanceId} hangs: it runs no command, and lets go of a volume only by force or when it terminates.`;
  return { instanceIds: [], messages: [message] };
}

function mountedVolume(cloud: Cloud, deployment: string, name: string): { mount: HostMount; use: FilesystemUse } {
  // During a shrink, the replacement has the same name tag and is mounted under /run. We want the original.
  const mount = cloud.hosts.mounts().find(({ volumeId, path }) => {
    const tags = cloud.ec2.volume(volumeId)?.tags;
    return tags?.[TAG.deployment] === deployment && tags[TAG.name] === name && !path.startsWith('/run/');
  });
  const use = mount && cloud.hosts.use(mount.volumeId);
  if (!use) {
    throw new ControlRefusal(`No volume named ${show(name)} is mounted in the sandbox. See: ebsctl get volumes`);
  }
  return { mount, use };
}

function fill(cloud: Cloud, { deployment, name, percent }: RequestTo<'fill'>): ControlResult {
  const { mount, use } = mountedVolume(cloud, deployment, name);
  // We compute the percentage as df and autoGrow do, without the blocks that ext4 reserves for root.
  cloud.hosts.fill(mount.volumeId, { usedBytes: Math.ceil(((use.usedBytes + use.availableBytes) * percent) / 100) });
  const message = `${mount.path} on ${mount.instanceId} is ${percent}% full. To skip ahead to autoGrow's next sample, run: ebsctl sandbox advance 5m`;
  return { instanceIds: [], messages: [message] };
}

function damage(cloud: Cloud, { deployment, name }: RequestTo<'damage'>): ControlResult {
  const { volumeId, path, instanceId } = mountedVolume(cloud, deployment, name).mount;
  cloud.hosts.damage(volumeId, 'damaged');
  const message = `The filesystem of ${name} (${volumeId}, at ${path} on ${instanceId}) is damaged. It will not mount again, and nor will a snapshot that is taken from now on.`;
  return { instanceIds: [], messages: [message] };
}

/** `target` is a snapshot's id, or the name of a backup, which stands for all of its snapshots. */
function corrupt(cloud: Cloud, { deployment, target }: RequestTo<'corrupt'>): ControlResult {
  const backup = target.replace(/^backups?\//, '');
  const named = cloud.ec2
    .snapshots()
    .filter(({ id, tags }) => id === target || (tags[TAG.deployment] === deployment && tags[TAG.backup] === backup));
  if (named.length === 0) {
    throw new ControlRefusal(
      `The sandbox has no snapshot or backup ${show(target)} in ${cloud.config.region}. See: ebsctl get backups`,
    );
  }
  const ids = named.filter(({ data }) => data.filesystem).map(({ id }) => id);
  if (ids.length === 0)
    throw new ControlRefusal(`${target} holds no filesystem to corrupt. Back up a volume that has been mounted.`);
  for (const id of ids) cloud.ec2.corruptSnapshot(id);
  const messages = ids.map((id) => `${id} is corrupt. It looks as before, but a volume made from it will not mount.`);
  return { instanceIds: [], messages };
}

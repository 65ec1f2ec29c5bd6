import pMap from 'p-map';
import { COMMAND_DEADLINE_MS } from '../core/disk/command.js';
import { type FilesystemUse, MAX_SAMPLED_VOLUMES } from '../core/host-protocol.js';
import { parseReports } from '../core/host-reports.js';
import { LINK, type Link } from '../core/links.js';
import type { Control } from '../core/records/index.js';
import { SECOND } from '../core/time.js';
import { withoutSample, withSample } from '../core/volume/auto-grow.js';
import { isOptedIn } from '../core/volume/hosts.js';
import { allOf, bodyOf } from './items.js';
import type { Ports } from './ports.js';
import { Sight } from './sight.js';
import { sourcesOf } from './sources.js';
import type { Table } from './table.js';

type Target = NonNullable<Link['sample']>;

/** By volume id. `null` is a host that answered and has not got the volume mounted; silence leaves no entry. */
export type Samples = Map<string, FilesystemUse | null>;

const INSTANCES_A_COMMAND = 50;
const POLLS_MS = [1, 1, 2, 3, 5, 8].map((seconds) => seconds * SECOND);

/** Each batch is one command: a list of hosts, each with its volumes. */
function batches(targets: Target[]): Target[][][] {
  const hosts = new Map<string, Target[]>();
  for (const target of targets) hosts.set(target.instanceId, [...(hosts.get(target.instanceId) ?? []), target]);
  const all: Target[][][] = [];
  for (const volumes of hosts.values()) {
    const last = all.at(-1);
    const fits =
      last && last.length < INSTANCES_A_COMMAND && last.flat().length + volumes.length <= MAX_SAMPLED_VOLUMES;
    if (fits) last.push(volumes);
    else while (volumes.length > 0) all.push([volumes.splice(0, MAX_SAMPLED_VOLUMES)]);
  }
  return all;
}

async function collect(ports: Ports, commandId: string, volumes: Target[], samples: Samples): Promise<void> {
  for (const pauseMs of POLLS_MS) {
    await ports.clock.sleep(pauseMs);
    const result = await ports.hosts.result(commandId, volumes[0]?.instanceId ?? '').catch(() => undefined);
    if (result?.state === 'lost') return;
    if (result?.state !== 'finished') continue;
    const reports = parseReports(result.output);
    // Only a volume's own host is believed: on Xen, another host may take a device of the same name for it.
    for (const { volumeId } of volumes) {
      const report = reports.find((each) => each.volumeId === volumeId);
      if (!report) samples.set(volumeId, null);
      else if (report.ok && report.filesystem) samples.set(volumeId, report.filesystem);
    }
    return;
  }
}

async function sampleBatch(ports: Ports, hosts: Target[][], samples: Samples): Promise<void> {
  const now = ports.clock.now();
  const volumes = hosts.flat().map(({ volumeId, device }) => ({ volumeId, device }));
  const instanceIds = hosts.flatMap(([first]) => first?.instanceId ?? []);
  const outcome = await ports.hosts.send(
    instanceIds,
    { operation: 'sample', volumes },
    { sequence: now, deadline: now + COMMAND_DEADLINE_MS },
  );
  if (outcome.ok) {
    await Promise.all(hosts.map((each) => collect(ports, outcome.id ?? '', each, samples)));
  } else if (outcome.failure.kind === 'hostNotReady' && hosts.length > 1) {
    // SSM refuses the whole command for one instance that it does not know, and does not say which.
    const half = Math.ceil(hosts.length / 2);
    await Promise.all([hosts.slice(0, half), hosts.slice(half)].map((part) => sampleBatch(ports, part, samples)));
  } else {
    ports.log.warn('Could not sample filesystems', { instanceIds, failure: outcome.failure });
  }
}

export async function sampleFilesystems(ports: Ports, targets: Target[]): Promise<Samples> {
  const samples: Samples = new Map();
  await pMap(batches(targets), (hosts) => sampleBatch(ports, hosts, samples), { concurrency: 4 });
  return samples;
}

/** Samples every volume that has `autoGrow`, and stores what follows from each sample. */
export async function runSampler(ports: Ports, table: Table, control: Control): Promise<void> {
  const links = (await allOf(ports, 'Link', LINK.sampled)).map((item) => bodyOf<Link>(item));
  if (links.length === 0) return;
  const look = () => new Sight(sourcesOf(ports), ports.settings, control);
  const reachable = await look().decide((seen) => {
    const hosts = seen.instances(links.map(({ sample }) => sample?.instanceId ?? ''));
    return links.filter((_, index) => hosts[index]?.state === 'running' && isOptedIn(hosts[index], seen));
  });
  const sentAt = ports.clock.now();
  const samples = await sampleFilesystems(
    ports,
    reachable.flatMap(({ sample }) => sample ?? []),
  );

  const changes = await look().decideAll(links, ({ owner, sample }, seen) => {
    const before = seen.record('Volume', owner.name);
    if (!before || !sample || before.disk?.volumeId !== sample.volumeId) return undefined;
    const use = samples.get(sample.volumeId);
    const after = use
      ? withSample(before, use, seen, sentAt)
      : withoutSample(before, use === null ? sample.instanceId : undefined, seen, sentAt);
    return after === before ? undefined : { before, after };
  });
  // A record that has changed meanwhile misses one sample.
  const decided = changes.flatMap((change) => (change.ok && change.value) || []);
  await pMap(decided, (change) => table.commit([change]), { concurrency: 16 });
}

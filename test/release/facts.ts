// An account as plain facts. They are seeded through the model's controls, so they outlive changes to its insides.
import type { Rig } from '../../sandbox/rig/index.js';

const ID = /\b(vol|snap|i)-[0-9a-f]{17}\b/g;

/** What is under way in EC2 counts as finished, as it would be by the end of an upgrade. */
export function readFacts({ cloud: { ec2, hosts } }: Rig) {
  const volumes = ec2.volumes({ deleted: true }).map((volume) => {
    const { id, zone, type, sizeGiB, encrypted, tags, createdAt, deletedAt, data } = volume;
    const [attachment] = volume.attachments;
    const host = attachment && hosts.host(attachment.instanceId);
    const unit = host?.units.get(id);
    const isSuccessor = [...(host?.jobs.values() ?? [])].some(({ successorId }) => successorId === id);
    return {
      ...{ id, zone, type, sizeGiB, encrypted, tags, createdAt, deletedAt },
      // Seeding starts the copy over, and the copy formats its target.
      contents: isSuccessor ? {} : { writes: data.writes, filesystem: data.filesystem },
      attached: attachment && {
        instanceId: attachment.instanceId,
        device: attachment.device,
        at: attachment.attachedAt,
      },
      mounted: unit && { path: unit.path, services: unit.services, member: unit.member },
      copyingTo: host?.jobs.get(id)?.successorId,
    };
  });
  return {
    instances: ec2.instances().map(({ id, zone, tags, group }) => ({ id, zone, tags, group: group?.name })),
    volumes,
    snapshots: ec2.snapshots().map(({ id, volumeId, tags, startedAt }) => ({ id, volumeId, tags, startedAt })),
  };
}

/** Makes the facts true by `now`. The model picks its own ids, so this answers with what puts them into any value. */
export function seedFacts({ cloud: { ec2, hosts }, clock }: Rig, facts: ReturnType<typeof readFacts>, now: number) {
  const ids = new Map<string, string>();
  const renamed = (value) => JSON.parse(JSON.stringify(value).replace(ID, (id) => ids.get(id) ?? id));

  for (const { id, zone, tags, group } of facts.instances) {
    const own = Object.fromEntries(Object.entries(tags).filter(([key]) => !key.startsWith('aws:')));
    ids.set(id, ec2.launch({ zone, tags: own, group }));
  }

  // In their order, since the engine compares the times of attachments and snapshots.
  const history: [at: number | undefined, happen: () => unknown][] = [];
  for (const { id, zone, type, sizeGiB, encrypted, contents, createdAt, attached, deletedAt } of facts.volumes) {
    history.push(
      [createdAt, () => ids.set(id, ec2.seedVolume({ zone, type, sizeGiB, encrypted, ...contents }))],
      [attached?.at, () => ec2.attach(ids.get(id), ids.get(attached.instanceId), { device: attached.device })],
      [deletedAt, () => ec2.deleteVolume(ids.get(id))],
    );
  }
  for (const { id, volumeId, tags, startedAt } of facts.snapshots) {
    history.push([startedAt, () => ids.set(id, ec2.takeSnapshot(ids.get(volumeId), renamed(tags)))]);
  }
  for (const [at, happen] of history.filter(([at]) => at !== undefined).sort(([a], [b]) => a - b)) {
    clock.moveTo(at);
    happen();
  }
  clock.moveTo(now);

  const volumes = renamed(facts.volumes).filter(({ deletedAt }) => !deletedAt);
  for (const { id: volumeId, tags, attached, mounted, copyingTo: successorId } of volumes) {
    ec2.tag(volumeId, tags);
    if (!mounted) continue;
    const onHost = (sequence, request) => {
      const fence = { sequence, deadline: now + 60_000 };
      const [report] = hosts.run(attached.instanceId, { volumeId, device: attached.device, ...request }, fence);
      if (!report.ok) throw new Error(`Could not seed ${volumeId}: ${report.message}`);
    };
    onHost(1, { operation: 'mount', format: 'never', check: false, options: [], alsoNeeds: [], ...mounted });
    const successorDevice = volumes.find(({ id }) => id === successorId)?.attached.device;
    if (successorId) onHost(2, { operation: 'copy', successorId, successorDevice });
  }
  return renamed;
}

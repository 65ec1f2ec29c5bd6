import { randomUUID } from 'node:crypto';
import { EC2, paginateDescribeVolumes } from '@aws-sdk/client-ec2';
import { MINUTE, SECOND } from '../../functions/core/util/time.js';

const RUN_TAG = 'ebs-reconciler-contract-run';
const POLL_MS = 2 * SECOND;
const CLEAN_UP_POLL_MS = 5 * SECOND;
const PATIENCE_MS = 10 * MINUTE;
/** A create whose reply was lost can land late, and show in a listing later still. */
const QUIET_MS = MINUTE;

/** A client that gives every request a timeout, and notes the id of whatever it is told that it has made. */
function connect(connection, timeoutMs) {
  const made = { instances: new Set(), volumes: new Set(), snapshots: new Set() };
  // A retry that we cannot see would use up one of a volume's four modifications, or make a second snapshot.
  const ec2 = new EC2({ ...connection, maxAttempts: 1 });
  const send = ec2.send.bind(ec2);
  ec2.send = (command) => send(command, { abortSignal: AbortSignal.timeout(timeoutMs) });
  const note =
    (next, { commandName }) =>
    async (request) => {
      const reply = await next(request);
      const { Instances, VolumeId, SnapshotId } = reply.output;
      if (commandName === 'RunInstancesCommand') made.instances.add(Instances[0].InstanceId);
      if (commandName === 'CreateVolumeCommand') made.volumes.add(VolumeId);
      if (commandName === 'CreateSnapshotCommand') made.snapshots.add(SnapshotId);
      return reply;
    };
  ec2.middlewareStack.add(note, { step: 'initialize' });
  return { ec2, made };
}

/**
 * Makes resources that carry this run's own tag, and removes those and no others.
 * `pause` and `now` are of one clock. With the `run` of an earlier account, `cleanUp` removes what that one left.
 */
export function openAccount({ connection, pause, now, imageId, run = randomUUID(), timeoutMs = 30 * SECOND }) {
  // A filter reads wildcards, so `*` would take the resources of runs that are still going.
  if (!/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(run)) {
    throw new Error(`"${run}" is not the id of a run. Give the value of the tag ${RUN_TAG}.`);
  }
  const { ec2, made } = connect(connection, timeoutMs);
  const label = `${RUN_TAG}=${run}`;
  const howToCleanUp =
    `run "AWS_REGION=${connection.region} npx tsx test/aws/clean-up.ts ${run}", ` +
    `or delete by hand the instance, volumes and snapshots in ${connection.region} that are tagged ${label}`;
  const mine = { Name: `tag:${RUN_TAG}`, Values: [run] };
  const tagged = (ResourceType, tags = {}) => ({
    ResourceType,
    Tags: Object.entries({ ...tags, [RUN_TAG]: run }).map(([Key, Value]) => ({ Key, Value })),
  });

  /** Reads are eventually consistent, so whatever follows a change is tried until it holds. */
  async function eventually(check) {
    const deadline = now() + PATIENCE_MS;
    for (;;) {
      try {
        return await check();
      } catch (error) {
        if (now() >= deadline) throw error;
        await pause(POLL_MS);
      }
    }
  }

  const until = (read, holds) =>
    eventually(async () => {
      const value = await read();
      if (!holds(value)) throw new Error(`Still waiting, and last saw ${JSON.stringify(value)}`);
      return value;
    });

  const volume = async (id) => (await ec2.describeVolumes({ VolumeIds: [id] })).Volumes[0];

  async function volumes(...Filters) {
    const found = [];
    for await (const page of paginateDescribeVolumes({ client: ec2, pageSize: 5 }, { Filters: [mine, ...Filters] })) {
      found.push(...page.Volumes);
    }
    return found;
  }

  async function instances() {
    const { Reservations } = await ec2.describeInstances({ Filters: [mine] });
    return Reservations.flatMap(({ Instances }) => Instances).filter(({ State }) => State.Name !== 'terminated');
  }

  const snapshots = async () => (await ec2.describeSnapshots({ OwnerIds: ['self'], Filters: [mine] })).Snapshots;

  async function zones() {
    const Filters = [{ Name: 'zone-type', Values: ['availability-zone'] }];
    return (await ec2.describeAvailabilityZones({ Filters })).AvailabilityZones.map(({ ZoneName }) => ZoneName).sort();
  }

  const request = async ({ tags, ...fields } = {}) => ({
    AvailabilityZone: (await zones())[0],
    VolumeType: 'gp3',
    Size: 1,
    ClientToken: randomUUID(),
    TagSpecifications: [tagged('volume', tags)],
    ...fields,
  });

  async function available(fields) {
    const { VolumeId } = await ec2.createVolume(await request(fields));
    return until(
      () => volume(VolumeId),
      ({ State }) => State === 'available',
    );
  }

  async function launch() {
    const { Instances } = await ec2.runInstances({
      ImageId: imageId,
      InstanceType: 't3.micro',
      MinCount: 1,
      MaxCount: 1,
      Placement: { AvailabilityZone: (await zones())[0] },
      TagSpecifications: [tagged('instance'), tagged('volume')],
    });
    const read = async () => (await instances()).find(({ InstanceId }) => InstanceId === Instances[0].InstanceId);
    return until(read, (instance) => instance?.State.Name === 'running' && instance.BlockDeviceMappings.length > 0);
  }

  const kinds = [
    {
      known: made.instances,
      list: async () => (await instances()).map(({ InstanceId }) => InstanceId),
      remove: (id) => ec2.terminateInstances({ InstanceIds: [id] }),
    },
    {
      known: made.volumes,
      // One in the Recycle Bin may still be listed, and cannot be purged.
      list: async () => (await volumes()).filter(({ State }) => State !== 'deleted').map(({ VolumeId }) => VolumeId),
      remove: (VolumeId) => ec2.deleteVolume({ VolumeId }),
    },
    {
      known: made.snapshots,
      list: async () => (await snapshots()).map(({ SnapshotId }) => SnapshotId),
      remove: (SnapshotId) => ec2.deleteSnapshot({ SnapshotId }),
    },
  ];

  /** Tries once to remove all of a kind, and answers with each reason to think that some is left. */
  async function removeAll({ known, list, remove }) {
    const doubts = [];
    const listed = await list().catch((error) => void doubts.push(`A listing failed: ${error}`));
    for (const id of listed ?? [...known]) {
      try {
        await remove(id);
        known.delete(id);
        doubts.push(`${id} was told to go, and has not been seen gone.`);
      } catch (error) {
        doubts.push(`${id}: ${error}`);
        // The rest would each wait out a timeout too.
        if (error.name === 'AbortError') break;
      }
    }
    return doubts;
  }

  /** Goes on until every look for a minute has found nothing. A kind that fails holds up no other. */
  async function cleanUp() {
    const deadline = now() + PATIENCE_MS;
    let quietSince: number;
    for (;;) {
      const lookedAt = now();
      const doubts = (await Promise.all(kinds.map(removeAll))).flat();
      quietSince = doubts.length > 0 ? undefined : (quietSince ?? lookedAt);
      if (quietSince !== undefined && lookedAt - quietSince >= QUIET_MS) return;
      if (doubts.length > 0 && now() >= deadline) {
        throw new Error([`Resources may be left, and billed. To remove them, ${howToCleanUp}.`, ...doubts].join('\n'));
      }
      await pause(CLEAN_UP_POLL_MS);
    }
  }

  return {
    run,
    label,
    howToCleanUp,
    ec2,
    tagged,
    eventually,
    until,
    volume,
    volumes,
    snapshots,
    zones,
    request,
    available,
    launch,
    cleanUp,
  };
}

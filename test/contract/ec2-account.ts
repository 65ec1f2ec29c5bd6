import { randomUUID } from 'node:crypto';
import { paginateDescribeVolumes } from '@aws-sdk/client-ec2';

const RUN_TAG = 'ebs-reconciler-contract-run';
const POLL_MS = 2000;
const MAX_POLLS = 300;

/** Makes resources that carry this run's own tag, and removes those and no others. */
export function openAccount({ ec2, pause, imageId }) {
  const run = randomUUID();
  const mine = { Name: `tag:${RUN_TAG}`, Values: [run] };
  const tagged = (ResourceType, tags = {}) => ({
    ResourceType,
    Tags: Object.entries({ ...tags, [RUN_TAG]: run }).map(([Key, Value]) => ({ Key, Value })),
  });

  /** Reads are eventually consistent, so whatever follows a change is tried until it holds. */
  async function eventually(check) {
    for (let poll = 1; ; poll++) {
      try {
        return await check();
      } catch (error) {
        if (poll === MAX_POLLS) throw error;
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

  /** Goes on until three looks in a row find nothing, since one can miss what was just made. */
  async function cleanUp() {
    let emptyLooks = 0;
    await eventually(async () => {
      const left = await Promise.all([instances(), volumes(), snapshots()]);
      const results = await Promise.allSettled([
        ...left[0].map(({ InstanceId }) => ec2.terminateInstances({ InstanceIds: [InstanceId] })),
        ...left[1].filter(({ State }) => State !== 'in-use').map(({ VolumeId }) => ec2.deleteVolume({ VolumeId })),
        ...left[2].map(({ SnapshotId }) => ec2.deleteSnapshot({ SnapshotId })),
      ]);
      emptyLooks = left.flat().length === 0 ? emptyLooks + 1 : 0;
      if (emptyLooks >= 3) return;
      const cause = results.find(({ status }) => status === 'rejected')?.reason;
      throw new Error(`Resources tagged ${RUN_TAG}=${run} may be left. Delete them by hand.`, { cause });
    });
  }

  return {
    label: `${RUN_TAG}=${run}`,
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

import { DescribeSnapshotsCommand, EC2Client } from '@aws-sdk/client-ec2';
import { describe, expect, it } from 'vitest';
import { Client } from '../../cli/client.js';
import { MINUTE } from '../../functions/core/util/time.js';
import { controlSandbox } from '../../sandbox/client.js';
import { watch } from '../support/ec2-truth.js';
import { createWorld, manifest } from '../support/world.js';
import { startForTest } from './start.js';

const WEST = 'us-west-2';

describe('in the rig', () => {
  it('has no second region until something asks for it', async () => {
    const world = createWorld();
    await world.ready('data', { size: '1Gi' });
    await world.advance('30m');
    expect(world.cloud.existingRegion(WEST)).toBeUndefined();
  });

  it("stops a lost region's functions, while a deployment in the second region works", async () => {
    const world = createWorld();
    await world.apply('data', { size: '1Gi' });
    // The worker is now waiting for the new volume to become available.
    await world.until(() => world.ec2.volumes().length > 0);
    world.loseRegion();
    const calls = [];
    watch(world, (call, proceed) => {
      calls.push(call.action);
      return proceed();
    });
    const west = world.deployIn(WEST);
    const { volumeId } = await west.ready('data', { size: '2Gi' });
    await west.advance('30m');

    expect(world.region(WEST).ec2.volumes()).toMatchObject([{ id: volumeId, zone: expect.stringContaining(WEST) }]);
    expect(calls).toEqual([]);
    await expect(world.get('data')).rejects.toThrow('us-east-1 does not answer');
  });
});

describe('on the wire', () => {
  it('routes a call by its region, and refuses a region that it does not have', async () => {
    const sandbox = await startForTest();
    const { ec2 } = sandbox.cloud.region(WEST);
    const id = ec2.takeSnapshot(ec2.seedVolume());
    const listIn = async (region) => {
      const { Snapshots } = await new EC2Client({ ...sandbox.aws, region }).send(new DescribeSnapshotsCommand({}));
      return Snapshots.map(({ SnapshotId }) => SnapshotId);
    };
    expect([await listIn('us-east-1'), await listIn(WEST)]).toEqual([[], [id]]);
    await expect(listIn('eu-west-1')).rejects.toThrow('It has us-east-1 and us-west-2.');
  });

  it('runs a deployment of the same name in the second region, with its own table and hosts', async () => {
    const sandbox = await startForTest();
    const [east, west] = ['us-east-1', WEST].map((region) => new Client({ ...sandbox.aws, region }));
    const launch = { action: 'launch', deployment: 'default', count: 1, region: WEST };
    const [instance] = (await controlSandbox(sandbox.url, launch)).instanceIds;
    const spec = { size: '1Gi', attach: { instance }, mount: { path: '/data' } };
    await west.apply({ documents: [manifest('Volume', 'data', spec)] });
    await sandbox.advance(2 * MINUTE);

    expect(sandbox.cloud.region(WEST).hosts.mounts()).toMatchObject([{ instanceId: instance, path: '/data' }]);
    expect(sandbox.cloud.ec2.volumes()).toEqual([]);
    await expect(east.get('Volume', 'data')).rejects.toMatchObject({ code: 'NotFound' });
  });
});

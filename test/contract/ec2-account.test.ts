import { describe, expect, it, onTestFinished } from 'vitest';
import { SECOND } from '../../functions/core/util/time.js';
import { createModelServices } from '../../sandbox/wire/model.js';
import { setUp } from '../model/support.js';
import { serve } from '../sandbox/serve.js';
import { openAccount } from './ec2-account.js';

const DENIED = { fail: { code: 'UnauthorizedOperation', status: 403 } };

async function open(model = {}) {
  const { cloud, ec2, advance, now } = setUp(model);
  const server = await serve(createModelServices(cloud, () => {}));
  onTestFinished(() => server.close());
  const connect = (more = {}) =>
    openAccount({ connection: server.connection, pause: advance, now, imageId: 'ami-12345678', ...more });
  const on = (name, fault) => server.gateway.interceptors.add(({ action }) => (action === name ? fault() : undefined));
  const left = () => ({
    instances: ec2.instances().length,
    volumes: ec2.volumes({ roots: true }).length,
    snapshots: ec2.snapshots().length,
  });
  return { ec2, advance, now, connect, on, left };
}

const NOTHING = { instances: 0, volumes: 0, snapshots: 0 };

/** What a test leaves when it fails halfway: an instance, a volume attached to it, and a pending snapshot. */
async function abandon(account) {
  const { InstanceId } = await account.launch();
  const { VolumeId } = await account.available();
  await account.ec2.attachVolume({ VolumeId, InstanceId, Device: '/dev/sdf' });
  const { SnapshotId } = await account.ec2.createSnapshot({
    VolumeId,
    TagSpecifications: [account.tagged('snapshot')],
  });
  return { SnapshotId };
}

describe("the contract suite's clean-up", () => {
  it("removes what an interrupted run left, given its id, and nothing of another run's", async () => {
    const { connect, left } = await open();
    const [interrupted, other] = [connect(), connect()];
    await abandon(interrupted);
    await abandon(other);
    await connect({ run: interrupted.run }).cleanUp();
    expect(left()).toEqual({ instances: 1, volumes: 2, snapshots: 1 });
    expect(await other.volumes()).toHaveLength(2);
  });

  it.each(['*', '', '????????-????-????-????-????????????'])('refuses "%s" as the id of a run', async (run) => {
    const { connect } = await open();
    expect(() => connect({ run })).toThrow('is not the id of a run');
  });

  it.each(['DescribeInstances', 'DescribeVolumes', 'DescribeSnapshots'])(
    'removes all that it made though %s keeps failing, and says how to make sure',
    async (listing) => {
      const { connect, on, left } = await open();
      const account = connect();
      await abandon(account);
      on(listing, () => DENIED);
      const { message } = await account.cleanUp().catch((error) => error);
      expect(left()).toEqual(NOTHING);
      for (const part of ['delete by hand', account.label, `clean-up.ts ${account.run}`, 'UnauthorizedOperation'])
        expect(message).toContain(part);
    },
  );

  it('names what it could not delete, and removes the rest', async () => {
    const { connect, on, left } = await open();
    const account = connect();
    const { SnapshotId } = await abandon(account);
    on('DeleteSnapshot', () => DENIED);
    await expect(account.cleanUp()).rejects.toThrow(new RegExp(`delete by hand.*\n${SnapshotId}: Unauthorized`));
    expect(left()).toEqual({ ...NOTHING, snapshots: 1 });
  });

  it('finds a volume whose create lands 50 seconds late', async () => {
    const { ec2, advance, now, connect, left } = await open();
    const landsAt = now() + 50 * SECOND;
    const made = () => ec2.volumes({ deleted: true });
    const account = connect({
      pause(ms) {
        advance(ms);
        if (now() < landsAt || made().length > 0) return;
        ec2.seedVolume({ tags: Object.fromEntries([account.label.split('=')]) });
      },
    });
    await account.cleanUp();
    expect([made().length, left()]).toEqual([1, NOTHING]);
  });

  it('does not wait for a volume in the Recycle Bin', async () => {
    const { connect, left } = await open({ recycleBinMs: 86_400 * SECOND, quirks: { binnedVolumeListed: true } });
    const account = connect();
    await account.available();
    await account.cleanUp();
    expect(left()).toEqual(NOTHING);
  });

  it('gives up on a request that is never answered', async () => {
    const { connect, on } = await open();
    on('DescribeVolumes', () => new Promise(() => {}));
    await expect(connect({ timeoutMs: 50 }).volumes()).rejects.toMatchObject({ name: 'AbortError' });
  });
});

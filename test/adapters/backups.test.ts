import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it, onTestFinished } from 'vitest';
import { createEc2 } from '../../functions/aws/ec2.js';
import { parseTrigger } from '../../functions/aws/triggers.js';
import { MINUTE } from '../../functions/core/util/time.js';
import { createModelServices } from '../../sandbox/wire/model.js';
import { bundleFunctions } from '../../scripts/build/bundles.js';
import { setUp } from '../model/support.js';
import { serve } from '../sandbox/serve.js';
import * as wholeSdk from './sdk-entry.js';

const folder = mkdtempSync(join(tmpdir(), 'ebs-trimmed-sdk-'));
afterAll(() => rmSync(folder, { recursive: true }));
await bundleFunctions(folder, [{ in: 'test/adapters/sdk-entry.ts', out: 'sdk' }]);
const trimmedSdk = await import(join(folder, 'lambda', 'sdk.mjs'));

const WEST = 'us-west-2';
const labelled = { description: 'A backup', tags: { run: '1' } };

describe.each([
  ['the whole SDK', wholeSdk],
  ['the SDK as the build trims it', trimmedSdk],
])('through %s', (_, { connectEc2 }) => {
  async function connect(options?) {
    const model = setUp(options);
    const west = model.cloud.region(WEST);
    const servicesOf = (cloud) => createModelServices(cloud, () => {});
    const server = await serve(servicesOf(model.cloud), { [WEST]: servicesOf(west) });
    onTestFinished(() => server.close());
    const callIn = (region) => connectEc2({ ...server.connection, region });
    const adapter = createEc2(callIn('us-east-1'), { home: 'us-east-1', connect: callIn });
    const snapshotId = model.ec2.takeSnapshot(model.ec2.seedVolume({ sizeGiB: 3 }));
    const copy = (more = {}) =>
      adapter.perform({ type: 'CopySnapshot', snapshotId, region: WEST, ...labelled, ...more });
    return { ...model, west, server, adapter, snapshotId, copy };
  }

  it("snapshots a host's volumes together, and says which snapshot is of which volume", async () => {
    const { ec2, adapter, advance, events } = await connect();
    const instanceId = ec2.launch();
    const [data, wal, other] = [1, 2, 3].map(() => ec2.seedVolume());
    for (const id of [data, wal, other]) ec2.attach(id, instanceId);
    const action = { type: 'CreateSnapshots', instanceId, excludeBootVolume: true, excludeVolumeIds: [other] };
    const { snapshotIds } = await adapter.perform({ ...action, ...labelled });

    expect(Object.keys(snapshotIds)).toEqual([data, wal]);
    expect(ec2.snapshot(snapshotIds[wal])).toMatchObject({ volumeId: wal, ...labelled });
    advance(2 * MINUTE);
    expect(parseTrigger(events.at(-1))).toEqual({ about: 'volume', volumeId: data });
  });

  it('copies in the destination region with a presigned URL, and lists and deletes the copy there', async () => {
    const { west, adapter, copy, advance } = await connect();
    const { id } = await copy();
    const { input } = west.journal.at(-1);
    expect(input).not.toHaveProperty('Encrypted');
    const presigned = new URL(input.PresignedUrl).searchParams;
    expect(presigned.get('X-Amz-Credential')).toContain('/us-east-1/ec2/');
    expect([presigned.get('DestinationRegion'), presigned.has('KmsKeyId')]).toEqual([WEST, false]);

    const list = () => adapter.snapshots({}, undefined, WEST);
    expect(await list()).toMatchObject([{ id, state: 'pending', volumeId: 'vol-ffffffff', sizeGiB: 0, ...labelled }]);
    advance(MINUTE);
    expect(await list()).toMatchObject([{ state: 'completed', sizeGiB: 3 }]);
    await adapter.perform({ type: 'DeleteSnapshot', snapshotId: id, region: WEST });
    expect(west.ec2.snapshots()).toEqual([]);
  });

  it('encrypts a copy with the key that is given, and reads why a copy failed', async () => {
    const { west, adapter, copy, advance } = await connect();
    west.ec2.setKeyState('off', 'disabled');
    await copy({ kmsKeyId: 'on' });
    await copy({ kmsKeyId: 'off' });
    advance(MINUTE);
    expect(await adapter.snapshots({}, undefined, WEST)).toMatchObject([
      { state: 'completed', kmsKeyId: expect.stringMatching(/key\/on$/) },
      { state: 'error', stateMessage: 'Given key ID is not accessible' },
    ]);
  });

  it('does not repeat a copy whose reply is lost', async () => {
    const { west, server, copy } = await connect();
    server.gateway.interceptors.add(() => ({ loseReply: true }));
    expect(await copy()).toMatchObject({ failure: { kind: 'outcomeUnknown' } });
    expect(west.ec2.snapshots()).toHaveLength(1);
  });

  it('clones once for a token, and reads the source back', async () => {
    const { ec2, adapter } = await connect();
    const sourceVolumeId = ec2.seedVolume();
    const request = { token: 't', zone: 'us-east-1a', type: 'gp3', sizeGiB: 2, sourceVolumeId, tags: { run: '1' } };
    const clone = () => adapter.perform({ type: 'CopyVolumes', request });
    const { id } = await clone();
    expect(await clone()).toEqual({ ok: true, id });
    expect(await adapter.volumes({ 'tag:run': ['1'] })).toMatchObject([{ id, source: sourceVolumeId, type: 'gp3' }]);
  });

  it.each([
    ['ami', 'SnapshotLocked'],
    ['lock', 'SnapshotLocked'],
    ['lock', 'OperationNotPermitted'],
  ])(
    'reports a snapshot with the hold %s as in use, where a lock answers %s',
    async (hold, deleteLockedSnapshotCode) => {
      const { ec2, adapter, snapshotId } = await connect({ quirks: { deleteLockedSnapshotCode } });
      ec2.holdSnapshot(snapshotId, hold);
      const outcome = await adapter.perform({ type: 'DeleteSnapshot', snapshotId });
      expect(outcome).toMatchObject({ failure: { kind: 'snapshotInUse' } });
    },
  );
});

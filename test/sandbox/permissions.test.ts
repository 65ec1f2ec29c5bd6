// Each flow over the wire, under the policies of a stack that has a key and may take volumes over.
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { expect, it } from 'vitest';
import { Client } from '../../cli/client.js';
import { hostTag, TAG } from '../../functions/core/ebs/tags.js';
import { HOUR, MINUTE, SECOND } from '../../functions/core/util/time.js';
import { synthesizeTemplate } from '../../infra/template.js';
import { DATA } from '../support/fleet.js';
import { GIB } from '../support/served.js';
import { manifest } from '../support/world.js';
import { startForTest } from './start.js';

const keyArn = (digit) => `arn:aws:kms:us-east-1:111122223333:key/6f1e2d3c-0000-4000-8000-00000000000${digit}`;
const [GRANTED, OTHER] = [keyArn(1), keyArn(2)];
const CI = { env: 'ci' };
const TEMPLATE = synthesizeTemplate({ kmsKeyArns: [GRANTED], takeOver: [CI] });
const mount = { path: '/data' };

/** A copy of the template in which no role is allowed this action. */
const without = (action) => JSON.parse(JSON.stringify(TEMPLATE).replaceAll(`"${action}"`, '"none:Nothing"'));

async function open(template = TEMPLATE) {
  const latencies = { snapshot: SECOND, snapshotPerUsedGiB: 0, optimizingPerUsedGiB: 0, copyPerUsedGiB: 0 };
  const sandbox = await startForTest({ template, model: { latencies } });
  const { ec2, hosts } = sandbox.cloud;
  const client = new Client(sandbox.aws);
  const status = async (name = 'data') => (await client.get('Volume', name)).status;
  const apply = (name, spec, kind = 'Volume') => client.apply({ documents: [manifest(kind, name, spec)] });

  /** Advances until the check passes, for at most 40 steps. */
  async function eventually(check, stepMs = 15 * SECOND) {
    for (let step = 1; ; step++) {
      await sandbox.advance(stepMs);
      try {
        return await check();
      } catch (error) {
        if (step === 40) throw error;
      }
    }
  }

  /** Answers with the volume as EC2 has it. */
  const ready = () =>
    eventually(async () => {
      const { phase, message, migration, volumeId } = await status();
      expect([phase, migration], message).toEqual(['Ready', undefined]);
      return ec2.volume(volumeId);
    });

  const launch = (more = {}) => ec2.launch({ tags: { [hostTag('default')]: '' }, ...more });

  /** The volume `data`, on the granted key, mounted on a host of the group `db` and holding `DATA`. */
  async function mounted(more = {}) {
    const host = launch({ group: 'db' });
    await apply('data', { size: '10Gi', kmsKeyId: GRANTED, attach: { autoScalingGroup: 'db' }, mount, ...more });
    const { id } = await ready();
    expect(hosts.write(id, { id: DATA[0] }).ok).toBe(true);
    return { host, id };
  }

  return { sandbox, ec2, hosts, client, status, apply, eventually, ready, launch, mounted };
}

it('attaches, mounts, deletes and restores a volume on a granted key', async () => {
  const { ec2, hosts, client, eventually, ready, mounted } = await open();
  const { host, id } = await mounted();
  expect(ec2.volume(id)).toMatchObject({ kmsKeyId: GRANTED, attachments: [{ instanceId: host, state: 'attached' }] });
  expect(hosts.mounts(host)).toMatchObject([{ volumeId: id, ...mount }]);

  await client.delete({ kind: 'Volume', name: 'data' });
  await eventually(async () => expect(await client.list('Volume')).toEqual([]));
  expect([ec2.volumes(), hosts.mounts(host)]).toEqual([[], []]);
  expect(ec2.snapshots()).toMatchObject([{ volumeId: id, kmsKeyId: GRANTED, state: 'completed' }]);

  await client.restore({ name: 'data' });
  const restored = await ready();
  expect(restored).toMatchObject({ kmsKeyId: GRANTED, data: { writes: DATA } });
  expect(hosts.mounts(host)).toMatchObject([{ volumeId: restored.id, ...mount }]);
});

it('expires final snapshots: one in the trash, and one that the table has forgotten', async () => {
  const { sandbox, ec2, client, apply, ready } = await open();
  const source = ec2.seedVolume();
  const forgotten = { [TAG.disposal]: `${source}/lost`, [TAG.expiresAt]: new Date(sandbox.now()).toISOString() };
  ec2.takeSnapshot(source, { [TAG.deployment]: 'default', ...forgotten });
  await apply('data', { size: '1Gi', keepSnapshotFor: '1h' });
  const { id } = await ready();
  await client.delete({ kind: 'Volume', name: 'data' });
  await sandbox.advance(HOUR + 5 * MINUTE);
  expect(ec2.snapshots({ deleted: true })).toMatchObject(
    [source, id].map((volumeId) => ({ volumeId, state: 'deleted' })),
  );
});

it('never calls a volume Ready on a key that was not granted, and names the key', async () => {
  const { sandbox, ec2, status, apply, eventually } = await open();
  await apply('data', { size: '1Gi', kmsKeyId: OTHER, giveUpAfter: '10s' });
  await eventually(async () => expect((await status()).phase).toBe('Failed'));
  expect((await status()).message).toContain(OTHER);
  expect(ec2.volumes({ deleted: true })).not.toEqual([]);
  expect(ec2.volumes()).toEqual([]);
  expect(sandbox.events.map((event) => event['detail-type'])).not.toContain('Volume Ready');
});

it('takes over and sweeps a foreign volume that has the granted tags, and no other', async () => {
  const { ec2, apply, eventually } = await open();
  const swept = ec2.seedVolume({ tags: { team: 'a', ...CI }, writes: DATA });
  const spared = ec2.seedVolume({ tags: { team: 'a' } });
  const policy = { selector: { tags: { team: 'a' } }, unattachedFor: '1m', grace: '1m', action: 'Destroy' };
  await apply('idle', policy, 'SweepPolicy');
  await eventually(() => expect(ec2.volume(swept)).toBeUndefined(), MINUTE);
  expect(ec2.volume(swept, { deleted: true }).tags).toMatchObject({ [TAG.deployment]: 'default' });
  expect(ec2.snapshots()).toMatchObject([{ volumeId: swept, data: { writes: DATA } }]);
  expect(ec2.volumes().map(({ id, tags }) => [id, tags])).toEqual([[spared, { team: 'a' }]]);
});

it('moves a volume to another zone, and then shrinks it', async () => {
  const { hosts, client, ready, launch, mounted } = await open();
  await mounted();
  const zone = 'us-east-1b';
  const next = launch({ group: 'db', zone });
  await client.move({ name: 'data', zone });
  expect(await ready()).toMatchObject({ zone, kmsKeyId: GRANTED, data: { writes: DATA } });

  await client.shrink({ name: 'data', to: '5Gi' });
  const { id, ...shrunk } = await ready();
  expect(shrunk).toMatchObject({ sizeGiB: 5, kmsKeyId: GRANTED, data: { writes: DATA } });
  expect(hosts.mounts()).toMatchObject([{ volumeId: id, instanceId: next }]);
});

it('retags a volume, and releases it attached as it is', async () => {
  const { ec2, client, apply, eventually, ready, launch } = await open();
  const spec = { size: '1Gi', attach: { instance: launch() } };
  await apply('data', { ...spec, tags: { old: '1' } });
  const { id } = await ready();
  await apply('data', { ...spec, tags: { new: '2' } });
  await ready();
  await client.release({ name: 'data' });
  await eventually(async () => expect(await client.list('Volume')).toEqual([]));
  expect([ec2.volume(id).tags, ec2.volume(id).state]).toEqual([{ new: '2' }, 'in-use']);
});

it('gives each host of a group its member of a set, and deletes them with the set', async () => {
  const { ec2, hosts, client, apply, eventually, launch } = await open();
  const zones = ['us-east-1a', 'us-east-1b'];
  const group = zones.map((zone) => launch({ group: 'kafka', zone }));
  const templates = { data: { size: '1Gi', mount } };
  await apply('kafka', { replicas: 2, zones, attach: { autoScalingGroup: 'kafka' }, templates }, 'VolumeSet');
  const namesOn = (host) => hosts.mounts(host).map(({ volumeId }) => ec2.volume(volumeId).tags[TAG.name]);
  await eventually(() => expect(group.map(namesOn)).toEqual([['kafka-data-0'], ['kafka-data-1']]));

  await client.delete({ kind: 'VolumeSet', name: 'kafka', volumes: true });
  await eventually(() => expect(ec2.volumes()).toEqual([]));
});

it('samples a disk, and grows the volume and its filesystem when it fills', async () => {
  const { ec2, hosts, eventually, mounted } = await open();
  const { id } = await mounted({ autoGrow: { by: '100%', max: '20Gi' } });
  hosts.fill(id, { usedBytes: 9 * GIB });
  await eventually(() => expect(ec2.volume(id)).toMatchObject({ sizeGiB: 20, data: { filesystem: { sizeGiB: 20 } } }));
});

it('answers every read through the reader', async () => {
  const { sandbox, apply, ready } = await open();
  await apply('data', { size: '1Gi' });
  await ready();
  const lambda = new LambdaClient(sandbox.aws);
  for (const request of [
    { op: 'get', kind: 'Volume', name: 'data' },
    { op: 'list', kind: 'Volume', names: ['data'] },
    { op: 'list', kind: 'Trash' },
    { op: 'inventory' },
    { op: 'status' },
    { op: 'apply', dryRun: true, documents: [manifest('Volume', 'data', { size: '2Gi' })] },
  ]) {
    const command = { FunctionName: 'ebs-reconciler-default-reader', Payload: JSON.stringify(request) };
    const { Payload } = await lambda.send(new InvokeCommand(command));
    expect(JSON.parse(Payload.transformToString())).toMatchObject({ ok: true });
  }
});

it('remembers a denial that does not keep the volume from being Ready', async () => {
  const { sandbox, apply, ready } = await open(without('events:PutEvents'));
  await apply('data', { size: '1Gi' });
  await ready();
  sandbox.expectDenials(
    'ebs-reconciler-default-reconcile events:PutEvents arn:aws:events:us-east-1:111122223333:event-bus/default',
  );
});

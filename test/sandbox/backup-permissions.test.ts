import { expect, it } from 'vitest';
import { Client } from '../../cli/client.js';
import { MINUTE } from '../../functions/core/util/time.js';
import { synthesizeTemplate } from '../../infra/template.js';
import { manifest } from '../support/world.js';
import { startForTest } from './start.js';

const WEST = 'us-west-2';
const KEY = 'arn:aws:kms:us-east-1:111122223333:key/volumes';
const WEST_KEY = 'arn:aws:kms:us-west-2:111122223333:key/copies';
const template = synthesizeTemplate({ kmsKeyArns: [KEY], copyRegions: [{ region: WEST, kmsKeyArn: WEST_KEY }] });

// `startForTest` fails the test if IAM denies any call.
it('backs up, copies, expires, clones and restores in the second region, with only what the roles allow', async () => {
  const sandbox = await startForTest({ template });
  const { ec2, hosts } = sandbox.cloud;
  const westEc2 = sandbox.cloud.region(WEST).ec2;
  const [east, west] = ['us-east-1', WEST].map((region) => new Client({ ...sandbox.aws, region }));
  const instance = ec2.launch({ tags: { 'ebs-reconciler:host:default': 'true' } });
  ec2.attach(ec2.seedVolume(), instance);
  const volume = (name) =>
    manifest('Volume', name, { size: '1Gi', kmsKeyId: KEY, attach: { instance }, mount: { path: `/${name}` } });
  await east.apply({ documents: [volume('data'), volume('wal')] });
  await sandbox.advance(2 * MINUTE);
  const { volumeId } = (await east.get('Volume', 'data')).status;
  hosts.write(volumeId, { id: 'row' });

  const policy = {
    selector: { names: ['data', 'wal'] },
    schedule: '*/15 * * * *',
    consistency: 'Filesystem',
    keep: { last: 1 },
    copyTo: [{ region: WEST, kmsKeyId: WEST_KEY }],
  };
  await east.apply({ documents: [manifest('BackupPolicy', 'often', policy)] });
  await east.clone({ name: 'data', as: 'twin' });
  await sandbox.advance(60 * MINUTE);
  expect(sandbox.cloud.journal.map(({ action }) => action)).toEqual(
    expect.arrayContaining(['CreateSnapshots', 'CopyVolumes']),
  );
  expect(westEc2.snapshots()).toContainEqual(expect.objectContaining({ state: 'completed', kmsKeyId: WEST_KEY }));
  expect(westEc2.snapshots({ deleted: true }).map(({ state }) => state)).toContain('deleted');

  await west.restoreBackup({ names: ['data'], at: new Date(sandbox.now()).toISOString(), as: 'rescued' });
  await sandbox.advance(2 * MINUTE);
  expect(westEc2.volumes()).toMatchObject([{ state: 'available', data: { writes: ['row'] } }]);
});

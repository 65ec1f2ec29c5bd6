import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { pathToFileURL } from 'node:url';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { EC2 } from '@aws-sdk/client-ec2';
import { afterAll, expect, it } from 'vitest';
import { API_VERSION } from '../../functions/core/api/spec.js';
import { hostTag, TAG } from '../../functions/core/ebs/tags.js';
import { packagePath } from '../../package-root.js';
import { toDeployment } from '../../sandbox/wire/deployment.js';
import { motoTemplate, PLACE, startMoto } from './moto.js';
import { findNode24, run } from './tools.js';

const moto = await startMoto();
const node = findNode24();
const ec2 = new EC2(moto.connection);
const { table, functions } = toDeployment(await motoTemplate());

// moto would run a function in Docker. This accepts the wake-ups in its place, and the test runs the worker.
const wakeUps = [];
const front = createServer((incoming, reply) => {
  const { url, method, headers } = incoming;
  if (url.endsWith('/invocations')) {
    wakeUps.push(url.split('/').at(-2));
    return reply.writeHead(202).end();
  }
  const forward = request(moto.url + url, { method, headers }, (answer) =>
    answer.pipe(reply.writeHead(answer.statusCode, answer.headers)),
  );
  incoming.pipe(forward.on('error', () => reply.destroy()));
}).listen(0, '127.0.0.1');
await once(front, 'listening');
afterAll(() => void front.close());

const RUNTIME = `
  const [bundle, event, timeoutMs] = process.argv.slice(1);
  const { handler } = await import(bundle);
  const result = await handler(JSON.parse(event), { getRemainingTimeInMillis: () => Number(timeoutMs) });
  console.log(JSON.stringify({ result }));`;

/** A cold start, with nothing in its environment but what the template and Lambda put there. */
async function invoke(name, event = {}) {
  const { variables, timeoutMs } = functions.find((each) => each.name.endsWith(name));
  const env = {
    ...variables,
    AWS_REGION: PLACE.region,
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_ENDPOINT_URL: `http://127.0.0.1:${front.address().port}`,
  };
  const bundle = pathToFileURL(packagePath('dist', 'lambda', name, 'index.mjs')).href;
  const args = ['--input-type=module', '-e', RUNTIME, bundle, JSON.stringify(event), String(timeoutMs)];
  const lines = (await run(node, args, { env })).trim().split('\n');
  return JSON.parse(lines.at(-1)).result;
}

async function api(request) {
  const answer = await invoke('api', request);
  expect(answer.error).toBeUndefined();
  return answer.result;
}

const apply = (spec) =>
  api({ op: 'apply', documents: [{ apiVersion: API_VERSION, kind: 'Volume', metadata: { name: 'data' }, spec }] });

const Filters = [{ Name: `tag:${TAG.name}`, Values: ['data'] }];
const volumes = async () => (await ec2.describeVolumes({ Filters })).Volumes;

async function workUntil(wanted) {
  const work = async () => {
    await invoke('reconcile');
    return (await api({ op: 'list', kind: 'Volume' })).items.map(({ status }) => status);
  };
  await expect.poll(work, { timeout: 120_000, interval: 1000 }).toMatchObject(wanted);
}

it('take a volume through its life on Node 24, against moto', async () => {
  await new DynamoDB(moto.connection).createTable(table);
  const { Instances } = await ec2.runInstances({
    ImageId: (await ec2.describeImages({ Owners: ['amazon'] })).Images[0].ImageId,
    MinCount: 1,
    MaxCount: 1,
    Placement: { AvailabilityZone: 'us-east-1b' },
    TagSpecifications: [{ ResourceType: 'instance', Tags: [{ Key: hostTag('default'), Value: 'true' }] }],
  });
  const instance = Instances[0].InstanceId;

  await apply({ size: '3Gi', attach: { instance } });
  expect(wakeUps).toEqual([functions.find(({ name }) => name.endsWith('reconcile')).name]);
  await workUntil([{ phase: 'Ready' }]);
  expect(await volumes()).toMatchObject([
    { Size: 3, AvailabilityZone: 'us-east-1b', Encrypted: true, Attachments: [{ InstanceId: instance }] },
  ]);
  const [{ VolumeId }] = await volumes();

  await apply({ size: '5Gi', attach: { instance }, tags: { team: 'payments' } });
  await workUntil([{ phase: 'Ready', sizeGiB: 5 }]);
  expect(await volumes()).toMatchObject([
    { Size: 5, Tags: expect.arrayContaining([{ Key: 'team', Value: 'payments' }]) },
  ]);
  expect(await invoke('sweep', { task: 'audit' })).toMatchObject({ stuck: 0, lost: 0, unclaimed: 0 });

  wakeUps.length = 0;
  await invoke('on-event', {
    source: 'aws.ec2',
    'detail-type': 'EBS Volume Notification',
    resources: [`arn:aws:ec2:${PLACE.region}:${PLACE.account}:volume/${VolumeId}`],
    detail: { event: 'modifyVolume', result: 'completed' },
  });
  expect(wakeUps).toHaveLength(1);

  await api({ op: 'delete', kind: 'Volume', name: 'data' });
  await workUntil([]);
  expect(await volumes()).toEqual([]);
  const { Snapshots } = await ec2.describeSnapshots({ Filters: [{ Name: 'volume-id', Values: [VolumeId] }] });
  expect(Snapshots).toMatchObject([{ State: 'completed', VolumeSize: 5 }]);
});

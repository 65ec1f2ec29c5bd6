import { EventBridge } from '@aws-sdk/client-eventbridge';
import { beforeAll, expect, it } from 'vitest';
import { parseTrigger } from '../../functions/aws/triggers.js';
import { motoTemplate, PLACE, startMoto } from './moto.js';

const moto = await startMoto();
const bus = new EventBridge(moto.connection);
const resources = Object.values((await motoTemplate()).Resources);
const propertiesOf = (type) => resources.filter(({ Type }) => Type === type).map(({ Properties }) => Properties);
const rules = propertiesOf('AWS::Events::Rule').filter(({ EventPattern }) => EventPattern);

async function sqs(action, input) {
  const headers = {
    'content-type': 'application/x-amz-json-1.0',
    'x-amz-target': `AmazonSQS.${action}`,
    // moto reads the service and the region from here, and checks no signature.
    authorization: `AWS4-HMAC-SHA256 Credential=test/20260101/${PLACE.region}/sqs/aws4_request, Signature=none`,
  };
  const reply = await fetch(moto.url, { method: 'POST', headers, body: JSON.stringify(input) });
  expect(reply.status).toBe(200);
  return reply.json();
}

let QueueUrl: string;
beforeAll(async () => {
  ({ QueueUrl } = await sqs('CreateQueue', { QueueName: 'hints', Attributes: { VisibilityTimeout: '3600' } }));
  for (const { Name, EventPattern } of rules) {
    await bus.putRule({ Name, EventPattern: JSON.stringify(EventPattern) });
    await bus.putTargets({
      Rule: Name,
      Targets: [{ Id: 'q', Arn: `arn:aws:sqs:${PLACE.region}:${PLACE.account}:hints` }],
    });
  }
});

/** What the rules hand to their target. */
async function deliver([Source, DetailType, detail, Resources = []]) {
  const sent = await bus.putEvents({ Entries: [{ Source, DetailType, Detail: JSON.stringify(detail), Resources }] });
  expect(sent.FailedEntryCount).toBe(0);
  const { Messages = [] } = await sqs('ReceiveMessage', { QueueUrl, MaxNumberOfMessages: 10 });
  return Messages.map(({ Body }) => JSON.parse(Body));
}

// Shaped as in AWS's documentation and in recordings of real events. The ids are made up.
const volumeId = 'vol-0a1b2c3d4e5f60718';
const instanceId = 'i-0f1e2d3c4b5a69788';
const volumeArn = `arn:aws:ec2:us-east-1:111122223333:volume/${volumeId}`;
const instanceArn = `arn:aws:ec2:us-east-1:111122223333:instance/${instanceId}`;
const keyArn = 'arn:aws:kms:us-east-1:111122223333:key/6f1e2d3c-0000-4000-8000-5a4b3c2d1e0f';
const snapshotArn = 'arn:aws:ec2::us-east-1:snapshot/snap-0c1d2e3f4a5b67890';

const ebs = (event, result, cause = '', ...more) => [
  'aws.ec2',
  'EBS Volume Notification',
  { event, result, cause, 'request-id': '' },
  [volumeArn, ...more],
];
const trail = (eventName) => [
  'aws.ec2',
  'AWS API Call via CloudTrail',
  {
    eventSource: 'ec2.amazonaws.com',
    eventName,
    eventType: 'AwsApiCall',
    readOnly: false,
    requestParameters: { volumeId, force: false },
    responseElements: { volumeId, instanceId, device: '/dev/sdf' },
  },
];
const command = (document) => [
  'aws.ssm',
  'EC2 Command Invocation Status-change Notification',
  { 'command-id': '3b8f5a21', 'document-name': document, 'instance-id': instanceId, status: 'Success' },
  [instanceArn],
];
const snapshot = {
  event: 'createSnapshot',
  result: 'succeeded',
  snapshot_id: snapshotArn,
  source: `arn:aws:ec2::us-east-1:volume/${volumeId}`,
};
const stateChange = { 'instance-id': instanceId, state: 'terminated' };

it.each([
  ['a new volume', ebs('createVolume', 'available'), { volumeId }],
  ['a failed attach', ebs('attachVolume', 'failed', 'disabled', keyArn), { volumeId, failureCause: 'disabled' }],
  ['a modification', ebs('modifyVolume', 'optimizing'), { volumeId }],
  ['a deletion', ebs('deleteVolume', 'deleted'), { volumeId }],
  ['an attach', trail('AttachVolume'), { volumeId, attached: true }],
  ['a detach', trail('DetachVolume'), { volumeId, attached: false }],
  [
    "a host's snapshots",
    [
      'aws.ec2',
      'EBS Multi-Volume Snapshots Completion Status',
      {
        event: 'createSnapshots',
        result: 'succeeded',
        snapshots: [{ snapshot_id: snapshotArn, source: snapshot.source }],
      },
      [snapshotArn],
    ],
    { volumeId },
  ],
  ['a snapshot', ['aws.ec2', 'EBS Snapshot Notification', snapshot, [snapshotArn]], { volumeId }],
  ['a host', ['aws.ec2', 'EC2 Instance State-change Notification', stateChange, [instanceArn]], { instanceId }],
  ['a group', ['aws.autoscaling', 'EC2 Instance Launch Successful', { EC2InstanceId: instanceId }], { instanceId }],
  ['our command', command(propertiesOf('AWS::SSM::Document')[0].Name), { about: 'command', instanceId }],
])("moto's EventBridge delivers the event of %s once, in a form that we understand", async (_, event, hint) => {
  expect((await deliver(event)).map(parseTrigger)).toMatchObject([hint]);
});

it.each([
  ["someone else's command", command('AWS-RunShellScript')],
  ['another call in the trail', trail('CreateTags')],
  ['one of our own events', ['ebs-reconciler', 'Volume Ready', { volumeId }]],
  ['a look-alike from another source', ['acme', ...ebs('createVolume', 'available').slice(1)]],
])("moto's EventBridge does not deliver %s", async (_, event) => {
  expect(await deliver(event)).toEqual([]);
});

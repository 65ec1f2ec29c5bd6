import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parseTrigger } from '../../functions/aws/triggers.js';

const volumeId = 'vol-0a1b2c3d4e5f60718';
const instanceId = 'i-0f1e2d3c4b5a69788';
const volumeArn = `arn:aws:ec2:us-east-1:111122223333:volume/${volumeId}`;
const keyArn = 'arn:aws:kms:us-east-1:111122223333:key/6f1e2d3c-0000-4000-8000-5a4b3c2d1e0f';

const event = (source, type, detail, resources = []) => ({ source, 'detail-type': type, detail, resources });
const ebs = (detail, resources = [volumeArn]) => event('aws.ec2', 'EBS Volume Notification', detail, resources);
const trail = (detail) =>
  event('aws.ec2', 'AWS API Call via CloudTrail', { requestParameters: { volumeId }, ...detail });
const volume = { about: 'volume', volumeId };

it.each([
  ['a created volume', ebs({ event: 'createVolume', result: 'available', cause: '' }), volume],
  [
    'a failed attach that lists its key first',
    ebs({ event: 'attachVolume', result: 'failed', cause: 'The key is disabled.' }, [keyArn, volumeArn]),
    { ...volume, failureCause: 'The key is disabled.' },
  ],
  ['an attach', trail({ eventName: 'AttachVolume' }), { ...volume, attached: true }],
  ['a detach', trail({ eventName: 'DetachVolume' }), { ...volume, attached: false }],
  ['a refused attach', trail({ eventName: 'AttachVolume', errorCode: 'Client.VolumeInUse' }), volume],
  [
    'a snapshot',
    event('aws.ec2', 'EBS Snapshot Notification', { source: `arn:aws:ec2::us-east-1:volume/${volumeId}` }),
    volume,
  ],
  [
    'an instance',
    event('aws.ec2', 'EC2 Instance State-change Notification', { 'instance-id': instanceId }),
    { about: 'instance', instanceId },
  ],
  [
    'a group',
    event('aws.autoscaling', 'EC2 Instance Launch Successful', { EC2InstanceId: instanceId }),
    { about: 'instance', instanceId },
  ],
  [
    'a command',
    event('aws.ssm', 'EC2 Command Invocation Status-change Notification', { 'instance-id': instanceId }),
    { about: 'command', instanceId },
  ],
  ['another source', { ...ebs({}), source: 'acme' }, undefined],
  ['another call', trail({ eventName: 'RunInstances' }), undefined],
  ['an id that is a wildcard', ebs({}, ['volume/vol-*']), undefined],
  ['a call with no parameters', trail({ eventName: 'DetachVolume', requestParameters: null }), undefined],
])('reads the event of %s', (_, input, hint) => {
  expect(parseTrigger(input)).toEqual(hint);
});

it('drops whatever is malformed, and never throws', () => {
  const property = fc.property(fc.jsonValue(), fc.jsonValue(), (a, b) => {
    expect(
      [parseTrigger(a), parseTrigger(ebs(a, b)), parseTrigger({ ...trail({}), detail: a })].filter(Boolean),
    ).toEqual([]);
  });
  fc.assert(property, { seed: 1 });
});

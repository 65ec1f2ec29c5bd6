import { describe, expect, it } from 'vitest';
import { createBus } from '../../functions/aws/bus.js';
import { createHosts } from '../../functions/aws/hosts.js';
import { DynamoStore } from '../../functions/aws/store.js';
import { ReadError } from '../../functions/engine/ports.js';
import { toMetricsLine } from '../../functions/handlers/metrics.js';
import { ServiceError } from '../../sandbox/wire/service.js';

describe("a command's result", () => {
  const report = '{"volumeId":"vol-0a1b2c3d4e5f60718","ok":true}\n';
  const result = (reply) =>
    createHosts(() => (reply instanceof Error ? Promise.reject(reply) : Promise.resolve(reply)), 'doc').result(
      'c',
      'i',
    );

  it.each([
    [new ServiceError('InvocationDoesNotExist', ''), { state: 'pending' }],
    [{ Status: 'Delayed' }, { state: 'pending' }],
    [{ Status: 'InProgress', ExecutionStartDateTime: '' }, { state: 'pending' }],
    [
      { Status: 'InProgress', ExecutionStartDateTime: '2026-01-01T00:00:00Z' },
      { state: 'pending', started: true },
    ],
    [{ Status: 'Cancelling' }, { state: 'pending' }],
    [
      { Status: 'Success', StandardOutputContent: report },
      { state: 'finished', output: report },
    ],
    [
      { Status: 'Failed', StandardOutputContent: report },
      { state: 'finished', output: report },
    ],
    [
      { Status: 'Failed', StandardErrorContent: 'bash: not found\n' },
      { state: 'lost', message: 'The command ended as Failed: bash: not found' },
    ],
  ])('reads %j as %j', async (reply, seen) => {
    expect(await result(reply)).toEqual(seen);
  });

  it('is never lost just because it cannot be read', async () => {
    await expect(result(new ServiceError('ThrottlingException', ''))).rejects.toThrow(ReadError);
  });
});

it('counts as published only the events that EventBridge accepted', async () => {
  const notices = Array.from({ length: 23 }, (_, i) => ({ id: `${i}`, type: 'Volume Ready', at: 0, detail: {} }));
  const bus = createBus(async (_, { Entries }) => {
    const details = Entries.map(({ Detail }) => JSON.parse(Detail));
    if (details.some(({ eventId }) => eventId === '10')) throw new Error('socket hang up');
    const accepts = ({ eventId, deployment }) => deployment === 'prod' && eventId !== '3';
    return { Entries: details.map((each) => (accepts(each) ? { EventId: 'e' } : { ErrorCode: 'InternalFailure' })) };
  }, 'prod');
  expect((await bus.publish(notices)).join()).toBe('0,1,2,4,5,6,7,8,9,20,21,22');
});

describe('keys that DynamoDB leaves unread', () => {
  const keys = [...'abcdefghij'].map((name) => ({ kind: 'Volume', name }));
  const storeReading = (count) =>
    new DynamoStore(
      async (_, { RequestItems: { t } }) => ({
        Responses: { t: t.Keys.slice(0, count) },
        UnprocessedKeys: { t: { Keys: t.Keys.slice(count) } },
      }),
      't',
      { sleep: async () => {} },
    );

  it('are asked for again', async () => {
    expect(await storeReading(1).get(keys)).toMatchObject(keys);
  });

  it('never pass for absent ones', async () => {
    await expect(storeReading(0).get(keys)).rejects.toThrow('10 keys unprocessed');
  });
});

it('publishes three metrics, with the deployment as their only dimension', () => {
  const line = JSON.parse(toMetricsLine('prod', { stuck: 2, lost: 0, unclaimed: 5 }));
  expect(line).toMatchObject({ Deployment: 'prod', StuckRecords: 2, LostVolumes: 0, UnclaimedVolumes: 5 });
  expect(line._aws.CloudWatchMetrics).toEqual([
    {
      Namespace: 'EbsReconciler',
      Dimensions: [['Deployment']],
      Metrics: ['StuckRecords', 'LostVolumes', 'UnclaimedVolumes'].map((Name) => ({ Name, Unit: 'Count' })),
    },
  ]);
});

it.each([0, 3])('publishes %s problems with backups, for a deployment that has backups', (backupProblems) => {
  const line = JSON.parse(toMetricsLine('prod', { stuck: 0, lost: 0, unclaimed: 0, backupProblems }));
  expect(line.BackupProblems).toBe(backupProblems);
  expect(line._aws.CloudWatchMetrics[0].Metrics).toContainEqual({ Name: 'BackupProblems', Unit: 'Count' });
});

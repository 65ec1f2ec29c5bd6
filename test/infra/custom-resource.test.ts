import { createServer } from 'node:http';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { createHandler } from '../../functions/custom-resource/handler.js';
import { respond } from '../../functions/custom-resource/transport.js';

const MINUTE = 60_000;

/** CloudFormation on one side of the handler, and on the other an API that keeps records in a map. */
function setUp() {
  const records = new Map();
  const world = { records, answers: [], status: { phase: 'Pending' }, deletes: 'at once' };
  let uids = 0;
  const operations = {
    apply({ documents: [{ kind, metadata, spec }] }) {
      const old = records.get(metadata.name)?.metadata;
      const uid = old?.uid ?? `uid${++uids}`;
      records.set(metadata.name, {
        kind,
        spec,
        metadata: { ...metadata, uid, generation: (old?.generation ?? 0) + 1 },
      });
      return { items: [{ kind, name: metadata.name, uid, change: old ? 'configured' : 'created' }] };
    },
    list({ names }) {
      const found = names.flatMap((name) => records.get(name) ?? []);
      return { items: found.map((each) => ({ ...each, status: { observedGeneration: 1, ...world.status } })) };
    },
    delete({ name }) {
      if (world.deletes === 'at once') records.delete(name);
      return { change: world.deletes === 'refused' ? 'refused' : 'deleting', message: 'It is protected.' };
    },
  };
  world.api = async (request) => ({ ok: true, result: operations[request.op](request) });
  world.respond = async (body) => world.answers.push(JSON.parse(body));
  const handler = createHandler({
    invoke: (_, request) => world.api(request),
    respond: (_, body) => world.respond(body),
    // So that the function does all of its own waiting. `first-deploy.test.ts` runs the state machine.
    startWaiter: () => Promise.reject(new Error('Access denied.')),
    random: () => 0.5,
    clock: { now: () => Date.now(), sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)) },
  });

  world.send = async (RequestType, { name = 'data', logicalId = 'Data', id, ...properties } = {}) => {
    const before = world.answers.length;
    const Document = JSON.stringify({ kind: 'Volume', metadata: { name }, spec: { size: '1Gi', iops: 4000 } });
    const event = {
      RequestType,
      StackId: 'stack',
      RequestId: `request-${before}`,
      LogicalResourceId: logicalId,
      PhysicalResourceId: id,
      ResourceProperties: { ApiFunction: 'api', Document, OnRemoval: 'Delete', WaitSeconds: '0', ...properties },
    };
    const running = handler(event, { getRemainingTimeInMillis: () => 15 * MINUTE });
    await vi.advanceTimersByTimeAsync(15 * MINUTE - 1);
    expect(world.answers).toHaveLength(before + 1);
    await running;
    const { Status, Reason, PhysicalResourceId, Data } = world.answers.at(-1);
    return { status: Status, reason: Reason, id: PhysicalResourceId, data: Data };
  };
  return world;
}

describe('the custom resource', () => {
  let world = setUp();
  beforeEach(() => {
    vi.useFakeTimers();
    vi.spyOn(console, 'info').mockImplementation(() => {});
    world = setUp();
  });
  afterEach(() => vi.useRealTimers());

  it('declares a record, keeps its id through an update, and deletes it when told to', async () => {
    const { id } = await world.send('Create');
    expect(world.records.get('data').spec).toEqual({ size: '1Gi', iops: 4000 });
    expect(await world.send('Update', { id })).toMatchObject({ status: 'SUCCESS', id });
    expect(await world.send('Delete', { id })).toMatchObject({ status: 'SUCCESS', id });
    expect(world.records.size).toBe(0);
  });

  it('swaps records when the name changes', async () => {
    const { id } = await world.send('Create', { name: 'data-2' });
    expect((await world.send('Update', { id, name: 'data' })).id).not.toBe(id);
    await world.send('Delete', { id, name: 'data-2' });
    expect([...world.records.keys()]).toEqual(['data']);
  });

  describe('deletes nothing', () => {
    const expectKept = async (options) => {
      expect(await world.send('Delete', options)).toMatchObject({ status: 'SUCCESS' });
      expect(world.records.has('data')).toBe(true);
    };

    it('under the default policy', async () => {
      await expectKept({ id: (await world.send('Create')).id, OnRemoval: 'Retain' });
    });

    it('that was there before it', async () => {
      await world.send('Create', { logicalId: 'Earlier' });
      await expectKept({ id: (await world.send('Create')).id });
    });

    it('when its construct has only moved', async () => {
      const { id } = await world.send('Create');
      await world.send('Create', { logicalId: 'Moved' });
      await expectKept({ id });
    });

    it('that has since taken the name', async () => {
      const { id } = await world.send('Create');
      world.records.get('data').metadata.uid = 'another';
      await expectKept({ id });
    });

    it('on the rollback of a create that was refused', async () => {
      await world.send('Create');
      const { api } = world;
      const error = { message: 'Invalid.', retryable: false, problems: [{ message: 'spec.zone cannot change.' }] };
      world.api = async () => ({ ok: false, error });
      const created = await world.send('Create');
      expect(created).toMatchObject({ status: 'FAILED', reason: 'Invalid. spec.zone cannot change.' });
      world.api = api;
      await expectKept({ id: created.id });
    });
  });

  it('waits for Ready, and gives the volume id', async () => {
    setTimeout(() => Object.assign(world.status, { phase: 'Ready', volumeId: 'vol-1' }), MINUTE);
    expect(await world.send('Create', { WaitSeconds: '120' })).toMatchObject({
      status: 'SUCCESS',
      data: { VolumeId: 'vol-1' },
    });
  });

  it('does not take the Ready of an older spec', async () => {
    world.status = { phase: 'Ready' };
    const { id } = await world.send('Create');
    expect(await world.send('Update', { id, WaitSeconds: '60' })).toMatchObject({ status: 'FAILED', id });
  });

  it('fails with the cause when the record does, and lets the rollback find it', async () => {
    world.status = { phase: 'Failed', message: 'No such zone.' };
    const { id, reason } = await world.send('Create', { WaitSeconds: '60' });
    expect(reason).toBe('Volume data is Failed. No such zone.');
    await world.send('Delete', { id });
    expect(world.records.size).toBe(0);
  });

  it.each([
    ['refused', 'It is protected.'],
    ['slowly', 'The custom resource ran out of time. Volume data is Deleting. A snapshot is pending.'],
  ])('fails when the record is deleted %s', async (deletes, reason) => {
    const { id } = await world.send('Create');
    Object.assign(world, { deletes, status: { phase: 'Deleting', message: 'A snapshot is pending.' } });
    expect(await world.send('Delete', { id })).toMatchObject({ status: 'FAILED', reason });
  });

  it('answers in time when the API hangs', async () => {
    world.api = () => new Promise(() => {});
    expect(await world.send('Create')).toMatchObject({
      status: 'FAILED',
      reason: 'The custom resource ran out of time.',
    });
  });

  it('answers when its properties make no sense', async () => {
    expect(await world.send('Create', { Document: '{' })).toMatchObject({ status: 'FAILED' });
  });

  it('keeps its answer within what CloudFormation takes', async () => {
    world.api = async () => ({ ok: false, error: { message: '\u0001'.repeat(9000), retryable: false } });
    await world.send('Create');
    expect(Buffer.byteLength(JSON.stringify(world.answers[0]))).toBeLessThan(4096);
  });

  it('outlasts a new role that is still refused, and an answer that is lost', async () => {
    const { api, respond } = world;
    world.api = world.respond = () => Promise.reject(new Error('Not yet.'));
    setTimeout(() => Object.assign(world, { api }), 10_000);
    setTimeout(() => Object.assign(world, { respond }), 17_000);
    expect(await world.send('Create')).toMatchObject({ status: 'SUCCESS' });
  });
});

it('puts its answer with no content type, which the signature of the URL leaves out', async () => {
  const server = createServer((request, reply) => {
    const signed = request.method === 'PUT' && !request.headers['content-type'] && request.url === '/signed';
    reply.writeHead(signed ? 200 : 403, { connection: 'close' }).end();
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  try {
    const url = `http://127.0.0.1:${server.address().port}`;
    await respond(`${url}/signed`, '{}');
    await expect(respond(`${url}/expired`, '{}')).rejects.toThrow('HTTP 403');
  } finally {
    server.close();
  }
});

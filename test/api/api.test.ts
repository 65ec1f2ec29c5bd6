import { describe, expect, it } from 'vitest';
import { createWorld, manifest, timeout } from '../support/world.js';

const volume = (name, spec = { size: '1Gi' }, labels?) => manifest('Volume', name, spec, labels);

describe('apply', () => {
  it('tells a new, an identical and a changed spec apart', async () => {
    const world = createWorld();
    const answers = [];
    for (const size of ['1Gi', '1024Mi', '2Gi']) answers.push(...(await world.apply('data', { size })).items);
    expect(answers).toMatchObject([
      { change: 'created', generation: 1 },
      { change: 'unchanged', generation: 1 },
      { change: 'configured', generation: 2 },
    ]);
  });

  it.each([
    ['a bare number', volume('bad', { size: 10 }), /unit/],
    ['an unknown field', volume('bad', { size: '1Gi', ipos: 3000 }), /iops/],
    ['IOPS beyond the limit', volume('bad', { size: '4Gi', type: 'io1', iops: 64_000 }), /iops/],
    ['a name given twice', volume('good'), /good/],
    ['an edit that only the table shows to be wrong', volume('old', { size: '1Gi', zone: 'us-east-1b' }), /us-east-1a/],
  ])('stores nothing when one document has %s', async (_, bad, message) => {
    const world = createWorld();
    await world.ready('old', { size: '1Gi', zone: 'us-east-1a' });
    const error = await world.call('apply', { documents: [volume('good'), bad] }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'Invalid', retryable: false });
    expect(error.problems[0]).toMatchObject({ document: 1, message: expect.stringMatching(message) });
    await world.advance('2m');
    expect([await world.names(), world.ec2.volumes().length]).toEqual([['old'], 1]);
  });

  it('stores nothing when one of its names is being deleted', async () => {
    const world = createWorld();
    await world.ready('old', { size: '1Gi' });
    await world.delete('old');
    await expect(world.call('apply', { documents: [volume('good'), volume('old')] })).rejects.toMatchObject({
      code: 'Conflict',
      retryable: true,
    });
    expect(await world.names()).toEqual(['old']);
  });

  it('stores nothing on a dry run', async () => {
    const world = createWorld();
    const { items } = await world.call('apply', { documents: [volume('data')], dryRun: true });
    expect(items).toMatchObject([{ change: 'created', after: { spec: { size: '1Gi' } } }]);
    await world.advance('2m');
    expect([await world.names(), world.ec2.volumes()]).toEqual([[], []]);
  });

  it('makes one volume when the same name is applied twice at once', async () => {
    const world = createWorld();
    const request = () => world.deployment.request({ op: 'apply', documents: [volume('data')] });
    const answers = await world.rig.finish(Promise.all([request(), request()]));
    expect(answers.map(({ result }) => result.items[0].change).sort()).toEqual(['created', 'unchanged']);
    await world.advance('1m');
    expect(world.ec2.volumes()).toHaveLength(1);
  });
});

describe('errors', () => {
  it.each([
    [null, 'Invalid'],
    [{ op: 'constructor' }, 'Invalid'],
    [{ op: 'get', kind: 'Disk', name: 'data' }, 'Invalid'],
    [{ op: 'delete', kind: 'Volume' }, 'Invalid'],
    [{ op: 'delete', kind: 'Volume', name: 'data', force: 'maybe' }, 'Invalid'],
    [{ op: 'list', kind: 'Volume', limit: 0 }, 'Invalid'],
    [{ op: 'attach', name: 'data', instance: 'web-1' }, 'Invalid'],
    [{ op: 'get', kind: 'Volume', name: 'data' }, 'NotFound'],
    [{ op: 'detach', name: 'data' }, 'NotFound'],
    [{ op: 'pause', name: 'data' }, 'NotFound'],
  ])('answers %j with %s', async (request, code) => {
    expect(await createWorld().deployment.request(request)).toMatchObject({
      ok: false,
      error: { code, retryable: false },
    });
  });

  it('calls a table that does not answer retryable', async () => {
    const world = createWorld();
    world.onCall('write', () => Promise.reject(timeout()), Infinity);
    await expect(world.apply('data', { size: '1Gi' })).rejects.toMatchObject({ code: 'Unavailable', retryable: true });
  });

  it('does not count deleting what is absent as one', async () => {
    expect(await createWorld().delete('data')).toMatchObject({ change: 'absent' });
  });

  it('lets one refusal in a list stop no other delete', async () => {
    const world = createWorld();
    const { volumeId } = await world.ready('kept', { size: '1Gi', protected: true });
    await world.ready('doomed', { size: '1Gi' });
    const { items } = await world.call('deleteMany', { kind: 'Volume', names: ['kept', 'doomed', 'nothing'] });
    expect(items.map(({ change }) => change)).toEqual(['refused', 'deleting', 'absent']);
    await world.advance('5m');
    expect(world.ec2.volumes()).toMatchObject([{ id: volumeId }]);
  });
});

describe('lists', () => {
  it.each([
    [undefined, 25],
    [{ parity: 'odd' }, 12],
  ])('give each record with labels %j once, in pages', async (labels, count) => {
    const world = createWorld();
    const documents = Array.from({ length: 25 }, (_, n) =>
      volume(`v${n}`, undefined, { parity: n % 2 ? 'odd' : 'even' }),
    );
    await world.call('apply', { documents });
    const names = [];
    let nextToken: string | undefined;
    do {
      const page = await world.call('list', { kind: 'Volume', limit: 5, labels, nextToken });
      expect(page.items.length).toBeLessThanOrEqual(5);
      names.push(...page.items.map(({ metadata }) => metadata.name));
      nextToken = page.nextToken;
    } while (nextToken);
    expect([names.length, new Set(names).size]).toEqual([count, count]);
  });
});

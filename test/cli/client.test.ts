import { describe, expect, it } from 'vitest';
import { ApiError } from '../../cli/index.js';
import { MAX_BATCH, MAX_DOCUMENTS } from '../../functions/core/api/operations.js';
import { inTurn, lambdaError, lostReply, manifest, page, refusal, standIn, volume } from './stand-in.js';

const denied = lambdaError(403, 'AccessDeniedException');
const numbered = (length, make) => Array.from({ length }, (_, n) => make(`v${n}`));

describe('repeating a request', () => {
  it('repeats a read whose reply was lost', async () => {
    const { client } = await standIn({ get: inTurn(lostReply, volume('data')) });
    expect((await client.get('Volume', 'data')).metadata.name).toBe('data');
  });

  it('counts a growth once although its reply was lost, and two growths twice', async () => {
    const counted = new Set();
    const { client, requests } = await standIn({
      grow({ requestId }) {
        counted.add(requestId ?? requests.length);
        return requests.length === 1 ? lostReply : { sizeGiB: 10 + 5 * counted.size };
      },
    });
    expect((await client.grow({ name: 'data', by: '5Gi' })).sizeGiB).toBe(15);
    expect((await client.grow({ name: 'data', by: '5Gi' })).sizeGiB).toBe(20);
  });

  it.each(['move', 'cancel', 'retry', 'release', 'restore'])('never repeats a %s that may have landed', async (op) => {
    const { client, requests } = await standIn({ [op]: () => lostReply });
    await expect(client[op]({ name: 'data' })).rejects.toThrow('may have been carried out');
    expect(requests).toHaveLength(1);
  });

  it('repeats anything that Lambda throttled, since it never ran', async () => {
    const { client } = await standIn({
      release: inTurn(lambdaError(429, 'TooManyRequestsException'), { message: 'Ok' }),
    });
    expect(await client.release({ name: 'data' })).toEqual({ message: 'Ok' });
  });

  it('throws a refusal at once, with its code', async () => {
    const { client, requests } = await standIn({ delete: () => refusal('Protected', 'It is protected.') });
    const error = await client.delete({ kind: 'Volume', name: 'data' }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ApiError);
    expect(error).toMatchObject({ code: 'Protected', message: 'It is protected.' });
    expect(requests).toHaveLength(1);
  });
});

describe('lists', () => {
  it('reads past an empty page', async () => {
    const pages = {
      first: { items: [volume('a')], nextToken: 'x' },
      x: { items: [], nextToken: 'y' },
      y: page(volume('b')),
    };
    const { client } = await standIn({ list: ({ nextToken }) => pages[nextToken ?? 'first'] });
    expect((await client.list('Volume')).map(({ metadata }) => metadata.name)).toEqual(['a', 'b']);
  });

  it('splits a long list of names, and takes an empty one to mean none', async () => {
    const { client } = await standIn({
      list: ({ names }) =>
        names.length > MAX_BATCH ? refusal('Invalid', 'Too many.') : page(...names.map((n) => volume(n))),
    });
    expect(await client.list('Volume', { names: numbered(2500, String) })).toHaveLength(2500);
    expect(await client.list('Volume', { names: [] })).toEqual([]);
  });
});

describe('an apply that is too big for one request', () => {
  async function store() {
    const stored = new Set();
    const { client, requests } = await standIn({
      apply({ documents, dryRun }) {
        if (documents.length > MAX_DOCUMENTS) return refusal('Invalid', 'Too many.');
        const hasPool = documents.some(({ kind }) => kind === 'Pool');
        const bad = documents.findIndex(({ spec }) => spec.bad || (spec.pool && !hasPool));
        if (bad >= 0) return refusal('Invalid', 'Bad.', { problems: [{ document: bad, path: [], message: 'Bad.' }] });
        if (!dryRun) for (const { metadata } of documents) stored.add(metadata.name);
        return {
          items: documents.map(({ kind, metadata }) => ({ kind, name: metadata.name, change: 'created' })),
          warnings: [],
        };
      },
    });
    return { client, requests, stored };
  }

  it('sends the pools with every part, and reports each record once', async () => {
    const { client, stored } = await store();
    const documents = [
      ...numbered(MAX_DOCUMENTS + 5, (name) => manifest(name, { pool: 'fast' })),
      manifest('fast', {}, 'Pool'),
    ];
    expect((await client.apply({ documents })).items).toHaveLength(documents.length);
    expect(stored.size).toBe(documents.length);
  });

  it('splits by bytes too', async () => {
    const { client, stored } = await store();
    await client.apply({ documents: numbered(700, (name) => manifest(name, { note: 'é'.repeat(5000) })) });
    expect(stored.size).toBe(700);
  });

  it('stores nothing when its last document is invalid, and points at that one', async () => {
    const { client, stored } = await store();
    const documents = [...numbered(MAX_DOCUMENTS, manifest), manifest('last', { bad: true })];
    await expect(client.apply({ documents })).rejects.toMatchObject({ problems: [{ document: MAX_DOCUMENTS }] });
    expect(stored.size).toBe(0);
  });

  it('stores nothing when two parts hold the same name', async () => {
    const { client, stored } = await store();
    const documents = [...numbered(MAX_DOCUMENTS, manifest), manifest('v0')];
    await expect(client.apply({ documents })).rejects.toThrow('declared twice');
    expect(stored.size).toBe(0);
  });
});

describe('a caller who may only read', () => {
  const onlyReader = (result) => (_, name) => (name === 'ebs-reconciler-default-reader' ? result : denied);

  it('reads and makes dry runs through the reader', async () => {
    const { client } = await standIn({
      get: onlyReader(volume('data')),
      apply: onlyReader({ items: [], warnings: [] }),
    });
    expect((await client.get('Volume', 'data')).metadata.name).toBe('data');
    expect((await client.apply({ documents: [], dryRun: true })).items).toEqual([]);
  });

  it('never sends a write there', async () => {
    const { client } = await standIn({ pause: onlyReader({ message: 'Paused.' }) });
    await expect(client.pause()).rejects.toMatchObject({ code: 'AccessDenied' });
  });

  it('names the api function when the reader is denied too', async () => {
    const { client } = await standIn({ status: () => denied });
    await expect(client.status()).rejects.toThrow('ebs-reconciler-default-api');
  });
});

import { randomUUID } from 'node:crypto';
import { afterAll, afterEach, expect, it } from 'vitest';
import { MemoryStore } from '../../sandbox/memory-store.js';
import { createDynamo } from '../../sandbox/wire/dynamodb.js';
import { serve } from '../sandbox/serve.js';
import { item, key, openDynamoStore, storeSuite } from './store-suite.js';

const server = await serve({ dynamodb: createDynamo() });
afterEach(() => server.gateway.interceptors.clear());
afterAll(server.close);

storeSuite('memory', async () => new MemoryStore({ tableId: randomUUID() }));
storeSuite('dynalite', () => openDynamoStore(server.url));

function loseNextReply() {
  let calls = 0;
  server.gateway.interceptors.add(() => ({ loseReply: calls++ === 0 }));
}

it('says false for a write that landed and was retried, which is why callers read again (R12)', async () => {
  const store = await openDynamoStore(server.url);
  loseNextReply();
  expect(await store.write([{ put: item('a'), expect: null }])).toBe(false);
  expect(await store.get([key('a')])).toEqual([item('a')]);
});

it('knows a retried transaction by its token', async () => {
  const store = await openDynamoStore(server.url);
  loseNextReply();
  expect(await store.write(['a', 'b'].map((name) => ({ put: item(name), expect: null })))).toBe(true);
});

it('undoes the start of a transaction whose end is invalid', async () => {
  const store = await openDynamoStore(server.url);
  const writes = [{ put: item('a') }, { put: item('b', { body: 'x'.repeat(500_000) }) }];
  await expect(store.write(writes)).rejects.toThrow(/size/i);
  expect(await store.get([key('a')])).toEqual([undefined]);
});

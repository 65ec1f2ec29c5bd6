import { randomUUID } from 'node:crypto';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { beforeEach, describe, expect, it } from 'vitest';
import { connectDynamo } from '../../functions/aws/sdk/dynamodb.js';
import { DynamoStore } from '../../functions/aws/store.js';
import { TABLE } from '../../functions/core/reconcile/settings.js';
import type { Item, Store } from '../../functions/engine/ports.js';

/** A store on a new, empty table of the emulator at `endpoint`. */
export async function openDynamoStore(endpoint: string): Promise<Store> {
  const connection = { endpoint, region: 'us-east-1', credentials: { accessKeyId: 'test', secretAccessKey: 'test' } };
  const TableName = `contract-${randomUUID()}`;
  const keys = (hash: string, range: string) => [
    { AttributeName: hash, KeyType: 'HASH' as const },
    { AttributeName: range, KeyType: 'RANGE' as const },
  ];
  await new DynamoDBClient(connection).send(
    new CreateTableCommand({
      TableName,
      BillingMode: 'PAY_PER_REQUEST',
      KeySchema: keys(TABLE.partitionKey, TABLE.sortKey),
      AttributeDefinitions: [TABLE.partitionKey, TABLE.sortKey, TABLE.lane, TABLE.dueAt].map((AttributeName) => ({
        AttributeName,
        AttributeType: AttributeName === TABLE.dueAt ? 'N' : 'S',
      })),
      GlobalSecondaryIndexes: [
        {
          IndexName: TABLE.index,
          KeySchema: keys(TABLE.lane, TABLE.dueAt),
          Projection: { ProjectionType: 'KEYS_ONLY' },
        },
      ],
    }),
  );
  const store = new DynamoStore(connectDynamo(connection), TableName, { sleep: async () => {} });
  await expect.poll(() => store.list('Volume'), { timeout: 30_000, interval: 5 }).toBeDefined();
  return store;
}

export const key = (name: string, kind = 'Volume') => ({ kind, name });
export const item = (name: string, more: Partial<Item> = {}): Item => ({
  ...key(name),
  revision: 'r1',
  format: 1,
  body: {},
  ...more,
});

/** What every store must do. `open` gives an empty one, whose index does not lag. */
export function storeSuite(title: string, open: () => Promise<Store>): void {
  describe(`the store contract on ${title}`, () => {
    let store: Store;
    beforeEach(async () => {
      store = await open();
    });
    const put = (...items: Item[]) => store.write(items.map((each) => ({ put: each })));
    const names = async (range?: Parameters<Store['list']>[1]) =>
      (await store.list('Volume', range)).items.map(({ name }) => name);

    it('gives back what was put, whatever JSON it holds', async () => {
      const body = { '': '', text: 'é "😀"\n', list: [0, -1.5, null, false, [], {}], absent: undefined };
      const stored = item('a', { body, format: 7, due: { lane: 'work', at: 1_798_192_800_123 } });
      await put(stored);
      expect(await store.get([key('a')])).toEqual([stored]);
    });

    it('answers in the order asked, for any number of keys, repeated or absent', async () => {
      await put(item('n7'), item('n249'), item('n7', { kind: 'Pool' }));
      const keys = [...Array.from({ length: 250 }, (_, i) => key(`n${249 - i}`)), key('n7'), key('n7', 'Pool')];
      const found = (await store.get(keys)).flatMap((each, i) => (each ? [[i, each.kind, each.name]] : []));
      expect(found).toEqual([
        [0, 'Volume', 'n249'],
        [242, 'Volume', 'n7'],
        [250, 'Volume', 'n7'],
        [251, 'Pool', 'n7'],
      ]);
      expect(await store.get([])).toEqual([]);
    });

    it('writes and removes only what is expected', async () => {
      expect(await store.write([{ put: item('a'), expect: 'r0' }])).toBe(false);
      expect(await store.write([{ put: item('a'), expect: null }])).toBe(true);
      expect(await store.write([{ put: item('a', { revision: 'r2' }), expect: null }])).toBe(false);
      expect(await store.write([{ put: item('a', { revision: 'r2' }), expect: 'r1' }])).toBe(true);
      expect(await store.write([{ remove: key('a'), expect: 'r1' }])).toBe(false);
      expect(await store.write([{ remove: key('a'), expect: null }])).toBe(false);
      expect(await store.write([{ remove: key('a'), expect: 'r2' }])).toBe(true);
      expect(await store.write([{ remove: key('a') }])).toBe(true);
      expect(await store.write([])).toBe(true);
      expect(await names()).toEqual([]);
    });

    it('applies all of a transaction or none, in the table and in the index', async () => {
      const due = { lane: 'work', at: 1 };
      await put(item('changed'), item('removed', { due }), item('guard'));
      const writes = (guard: string) => [
        { put: item('added', { due }), expect: null },
        { put: item('changed', { revision: 'r2' }) },
        { remove: key('removed'), expect: 'r1' },
        { put: item('guard'), expect: guard },
      ];

      expect(await store.write(writes('stale'))).toBe(false);
      expect((await store.list('Volume')).items).toEqual([item('changed'), item('guard'), item('removed', { due })]);
      expect(await store.due('work', 1, 9)).toEqual([{ ...key('removed'), at: 1 }]);

      expect(await store.write(writes('r1'))).toBe(true);
      expect(await names()).toEqual(['added', 'changed', 'guard']);
      expect(await store.due('work', 1, 9)).toEqual([{ ...key('added'), at: 1 }]);
    });

    it('lets one of several racing transactions win', async () => {
      const claim = (name: string) => store.write([{ put: item(name) }, { put: item('owner'), expect: null }]);
      const won = await Promise.all(['a', 'b', 'c', 'd'].map(claim));
      expect(won.filter(Boolean)).toHaveLength(1);
      expect(await names()).toEqual(['abcd'[won.indexOf(true)], 'owner']);
    });

    it('takes 100 writes, and throws on more or on a repeated key', async () => {
      const many = Array.from({ length: 101 }, (_, i) => item(`n${i}`));
      await expect(put(...many)).rejects.toThrow();
      await expect(put(item('a'), item('a'))).rejects.toThrow();
      expect(await names()).toEqual([]);
      expect(await put(...many.slice(1))).toBe(true);
    });

    it('lists one kind in name order, by prefix and from any name on', async () => {
      await put(...['db-2', 'z', 'db', 'a', 'db-10'].map((name) => item(name)), item('db-1', { kind: 'Pool' }));
      expect(await names()).toEqual(['a', 'db', 'db-10', 'db-2', 'z']);
      expect(await names({ prefix: 'db' })).toEqual(['db', 'db-10', 'db-2']);
      expect(await names({ after: 'db-15' })).toEqual(['db-2', 'z']);
      expect(await names({ prefix: 'db', after: 'db' })).toEqual(['db-10', 'db-2']);
      expect(await names({ prefix: 'db', after: 'a' })).toEqual(['db', 'db-10', 'db-2']);
      expect(await names({ prefix: 'db', after: 'e' })).toEqual([]);
    });

    it('fills each page to its limit, however large the items', async () => {
      const all = [...'abcdefg'];
      for (const name of all) await put(item(name, { body: 'x'.repeat(300_000) }));
      const first = await store.list('Volume', { limit: 5 });
      const second = await store.list('Volume', { limit: 5, after: first.next });
      expect([first, second].map(({ items }) => items.map(({ name }) => name).join(''))).toEqual(['abcde', 'fg']);
      expect(second.next).toBeUndefined();
      expect(await names()).toEqual(all);
    });

    it('lists what is due in a lane, earliest first, and follows changes', async () => {
      const dueAt = (name: string, at: number, lane = 'work') => item(name, { due: { lane, at } });
      const due = async (until: number, limit = 9) => (await store.due('work', until, limit)).map(({ name }) => name);
      await put(dueAt('a', 100), dueAt('b', 9), dueAt('c', 101), dueAt('other', 1, 'bulk'), item('finished'));
      expect(await due(100)).toEqual(['b', 'a']);
      expect(await due(100, 1)).toEqual(['b']);
      expect(await due(Infinity)).toEqual(['b', 'a', 'c']);

      await put(item('b'), dueAt('c', 0));
      await store.write([{ remove: key('a') }]);
      expect(await due(Infinity)).toEqual(['c']);
    });

    it('has an id that stays, and that another table does not share', async () => {
      const id = await store.tableId();
      expect(await store.tableId()).toBe(id);
      expect(await (await open()).tableId()).not.toBe(id);
    });
  });
}

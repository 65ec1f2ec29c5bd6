import { expect, it } from 'vitest';
import { newVolume } from '../../functions/core/kinds/volume/model/record.js';
import { Table } from '../../functions/engine/store/table.js';
import { MemoryStore } from '../../sandbox/memory-store.js';

it('takes a plan that saw two revisions of one record for outdated, and stores nothing of it', async () => {
  let ids = 0;
  const table = new Table({ store: new MemoryStore(), clock: { now: () => 0 }, randomId: () => `id-${ids++}` });
  const key = { kind: 'Volume', name: 'data' };
  await table.commit([{ after: newVolume('data', 'uid', {}, 0) }]);
  const older = await table.get(key);
  const newer = await table.update(key, (record) => ({ ...record, attempts: 1 }));

  const changes = [older, newer].map((before) => ({ before, after: { ...before, attempts: 9 } }));
  expect(await table.commit(changes)).toBeUndefined();
  expect((await table.get(key)).attempts).toBe(1);
});

import { expect, it } from 'vitest';
import { splitApply } from '../../cli/client/split-apply.js';
import { createWorld, manifest } from '../support/world.js';

const LAMBDA_MAX_BYTES = 6 * 1024 * 1024;

/** About 7 MB of specs. */
async function heavilyTagged() {
  const world = createWorld();
  await world.call('pause');
  const tags = Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`${i}`.padEnd(127, 'k'), '界'.repeat(255)]));
  const names = Array.from({ length: 200 }, (_, i) => `v${i}`).sort();
  await world.call('apply', { documents: names.map((name) => manifest('Volume', name, { size: '1Gi', tags })) });
  return { world, names };
}

it('compares small manifests with large records in answers that Lambda can give (E3)', async () => {
  const { world, names } = await heavilyTagged();
  const documents = names.map((name) => manifest('Volume', name, { size: '1Gi' }));
  const { items } = await splitApply({ documents, dryRun: true }, async (request) => {
    const result = await world.call('apply', request);
    expect(Buffer.byteLength(JSON.stringify({ ok: true, result }))).toBeLessThan(LAMBDA_MAX_BYTES);
    return result;
  });
  expect(items.map(({ name, change }) => [name, change])).toEqual(names.map((name) => [name, 'configured']));
});

it.each([
  ['all volumes', () => ({})],
  ['volumes by name', (names) => ({ names })],
])('lists %s in pages that Lambda can answer with, however large they are (E3)', async (_, filter) => {
  const { world, names } = await heavilyTagged();
  const listed = [];
  let nextToken: string | undefined;
  do {
    const page = await world.call('list', { kind: 'Volume', ...filter(names), nextToken });
    expect(Buffer.byteLength(JSON.stringify({ ok: true, result: page }))).toBeLessThan(LAMBDA_MAX_BYTES);
    listed.push(...page.items.map(({ metadata }) => metadata.name));
    nextToken = page.nextToken;
  } while (nextToken);
  expect(listed).toEqual(names);
});

it('says why a record stands still when its next state would not fit in a row, and makes no call for it (E4)', async () => {
  const world = createWorld();
  const { store } = world.deployment;
  await world.call('pause');
  // The stored create request repeats the tags.
  const tags = Object.fromEntries(Array.from({ length: 20 }, (_, i) => [`k${i}`, 'v'.repeat(255)]));
  await world.apply('data', { size: '1Gi', tags });
  const row = store.peek({ kind: 'Volume', name: 'data' });
  const padding = 'x'.repeat(400 * 1024 - JSON.stringify(row.body).length - 3000);
  await store.write([{ put: { ...row, body: { ...row.body, labels: { padding } } } }]);
  await world.call('resume');
  await world.advance('1m');
  expect(await world.status('data')).toMatchObject({
    reason: 'CallFailed',
    message: expect.stringContaining('too large'),
  });
  expect(world.ec2.volumes()).toEqual([]);
});

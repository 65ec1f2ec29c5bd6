import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { toManifests } from '../../cli/scan/manifests.js';
import { TAG } from '../../functions/core/ebs/tags.js';
import { VOLUME_TYPES } from '../../functions/core/ebs/types.js';
import { parseDocuments } from '../../functions/core/input/documents.js';
import { planImports } from '../../functions/core/scan/imports.js';
import { ABSENT, answered, assessAll, attachedTo, claimTags, ourTags, UNREACHABLE, volume } from './fixtures.js';

function written(volumes, deployment = ABSENT, selected = volumes) {
  const tagged = volumes.filter(({ tags }) => tags[TAG.deployment] === 'default');
  const plan = planImports(assessAll(selected, deployment), assessAll(tagged, deployment), deployment);
  const text = [...toManifests(plan)].join('');
  const documents = parseAllDocuments(text).map((each) => each.toJS());
  expect(parseDocuments(documents).problems).toEqual([]);
  return {
    text,
    documents,
    names: Object.fromEntries(documents.map((each) => [each.spec.volumeId, each.metadata.name])),
  };
}
const named = (Name) => volume({ tags: { Name } });
const suffixed = (name, { id }) => `${name}-${id.slice('vol-'.length)}`;

describe('manifests for foreign volumes', () => {
  it('retain the volume, spell out its type, and pin nothing else', () => {
    const volumes = VOLUME_TYPES.map((type) => volume({ type, sizeGiB: 500, iops: 3000, ...attachedTo('i-1') }));
    expect(written(volumes).documents.map(({ spec }) => spec)).toEqual(
      expect.arrayContaining(volumes.map(({ id, type }) => ({ volumeId: id, type, reclaimPolicy: 'Retain' }))),
    );
  });

  it('are named for the claim, else the Name tag, else the id', () => {
    const volumes = [
      volume({ tags: { ...claimTags('c', 'shop', 'data-0'), Name: 'c-dynamic-pvc-1' } }),
      named('Büro: Daten (alt)'),
      named('007'),
      named('データ'),
    ];
    const { names } = written(volumes);
    expect(volumes.map(({ id }) => names[id])).toEqual([
      'data-0',
      'buro-daten-alt',
      '007',
      suffixed('volume', volumes[3]),
    ]);
  });

  it('give each contender for a name its id', () => {
    const volumes = [named('Web'), named('web')];
    expect(written(volumes).names).toEqual(Object.fromEntries(volumes.map((each) => [each.id, suffixed('web', each)])));
  });

  it.each([
    ['a record', [], answered([], { db: { uid: 'u', awaitsVolume: true } })],
    ['an unclaimed volume outside the filter', [volume({ tags: ourTags('db') })], answered()],
    ['a record that a silent deployment may have', [], UNREACHABLE],
  ])('never take the name of %s', (_, others, deployment) => {
    const foreign = named('db');
    expect(written([foreign, ...others], deployment, [foreign]).names).toEqual({
      [foreign.id]: suffixed('db', foreign),
    });
  });

  it('have valid, distinct names whatever the tags say', () => {
    const name = fc.oneof(
      fc.string({ unit: 'binary', maxLength: 256 }),
      fc.constantFrom('a', 'A', 'vol', 'a-'.repeat(60)),
    );
    fc.assert(
      fc.property(fc.array(name, { minLength: 1, maxLength: 8 }), (texts) => {
        const volumes = texts.map(named);
        volumes.push(named(suffixed('a', volumes[0])), named(volumes[0].id), named(suffixed('volume', volumes[0])));
        expect(new Set(Object.values(written(volumes).names)).size).toBe(volumes.length);
      }),
      { seed: 1, numRuns: 60 },
    );
  });

  it('are not written for what is managed, going or broken', () => {
    const held = volume({ tags: ourTags('held') });
    const volumes = [
      held,
      volume({ managedBy: 'eks.amazonaws.com' }),
      volume({ tags: { [TAG.deployment]: 'prod' } }),
      ...['creating', 'deleting', 'error'].map((state) => volume({ state })),
    ];
    expect(written(volumes, answered([{ volumeId: held.id, owner: { kind: 'Volume', name: 'held' } }])).names).toEqual(
      {},
    );
  });
});

describe('manifests after the table is lost', () => {
  it('give 1,000 volumes their names back, kept and attached ones too', () => {
    const volumes = Array.from({ length: 1000 }, (_, n) =>
      volume({ tags: ourTags(`db-${n}`, n % 3 ? { Name: 'x' } : { [TAG.keep]: '' }), ...(n % 2 && attachedTo('i-1')) }),
    );
    expect(written(volumes, answered()).names).toEqual(Object.fromEntries(volumes.map(({ id }, n) => [id, `db-${n}`])));
  });

  it('give the name to the successor, and say why its predecessor is left out', () => {
    const current = volume({ tags: ourTags('db') });
    const old = volume({ tags: ourTags('db', { [TAG.replacedBy]: current.id }) });
    const { names, text } = written([old, current], answered());
    expect(names).toEqual({ [current.id]: 'db' });
    expect(text).toContain(`# Left out ${old.id}: it was replaced by ${current.id}`);
  });

  it('choose neither of two namesakes, even when a filter shows only one', () => {
    const twins = [volume({ tags: ourTags('db') }), volume({ tags: ourTags('db'), type: 'gp2' })];
    expect(written(twins, answered()).names).toEqual({});
    const { names, text } = written(twins, answered(), [twins[0]]);
    expect(names).toEqual({});
    expect(text).toContain(`2 volumes are named db, such as ${twins[1].id}`);
  });

  it.each([
    [
      'a record has the name',
      'db',
      answered([], { db: { uid: 'new', awaitsVolume: true } }),
      'a record named db exists',
    ],
    ['the deployment is silent', 'db', UNREACHABLE, 'could not be asked'],
    ['the name tag was edited', 'My DB', answered(), 'not a valid name'],
  ])('leave a volume out when %s', (_, name, deployment, why) => {
    expect(written([volume({ tags: ourTags(name) })], deployment)).toMatchObject({
      documents: [],
      text: expect.stringContaining(why),
    });
  });
});

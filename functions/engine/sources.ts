import pMap from 'p-map';
import { LINK, type Link } from '../core/links.js';
import type { SeenCommand, SeenInstance, SeenModification, SeenSnapshot, SeenVolume } from '../core/observed.js';
import type { RecordKey } from '../core/records/index.js';
import type { SweepPolicySpec, Tags } from '../core/spec.js';
import { TAG } from '../core/tags.js';
import { allOf, bodyOf } from './items.js';
import type { Filters, Item, Ports } from './ports.js';
import { holdsClaim, linkKey } from './table.js';

/** Everything that a planner can ask for, by a key that is text. */
export interface Facts {
  item: Item | undefined;
  links: Link[];
  policies: Item[];
  owner: RecordKey | undefined;
  volume: SeenVolume | undefined;
  zones: string[];
  instance: SeenInstance | undefined;
  instancesTagged: SeenInstance[];
  lifecycleState: string | undefined;
  volumesNamed: SeenVolume[];
  volumesWithUid: SeenVolume[];
  volumesFor: SeenVolume[];
  modification: SeenModification | undefined;
  snapshotsOf: SeenSnapshot[];
  snapshot: SeenSnapshot | undefined;
  command: SeenCommand;
}

/** Answers in the order of the keys. An `Error` in place of one answer fails only those who asked for that key. */
export type Sources = { [Name in keyof Facts]: (keys: string[]) => Promise<(Facts[Name] | Error)[]> };

const LINKS_SHOWN = 500;
const CONCURRENCY = 8;

function grouped<T>(keys: string[], values: T[], keyOf: (value: T) => string | undefined): T[][] {
  const groups = new Map<string | undefined, T[]>(keys.map((key) => [key, []]));
  for (const value of values) groups.get(keyOf(value))?.push(value);
  return keys.map((key) => groups.get(key) ?? []);
}

const byId = <T extends { id: string }>(ids: string[], values: T[]): (T | undefined)[] =>
  grouped(ids, values, ({ id }) => id).map(([first]) => first);

const oneByOne =
  <T>(load: (key: string) => Promise<T>) =>
  (keys: string[]): Promise<(T | Error)[]> =>
    pMap(
      keys,
      (key) => load(key).catch((error: unknown) => (error instanceof Error ? error : new Error(String(error)))),
      { concurrency: CONCURRENCY },
    );

const tagFilters = (tags: [string, string][]): Filters =>
  Object.fromEntries(tags.map(([key, value]) => [`tag:${key}`, [value]]));

function selectorFilters(
  { tags = {}, types, zones, unclaimed }: SweepPolicySpec['selector'],
  deployment: string,
): Filters {
  const anyValue = Object.keys(tags).filter((key) => tags[key] === '*');
  return {
    ...tagFilters(Object.entries(tags).filter(([, value]) => value !== '*')),
    ...(anyValue.length > 0 && { 'tag-key': anyValue }),
    ...(types && { 'volume-type': types }),
    ...(zones && { 'availability-zone': zones }),
    ...(unclaimed && { [`tag:${TAG.deployment}`]: [deployment] }),
  };
}

async function owners({ store }: Ports, volumeIds: string[]): Promise<(RecordKey | undefined)[]> {
  const claims = await store.get(volumeIds.map((id) => linkKey(LINK.claim(id))));
  const held = claims.flatMap((claim) => (claim ? [bodyOf<Link>(claim)] : []));
  const records = await store.get(held.map(({ owner }) => owner));
  const doubted = held.filter((link, index) => !holdsClaim(records[index], link.name));
  // Either the row was removed by hand, or the claim changed hands between our two reads.
  const again = await store.get(doubted.map(({ name }) => linkKey(name)));
  const latest = new Map(doubted.map((link, index) => [link.name, again[index]]));
  return claims.map((claim) => {
    if (!claim || !latest.has(claim.name)) return claim && bodyOf<Link>(claim).owner;
    const reread = latest.get(claim.name);
    return reread && reread.revision !== claim.revision ? bodyOf<Link>(reread).owner : undefined;
  });
}

/**
 * In the order in which they are loaded. It is the order in which planners tend to ask, so that those who ask early wait
 * for those who ask late, and each kind of describe is made once a pass.
 *
 * Given a `listing` of all the region's volumes, as the audit has, no question about volumes costs a call.
 */
export function sourcesOf(ports: Ports, listing?: SeenVolume[]): Sources {
  const { store, ec2, groups, hosts, settings } = ports;
  const { deployment } = settings;
  const listed = listing && new Map(listing.map((volume) => [volume.id, volume]));
  const ourTagged = (key: string) => async (values: string[]) => {
    const found = listing ?? (await ec2.volumes({ [`tag:${TAG.deployment}`]: [deployment], [`tag:${key}`]: values }));
    return grouped(values, found, ({ tags }) => (tags[TAG.deployment] === deployment ? tags[key] : undefined));
  };
  return {
    item: (ids) =>
      store.get(ids.map((id) => ({ kind: id.slice(0, id.indexOf('/')), name: id.slice(id.indexOf('/') + 1) }))),
    links: oneByOne(async (prefix) =>
      (await store.list('Link', { prefix, limit: LINKS_SHOWN })).items.map((item) => bodyOf<Link>(item)),
    ),
    policies: oneByOne(() => allOf(ports, 'SweepPolicy')),
    owner: (ids) => owners(ports, ids),
    volume: async (ids) =>
      listed ? ids.map((id) => listed.get(id)) : byId(ids, await ec2.volumes({ 'volume-id': ids })),
    instance: async (ids) => byId(ids, await ec2.instances({ 'instance-id': ids })),
    instancesTagged: oneByOne((tags) => ec2.instances(tagFilters(Object.entries(JSON.parse(tags) as Tags)))),
    lifecycleState: async (ids) => {
      const states = await groups.lifecycleStates(ids);
      return ids.map((id) => states.get(id));
    },
    volumesNamed: ourTagged(TAG.name),
    volumesWithUid: ourTagged(TAG.uid),
    volumesFor: oneByOne(async (selector) => listing ?? ec2.volumes(selectorFilters(JSON.parse(selector), deployment))),
    zones: oneByOne(() => ec2.zones()),
    modification: async (ids) =>
      grouped(ids, await ec2.modifications(ids), ({ volumeId }) => volumeId).map(([first]) => first),
    snapshotsOf: async (ids) => grouped(ids, await ec2.snapshots({ 'volume-id': ids }), ({ volumeId }) => volumeId),
    snapshot: async (ids) => byId(ids, await ec2.snapshots({ 'snapshot-id': ids })),
    command: oneByOne((key) => hosts.result(...(key.split(' ') as [string, string]))),
  };
}

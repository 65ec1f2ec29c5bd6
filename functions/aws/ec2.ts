import type { Filter } from '@aws-sdk/client-ec2';
import pMap from 'p-map';
import type { SeenInstance, SeenModification, SeenSnapshot, SeenVolume } from '../core/observed.js';
import type { Ec2, Filters } from '../engine/ports.js';
import { PARALLEL_CALLS } from './call.js';
import { send } from './ec2-actions.js';
import type { Ec2Call, Ec2Reads } from './ec2-api.js';
import { toFilterSets } from './ec2-filters.js';
import { toSeenInstance, toSeenModification, toSeenSnapshot, toSeenVolume } from './ec2-seen.js';
import { attempt, read } from './errors.js';

export type { Ec2Call };
export { toSeenVolume };

// Listings go by filter, never by id list: one unknown id fails the whole call, and an empty list returns everything.
interface Listing<Seen> {
  action: keyof Ec2Reads;
  page(call: Ec2Call, query: { Filters?: Filter[]; NextToken?: string }): Promise<{ items: Seen[]; next?: string }>;
  idOf(seen: Seen): string;
}

// An account setting can hide managed resources, and what is hidden would look deleted.
const VOLUMES: Listing<SeenVolume> = {
  action: 'DescribeVolumes',
  async page(call, query) {
    const reply = await call('DescribeVolumes', { ...query, MaxResults: 1000, IncludeManagedResources: true });
    return { items: reply.Volumes?.map(toSeenVolume) ?? [], next: reply.NextToken };
  },
  idOf: ({ id }) => id,
};

const MODIFICATIONS: Listing<SeenModification> = {
  action: 'DescribeVolumesModifications',
  async page(call, query) {
    const input = { ...query, MaxResults: 500, IncludeManagedResources: true };
    const reply = await call('DescribeVolumesModifications', input);
    return { items: reply.VolumesModifications?.map(toSeenModification) ?? [], next: reply.NextToken };
  },
  idOf: ({ volumeId, startedAt }) => `${volumeId} ${startedAt}`,
};

const SNAPSHOTS: Listing<SeenSnapshot> = {
  action: 'DescribeSnapshots',
  async page(call, query) {
    const reply = await call('DescribeSnapshots', { ...query, MaxResults: 1000, OwnerIds: ['self'] });
    return { items: reply.Snapshots?.map(toSeenSnapshot) ?? [], next: reply.NextToken };
  },
  idOf: ({ id }) => id,
};

const INSTANCES: Listing<SeenInstance> = {
  action: 'DescribeInstances',
  async page(call, query) {
    const reply = await call('DescribeInstances', { ...query, MaxResults: 1000, IncludeManagedResources: true });
    const items = reply.Reservations?.flatMap(({ Instances = [] }) => Instances.map(toSeenInstance)) ?? [];
    return { items, next: reply.NextToken };
  },
  idOf: ({ id }) => id,
};

async function* pages<Seen>(call: Ec2Call, listing: Listing<Seen>, filters?: Filter[]): AsyncGenerator<Seen[]> {
  let token: string | undefined;
  // A page can be empty and still have a successor.
  do {
    const page = await read(listing.action, () => listing.page(call, { Filters: filters, NextToken: token }));
    yield page.items;
    token = page.next;
  } while (token);
}

async function listAll<Seen>(call: Ec2Call, listing: Listing<Seen>, filters: Filters): Promise<Seen[]> {
  const found = new Map<string, Seen>();
  const collect = async (set?: Filter[]): Promise<void> => {
    for await (const page of pages(call, listing, set)) {
      for (const seen of page) found.set(listing.idOf(seen), seen);
    }
  };
  await pMap(toFilterSets(filters), collect, { concurrency: PARALLEL_CALLS });
  return [...found.values()];
}

/** For listings too large to hold. Each volume comes once. It throws `ReadError` if a page fails. */
export async function* volumePages(call: Ec2Call, filters: Filters = {}): AsyncGenerator<SeenVolume[]> {
  const given = new Set<string>();
  for (const set of toFilterSets(filters)) {
    for await (const page of pages(call, VOLUMES, set)) yield page.filter(({ id }) => !given.has(id) && given.add(id));
  }
}

export function createEc2(call: Ec2Call): Ec2 {
  return {
    volumes: (filters) => listAll(call, VOLUMES, filters),
    snapshots: (filters) => listAll(call, SNAPSHOTS, filters),
    instances: (filters) => listAll(call, INSTANCES, filters),

    async modifications(volumeIds) {
      const all = await listAll(call, MODIFICATIONS, { 'volume-id': volumeIds });
      const oldestFirst = all.sort((a, b) => a.startedAt - b.startedAt);
      return [...new Map(oldestFirst.map((each) => [each.volumeId, each])).values()];
    },

    async zones() {
      const reply = await read('DescribeAvailabilityZones', () => call('DescribeAvailabilityZones', {}));
      // Local and Wavelength Zones offer few volume types, so a manifest has to name one.
      return (reply.AvailabilityZones ?? [])
        .filter(
          ({ State, ZoneType = 'availability-zone' }) => State === 'available' && ZoneType === 'availability-zone',
        )
        .flatMap(({ ZoneName }) => ZoneName ?? [])
        .sort();
    },

    perform: (action) => attempt(action.type, () => send(call, action)),
  };
}

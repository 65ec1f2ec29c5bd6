import type { Filter } from '@aws-sdk/client-ec2';
import type { Instant } from '../../../functions/core/util/time.js';
import { AwsError, invalidCombination, invalidValue } from '../errors.js';
import type { Table } from '../table.js';
import type { World } from '../world.js';
import { type Condition, type Fields, parseFilters } from './filters.js';
import { checkId, type Kind } from './lookup.js';

const MIN_PAGE = 5;
const MAX_OPEN_LISTINGS = 2000;

export interface Paging {
  MaxResults?: number;
  NextToken?: string;
}

export interface Page<Row> {
  rows: Row[];
  NextToken?: string;
}

/** `read` returns undefined for an id that the listing leaves out. Without `MaxResults`, one page holds every row. */
export function readPage<Row>(
  world: World,
  { MaxResults, NextToken }: Paging,
  source: { maxPage: number; ids(): readonly string[]; read(id: string): Row | undefined },
): Page<Row> {
  if (MaxResults !== undefined && !(MaxResults >= MIN_PAGE)) {
    throw invalidValue(
      `Value ( ${MaxResults} ) for parameter maxResults is invalid. Expecting a value greater than or equal to ${MIN_PAGE}.`,
    );
  }
  const [listing = '', offset = '0'] = NextToken?.split('.') ?? [];
  const ids = NextToken ? world.listings.get(listing) : source.ids();
  if (!ids || !/^\d+$/.test(offset))
    throw new AwsError('InvalidPaginationToken', 'The pagination token is invalid or has expired.');

  const isPaged = MaxResults !== undefined || Boolean(NextToken);
  const isEmpty = isPaged && world.strikes('emptyPage');
  const size = isEmpty ? 0 : isPaged ? Math.min(MaxResults ?? source.maxPage, source.maxPage) : Infinity;
  const rows: Row[] = [];
  let next = Number(offset);
  for (; next < ids.length && rows.length < size; next++) {
    const row = source.read(ids[next] ?? '');
    if (row) rows.push(row);
  }
  if (next >= ids.length && !isEmpty) return { rows };
  return { rows, NextToken: `${listing || openListing(world, ids)}.${next}` };
}

function openListing(world: World, ids: readonly string[]): string {
  const listing = world.newId('page');
  world.listings.set(listing, ids);
  const [oldest] = world.listings.keys();
  if (oldest && world.listings.size > MAX_OPEN_LISTINGS) world.listings.delete(oldest);
  return listing;
}

export interface Query<Row extends { id: string }> {
  kind: Kind<Row>;
  fields: Fields<Row>;
  /** The filter that matches a row's own id. */
  idFilter: string;
  maxPage: number;
  /**
   * The ids that the call lists, such as `VolumeIds`. An empty list matches all. One unknown id fails the whole call.
   */
  ids: string[] | undefined;
  allowsIdsWithPaging?(): boolean;
}

export function list<Row extends { id: string }>(
  world: World,
  input: Paging & { Filters?: Filter[] },
  query: Query<Row>,
): Page<Row> & { at: Instant } {
  const { kind, ids = [] } = query;
  const conditions = parseFilters(world, input.Filters, query.fields);
  if (ids.length > 0 && (input.MaxResults !== undefined || input.NextToken) && !query.allowsIdsWithPaging?.()) {
    throw invalidCombination(`The parameter ${kind.noun}Set cannot be used with the parameter maxResults`);
  }
  const table = kind.table(world);
  const at = world.readTime();
  const visible = (id: string) => {
    const row = table.asOf(id, at);
    return row && kind.exists(row, at) ? row : undefined;
  };
  for (const id of ids) {
    checkId(kind, id);
    if (!visible(id)) throw kind.notFound(id);
  }

  const page = readPage(world, input, {
    maxPage: query.maxPage,
    ids: () => (ids.length > 0 ? [...new Set(ids)] : narrowest(table, conditions, query.idFilter)),
    read(id) {
      const row = visible(id);
      return row && conditions.every((condition) => condition.holds(row)) ? row : undefined;
    },
  });
  return { ...page, at };
}

function narrowest<Row extends { id: string }>(
  table: Table<Row>,
  conditions: Condition<Row>[],
  idFilter: string,
): string[] {
  let best = { count: Infinity, ids: () => table.ids() };
  for (const { name, literals } of conditions) {
    if (!literals) continue;
    if (name === idFilter) return literals.filter((id) => table.get(id));
    const count = table.isIndexed(name) ? table.countCandidates(name, literals) : Infinity;
    if (count < best.count) best = { count, ids: () => table.candidates(name, literals) };
  }
  return best.ids();
}

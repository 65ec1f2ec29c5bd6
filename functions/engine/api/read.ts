import { type DeploymentStatus, type InventoryEntry, MAX_BATCH, type Page, type RequestOf } from '../../core/api.js';
import { LINK, type Link } from '../../core/links.js';
import { withoutSuccessorSuffix } from '../../core/migration/successor.js';
import { FORMAT_VERSION } from '../../core/records/base.js';
import type { Control } from '../../core/records/index.js';
import { newerFormat, notFound } from '../../core/requests/ruling.js';
import { VERSION } from '../../core/settings.js';
import { API_VERSION, type Kind } from '../../core/spec.js';
import { hasAllTags } from '../../core/tags.js';
import { toIso } from '../../core/time.js';
import { toTrashView, toView, withPause } from '../../core/view.js';
import type { TrashView, View } from '../../core/views.js';
import { AUDIT_KEY, type AuditReport } from '../audit.js';
import { bodyOf, isReadable, toRecord } from '../items.js';
import type { Item, Ports } from '../ports.js';
import { Sight } from '../sight.js';
import { sourcesOf } from '../sources.js';

// Nothing here writes: the reader function serves these with a role that cannot.

/** With full histories, this many records stay under the 6 MB that Lambda can answer with. */
const PAGE_SIZE = 500;

const storedKind = (kind: Kind | 'Trash') => (kind === 'Trash' ? 'Disposal' : kind);

/** Enough of a record to list it by, so that one unreadable record hides no other. */
function unreadableView({ kind, name, format }: Item): View {
  const status = {
    phase: 'Pending',
    reason: 'NewerFormat',
    message: newerFormat(kind, name, format).message,
    observedGeneration: 0,
    history: [],
  };
  const metadata = { name, uid: '', generation: 0, createdAt: toIso(0) };
  return {
    apiVersion: API_VERSION,
    kind: kind === 'Disposal' ? 'Trash' : kind,
    metadata,
    spec: {},
    status,
  } as unknown as View;
}

function viewOf(item: Item, control: Control): View | TrashView | undefined {
  if (!isReadable(item)) return unreadableView(item);
  const record = toRecord<Kind | 'Disposal'>(item);
  if (record.kind === 'Volume' && record.successorOf) return undefined;
  return withPause(record.kind === 'Disposal' ? toTrashView(record) : toView(record), control.paused);
}

/** The trash is keyed by volume id. By a record's name, it gives that name's latest entry. */
async function latestTrash(ports: Ports, name: string): Promise<Item | undefined> {
  const { items } = await ports.store.list('Link', { prefix: LINK.trash(name) });
  const entries = await ports.store.get(items.map((item) => bodyOf<Link>(item).owner));
  return entries.filter((item) => item !== undefined).sort((a, b) => toRecord(b).createdAt - toRecord(a).createdAt)[0];
}

export async function get({ kind, name }: RequestOf<'get'>, ports: Ports, control: Control): Promise<View | TrashView> {
  const [direct] = await ports.store.get([{ kind: storedKind(kind), name }]);
  const item = direct ?? (kind === 'Trash' ? await latestTrash(ports, name) : undefined);
  if (item && !isReadable(item)) throw newerFormat(kind, name, item.format);
  const view = item && viewOf(item, control);
  if (!view) throw notFound(kind, name);
  return view;
}

export async function list(
  request: RequestOf<'list'>,
  ports: Ports,
  control: Control,
): Promise<Page<View | TrashView>> {
  const { kind, names, labels = {}, nextToken: after } = request;
  const limit = Math.min(request.limit ?? PAGE_SIZE, PAGE_SIZE);
  let page: { items: (Item | undefined)[]; next?: string };
  if (names) {
    const rest = [...new Set(names)].sort().filter((name) => after === undefined || name > after);
    const items = await ports.store.get(rest.slice(0, limit).map((name) => ({ kind: storedKind(kind), name })));
    page = { items, next: rest.length > limit ? rest[limit - 1] : undefined };
  } else {
    page = await ports.store.list(storedKind(kind), { after, limit });
  }
  const views = page.items.flatMap((item) => (item && viewOf(item, control)) ?? []);
  return { items: views.filter((view) => hasAllTags(view.metadata.labels ?? {}, labels)), nextToken: page.next };
}

const SIGHTINGS = 'sightings/';

/** The claims, and then the sightings. */
async function knownVolumeIds({ store }: Ports, token = LINK.claim('')): Promise<Page<string>> {
  if (token.startsWith(SIGHTINGS)) {
    const { items, next } = await store.list('Sighting', {
      after: token.slice(SIGHTINGS.length) || undefined,
      limit: MAX_BATCH,
    });
    return { items: items.map(({ name }) => name), nextToken: next && SIGHTINGS + next };
  }
  const prefix = LINK.claim('');
  const { items, next } = await store.list('Link', {
    prefix,
    after: token.startsWith(prefix) && token !== prefix ? token : undefined,
    limit: MAX_BATCH,
  });
  return { items: items.map(({ name }) => name.slice(prefix.length)), nextToken: next ?? SIGHTINGS };
}

export async function inventory(
  { volumeIds, nextToken }: RequestOf<'inventory'>,
  ports: Ports,
  control: Control,
): Promise<Page<InventoryEntry>> {
  const page = volumeIds ? { items: volumeIds } : await knownVolumeIds(ports, nextToken);
  const items = await new Sight(sourcesOf(ports), ports.settings, control).decide((seen) => {
    const owners = seen.owners(page.items);
    const sightings = seen.records('Sighting', page.items);
    return page.items.map((volumeId, index): InventoryEntry => {
      const [owner, sighting] = [owners[index], sightings[index]];
      if (!owner) return { volumeId, unattachedSince: sighting && toIso(sighting.createdAt) };
      return {
        volumeId,
        owner: { kind: owner.kind === 'Volume' ? 'Volume' : 'Trash', name: withoutSuccessorSuffix(owner.name) },
      };
    });
  });
  return { ...page, items };
}

export async function status(ports: Ports, { paused }: Control): Promise<DeploymentStatus> {
  const [audit] = await ports.store.get([AUDIT_KEY]);
  return {
    deployment: ports.settings.deployment,
    version: VERSION,
    formatVersion: FORMAT_VERSION,
    paused: paused && { since: toIso(paused.since), cause: paused.cause },
    lastAudit: audit && bodyOf<AuditReport>(audit).summary,
  };
}

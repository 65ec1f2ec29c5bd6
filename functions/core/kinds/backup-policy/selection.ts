import { LINK } from '../../reconcile/links.js';
import type { Observed } from '../../reconcile/observed.js';
import type { Volume } from '../volume/model/record.js';
import { selects } from './record.js';
import type { BackupPolicySpec } from './spec.js';

type Selector = BackupPolicySpec['selector'];

const FIRST_PAGE = 100;
const LARGEST_PAGE = 1000;

/**
 * The first `count` selected volumes whose names come after `after`. The table has no index of labels, so we read it in
 * growing pages: a selector that matches most volumes then reads few more rows than it needs.
 */
export function selected(selector: Selector, after: string, count: number, seen: Observed): Volume[] {
  const matches = (volume: Volume | undefined): volume is Volume => volume !== undefined && selects(selector, volume);
  if (selector.names)
    return seen
      .readableRecords('Volume', selector.names.filter((name) => name > after).sort())
      .filter(matches)
      .slice(0, count);
  const found: Volume[] = [];
  let next: string | undefined = after;
  for (let limit = FIRST_PAGE; next !== undefined && found.length < count; limit = Math.min(4 * limit, LARGEST_PAGE)) {
    const page: { records: Volume[]; next?: string } = seen.page('Volume', next, limit);
    found.push(...page.records.filter(matches));
    next = page.next;
  }
  return found.slice(0, count);
}

export function describeSelector({ labels, names, set }: Selector): string {
  if (names)
    return `is named ${names.slice(0, 3).join(' or ')}${names.length > 3 ? ', or has any other of the names' : ''}`;
  if (!labels) return `belongs to the set ${set}`;
  return `has the labels ${Object.entries(labels)
    .map((label) => label.join('='))
    .join(',')}`;
}

/** The host that the volume shares with the other volumes of its backup. */
export const hostOf = ({ binding, disk }: Volume): string | undefined =>
  binding === 'bound' ? disk.attachedTo?.instanceId : undefined;

/** The volumes that are meant for a host. A damaged row among them must not stop the backups of the others. */
export function readableVolumesOn(instanceId: string, seen: Observed): Volume[] {
  const names = seen.links(LINK.host(instanceId)).map(({ owner }) => owner.name);
  return seen.readableRecords('Volume', names);
}

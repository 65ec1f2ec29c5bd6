import { LINK, type Link } from '../reconcile/links.js';
import { type AnyRecord, keyOf } from '../reconcile/records.js';
import { kindOf } from './kinds.js';

export const claimedVolumeId = (record: AnyRecord): string | undefined => kindOf(record).claimedVolumeId(record);

export function linksOf(record: AnyRecord): Link[] {
  const owner = keyOf(record);
  const links: Link[] = kindOf(record)
    .links(record)
    .map(([prefix, data]) => ({
      name: `${prefix}${record.kind}/${record.name}`,
      owner,
      ...data,
    }));
  const volumeId = claimedVolumeId(record);
  return volumeId ? [...links, { name: LINK.claim(volumeId), owner }] : links;
}

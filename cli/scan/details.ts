import type { Finding } from '../../functions/core/scan/finding.js';

/** What a row says beyond its columns: the reason for its verdict, where it is attached, and whether it is a backup. */
export function detailsOf({ note, state, instanceIds, evidence }: Finding): string {
  const parts = [
    note,
    state !== 'available' && state !== 'in-use' && `state ${state}`,
    instanceIds.length > 0 && `on ${instanceIds.join(', ')}`,
    ...evidence.map((each) => each.kind === 'backup' && `backup (${each.tool})`),
  ];
  return parts.filter(Boolean).join('; ');
}
